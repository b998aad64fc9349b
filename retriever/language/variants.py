"""Variants of a text that keep its meaning: a typo, another word order, another ending."""

from random import Random

_ENDINGS = ("s", "s", "s", "es", "ed", "al", "ic", "ing", "", "y", "ies")


def vary(text: str, random: Random) -> str:
    """A random variant of a text.

    Short words and words with digits stay as they are, since one character of them may carry the meaning.
    """
    words = text.split()
    at, kind = random.randrange(len(words)), random.random()
    word = words[at]
    if kind < 0.3 and len(word) > 4 and word.isalpha():
        k = random.randrange(1, len(word) - 1)
        words[at] = word[:k] + random.choice((word[k + 1 :], word[k] + word[k:], word[k + 1] + word[k] + word[k + 2 :]))
    elif kind < 0.65 and len(words) > 1:
        cut = random.randrange(1, len(words))
        words = words[cut:] + words[:cut]
    elif len(word) > 3 and word.isalpha():
        words[at] = word[: len(word) - random.randint(0, 2)] + random.choice(_ENDINGS)
    return " ".join(words)
