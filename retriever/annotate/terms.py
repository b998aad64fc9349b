"""Tell in microseconds whether a span has the words of some entry, so that the ranker sees only those that do."""

from collections import Counter
from collections.abc import Iterable

from retriever.annotate.variation import Variation
from retriever.annotate.words import Meanings


class TermTable:
    """The entries' sets of meanings. Each is kept as the sum of its meanings' hashes, to which order is nothing.

    >>> table = TermTable([frozenset({"chest", "pain"})], Variation({"ache": {"pain": 0.8}}, {}))
    >>> [table.has(frozenset(text.split())) for text in ("pain chest", "chest ache", "chest", "back pain")]
    [True, True, False, False]
    """

    def __init__(self, entries: Iterable[Meanings], variation: Variation) -> None:
        self.uses: Counter[str] = Counter()  # How many entries have each meaning.
        self._whole: set[int] = set()
        self._shortened: set[int] = set()
        self._steps = {one: [hash(other) - hash(one) for other in own] for one, own in variation.swaps.items()}
        for entry in entries:
            self.uses.update(entry)
            self._whole.add(key := sum(map(hash, entry)))
            self._shortened.update(key - hash(meaning) for meaning in entry if meaning in variation.optional)

    def has(self, span: Meanings, *, varied: bool = True) -> bool:
        """Whether an entry has these meanings, or with `varied`, differs from them only as synonyms do."""
        if (key := sum(map(hash, span))) in self._whole:
            return True
        if not varied or len(span) < 2:
            return False
        steps, whole = self._steps, self._whole
        return key in self._shortened or any(key + step in whole for one in span for step in steps.get(one, ()))
