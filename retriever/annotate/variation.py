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
    """Meanings by how often a change of them left an entry's concept the same.

    >>> organs = "liver", "kidney", "spleen", "jaw"
    >>> learned = Variation.learn({frozenset((word, organ)) for word in ("small", "hypoplastic")} for organ in organs)
    >>> round(learned.swaps["small"]["hypoplastic"], 2), "liver" in learned.swaps
    (0.67, False)
    """

    swaps: Mapping[str, Mapping[str, float]]
    optional: Mapping[str, float]

    @classmethod
    def learn(cls, concepts: Iterable[Collection[Meanings]]) -> "Variation":
        """Learn from the meanings of each concept's entries."""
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
        swaps: dict[str, dict[str, float]] = defaultdict(dict)
        for (one, other), count in swapped.items():
            if count >= _LEAST_CONCEPTS:
                share = count / (max(count, len(frames[one] & frames[other])) + _DOUBT)
                if share >= _LEAST_SWAPPED:
                    swaps[one][other] = swaps[other][one] = share
        shares = {meaning: n / (used[meaning] + _DOUBT) for meaning, n in omitted.items() if n >= 2 * _LEAST_CONCEPTS}
        return cls(dict(swaps), {meaning: share for meaning, share in shares.items() if share >= _LEAST_OMITTED})

    def likeness(self, span: Meanings, entry: Meanings) -> float:
        """1 if a span has an entry's meanings, less if it swaps or omits one as synonyms do, and otherwise 0."""
        if span == entry:
            return 1.0
        extra, missing = list(span - entry), list(entry - span)
        if len(span) < 2 or len(missing) != 1 or len(extra) > 1:
            return 0.0
        return self.swaps.get(extra[0], {}).get(missing[0], 0.0) if extra else 0.6 * (missing[0] in self.optional)
