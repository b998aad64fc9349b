"""Variants of a text that keep its meaning: a typo, another word order, another ending, words around it."""

from random import Random

_ENDINGS = ("s", "s", "s", "es", "ed", "al", "ic", "ing", "", "y", "ies")
_BEFORE = (
    *("mild", "slight", "some", "a bit of", "moderate", "severe", "bad", "awful", "terrible", "intense", "extreme"),
    *("constant", "occasional", "ongoing", "sudden", "unexplained", "marked", "worsening", "episodes of", "still"),
)
_AFTER = ("all the time", "every day", "at times", "for weeks", "again", "lately", "on and off", "since starting it")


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


def embellish(text: str, random: Random) -> str:
    """The text with words of degree or time around it, as people write it in earnest."""
    before, after = random.choice(_BEFORE), random.choice(_AFTER)
    return random.choice((f"{before} {text}", f"{before} {text}", f"{text} {after}", f"{before} {text} {after}"))
