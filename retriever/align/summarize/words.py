"""Cut text into words and marks, and put them together again."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice

# A number such as 2.5 or 1,000 is one word, and so is a web address, so that each is copied whole.
_WORD = re.compile(r"(?:(?<![\w.])\.(?=\d))?\w+(?:(?:[-'.]|(?<=\d)[,:/](?=\d))\w+)*|[^\w\s]")
_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "‑": "-", "‐": "-"})
_SENTENCE_ENDS = frozenset(".?!")
_NO_SPACE_BEFORE = frozenset(".,;:?!)]%/°®™")
_NO_SPACE_AFTER = frozenset("([/°")


def words_of(text: str, most: int | None = None) -> list[str]:
    """The first `most` words and punctuation marks of a text, or all of them.

    >>> words_of("Don't take 2.5 mg (or 1,000 IU) of X-ray dye.")
    ["Don't", 'take', '2.5', 'mg', '(', 'or', '1,000', 'IU', ')', 'of', 'X-ray', 'dye', '.']
    """
    # Not NFKC, which would turn 10⁹ into 109.
    found = (match[0] for match in _WORD.finditer(unicodedata.normalize("NFC", text).translate(_PLAIN)))
    return list(islice(filter(str.isprintable, found), most))


def spellings(texts: Iterable[list[str]]) -> dict[str, str]:
    """How each lower-case word is most often written. A capital at the start of a sentence hardly counts.

    >>> spellings([words_of("Call the FDA. Call us, or call me.")])["call"]
    'call'
    """
    counts: dict[str, float] = Counter()  # type: ignore[assignment]
    for words in texts:
        for before, word in zip([".", *words], words, strict=False):
            counts[word] += 1 if before[-1].isalnum() or before == "," else 0.001
    return {word.lower(): word for word in sorted(counts, key=lambda word: (counts[word], word))}


def text_of(words: Iterable[str]) -> str:
    """Join words and marks into prose, with its spaces and capitals.

    >>> text_of(words_of('see "storage" (below 25°C). keep it dry.'))
    'See "storage" (below 25°C). Keep it dry.'
    """
    parts, joined, opening, quoting = [], True, True, False
    for word in words:
        closes = word == '"' and quoting
        parts += ["" if joined or closes or word in _NO_SPACE_BEFORE else " "]
        parts += [word[0].upper() + word[1:] if opening and word.islower() and word.isascii() else word]
        quoting ^= word == '"'
        joined = word in _NO_SPACE_AFTER or (word == '"' and quoting)
        opening = word in _SENTENCE_ENDS or (opening and not word[-1].isalnum())
    return "".join(parts)
