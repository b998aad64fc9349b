"""Scores: arrays in, numbers out."""

from collections import Counter
from collections.abc import Hashable, Sequence


def accuracy_at(ranks: Sequence[int | None], depth: int) -> float:
    """The share of rows whose right answer is among the first `depth`. A rank counts from 1; None is a miss.

    >>> accuracy_at([1, 3, None, 1], 1)
    0.5
    """
    return sum(rank is not None and rank <= depth for rank in ranks) / len(ranks)


def mean_reciprocal_rank(ranks: Sequence[int | None]) -> float:
    return sum(1 / rank for rank in ranks if rank) / len(ranks)


def macro_f1(gold: Sequence[Hashable], predicted: Sequence[Hashable | None]) -> float:
    """F1 averaged over every label that is gold or predicted. None is no prediction, and so no label."""
    hits = Counter(label for label, guess in zip(gold, predicted, strict=True) if label == guess)
    mentions = Counter([*gold, *(guess for guess in predicted if guess is not None)])
    return sum(2 * hits[label] / count for label, count in mentions.items()) / len(mentions)
