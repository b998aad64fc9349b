"""Read a misspelt word, such as "pnuemonia", as the word of the index that it is one slip away from."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

# One edit turns a shorter word into another too often, and so does one at either end: "France", "ataxin".
_LEAST_LETTERS = 7
_WORDS_KEPT = 2**16


class Speller:
    """Corrects towards some folded words.

    >>> speller = Speller(["pneumonia", "trance"])
    >>> speller.correct("pnuemonia"), speller.correct("france")
    ('pneumonia', None)
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._by_ends: dict[str, list[str]] = defaultdict(list)
        for word in sorted(word for word in words if len(word) >= _LEAST_LETTERS and word.isalpha()):
            self._by_ends[word[0] + word[-1]].append(word)
        self.correct = lru_cache(_WORDS_KEPT)(self._correct)

    def _correct(self, word: str) -> str | None:
        if len(word) < _LEAST_LETTERS or not word.isalpha():
            return None
        found = extractOne(word, self._by_ends.get(word[0] + word[-1], []), scorer=OSA.distance, score_cutoff=1)
        return found[0] if found else None
