"""Which meanings ever stand in one entry, so that most runs of words can be given up after their second word."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from retriever.annotate.words import Meanings

_BITS = 1024
_WORDS_KEPT = 2**16


class Ties(NamedTuple):
    """A word's own bits, and those of the meanings that it is found with. An unknown word has none."""

    own: int
    others: int

    def suit(self, other: "Ties") -> bool:
        """False only if no entry has both words."""
        return bool(self.own & other.others and other.own & self.others)


ANY = Ties(-1, -1)


class Company:
    """A Bloom filter, for each meaning, of the others in its entries. It saves time and changes no result.

    >>> company = Company({"ache": ["pain"]})
    >>> company.add(frozenset({"chest", "pain"}))
    >>> chest, ache, gene = (company.ties(frozenset({word})) for word in ("chest", "ache", "gene"))
    >>> chest.suit(ache), chest.suit(gene)
    (True, False)
    """

    def __init__(self, swaps: Mapping[str, Collection[str]], earlier: "Company | None" = None) -> None:
        self._swaps = swaps
        self._others: dict[str, int] = defaultdict(int, earlier._others if earlier else {})
        self.ties = lru_cache(_WORDS_KEPT)(self._ties)

    def add(self, entry: Meanings) -> None:
        """Note an entry. All come before the first call of `ties`."""
        bits = 0
        for meaning in entry:
            bits |= _bit(meaning)
        for meaning in entry:
            self._others[meaning] |= bits

    def _ties(self, word: Meanings) -> Ties:
        ties = ANY
        for meaning in sorted(word):
            own = others = 0
            for variant in (meaning, *self._swaps.get(meaning, ())):
                own, others = own | _bit(variant), others | self._others.get(variant, 0)
            ties = Ties(own if ties.others & others else 0, ties.others & others)
        return ties


def _bit(meaning: str) -> int:
    return 1 << hash(meaning) % _BITS
