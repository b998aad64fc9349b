"""Tell in microseconds whether a span has the words of some entry, so that the ranker sees only those that do."""

from collections import Counter

from retriever.annotate.company import Company
from retriever.annotate.variation import Variation
from retriever.annotate.words import Meanings


class TermTable:
    """Entries' rows by their sets of meanings. A set is kept as the sum of its meanings' hashes, which has no order.

    >>> table = TermTable(Variation({"ache": ["pain"]}, ()), Company({}))
    >>> table.add(7, frozenset({"chest", "pain"}))
    >>> [table.rows(frozenset(text.split()), True) for text in ("pain chest", "chest ache", "chest", "back pain")]
    [[7], [7], [], []]
    """

    def __init__(self, variation: Variation, company: Company) -> None:
        self.uses: Counter[str] = Counter()  # How many entries have each meaning.
        self._whole: dict[int, int] = {}
        self._shortened: dict[int, int] = {}
        self._steps = {one: [hash(other) - hash(one) for other in own] for one, own in variation.swaps.items()}
        self._optional, self._company = frozenset(variation.optional), company

    def add(self, row: int, entry: Meanings) -> None:
        """Note an entry here, and in the company."""
        self.uses.update(entry)
        self._company.add(entry)
        self._whole.setdefault(key := sum(map(hash, entry)), row)
        for meaning in entry & self._optional:
            self._shortened.setdefault(key - hash(meaning), row)

    def rows(self, span: Meanings, varied: bool) -> list[int]:
        """The first entry with these meanings, or else, with `varied`, those that differ only as synonyms do."""
        whole, key = self._whole, sum(map(hash, span))
        if key in whole:
            return [whole[key]]
        if not varied or len(span) < 2:
            return []
        rows = [whole[key + step] for one in span for step in self._steps.get(one, ()) if key + step in whole]
        return [*rows, self._shortened[key]] if key in self._shortened else rows
