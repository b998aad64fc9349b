"""Learn from an index's synonyms which words may stand for each other, and which may be left out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

from retriever.annotate.words import Meanings

_LEAST_CONCEPTS = 4  # That show a variation.
_LEAST_SWAPPED = 0.45
_LEAST_OMITTED = 0.18
_MOST_IN_PLACE = 12  # Where more words fill one place, they are a list of things and no variants.
_DOUBT = 2  # Added to each denominator, so that a few cases prove less than many.


@dataclass(frozen=True)
class Variation:
    """The meanings that may replace each other, and those that may be omitted, without a change of concept.

    >>> organs = "liver", "kidney", "spleen", "jaw"
    >>> learned = Variation.learn({frozenset((word, organ)) for word in ("small", "hypoplastic")} for organ in organs)
    >>> learned.swaps["small"], "liver" in learned.swaps
    ({'hypoplastic'}, False)
    """

    swaps: Mapping[str, Collection[str]]
    optional: Collection[str]

    @classmethod
    def learn(cls, concepts: Iterable[Collection[Meanings]], given: Iterable[tuple[str, str]] = ()) -> "Variation":
        """Learn from the meanings of each concept's entries. In each `given` pair, the first may replace the second."""
        swapped: Counter[tuple[str, str]] = Counter()
        omitted: Counter[str] = Counter()
        used: Counter[str] = Counter()
        frames: dict[str, set[int]] = defaultdict(set)  # For each meaning, the rests of the entries that have it.
        for entries in concepts:
            fillers = defaultdict(list)
            for entry in entries:
                for meaning in entry if len(entry) > 1 else ():
                    fillers[rest := entry - {meaning}].append(meaning)
                    frames[meaning].add(hash(rest))
            few = (sorted(own) for own in fillers.values() if 1 < len(own) <= _MOST_IN_PLACE)
            swapped.update({pair for own in few for pair in combinations(own, 2)})
            omitted.update({meaning for rest, own in fillers.items() if rest in entries for meaning in own})
            used.update({meaning for own in fillers.values() for meaning in own})
        swaps: dict[str, set[str]] = defaultdict(set)
        for one, other in given:
            swaps[one].add(other)
        for (one, other), count in swapped.items():
            if count >= _LEAST_CONCEPTS:
                share = count / (max(count, len(frames[one] & frames[other])) + _DOUBT)
                if share >= _LEAST_SWAPPED:
                    swaps[one].add(other)
                    swaps[other].add(one)
        shares = {meaning: n / (used[meaning] + _DOUBT) for meaning, n in omitted.items() if n >= 2 * _LEAST_CONCEPTS}
        return cls(dict(swaps), {meaning for meaning, share in shares.items() if share >= _LEAST_OMITTED})

    def allows(self, span: Meanings, entry: Meanings) -> bool:
        """Whether a span has an entry's meanings, or swaps or omits one of them as synonyms do."""
        extra, missing = span - entry, entry - span
        if len(span) < 2 or len(missing) != 1 or len(extra) > 1:
            return span == entry
        return min(missing) in (self.swaps.get(min(extra), ()) if extra else self.optional)
