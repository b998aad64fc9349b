"""Scores: arrays in, numbers out."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray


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


def paired_bootstrap(gains: NDArray[np.int64], counts: NDArray[np.int64]) -> tuple[float, float, float]:
    """The difference in accuracy between two systems, as a mean over splits, and its 95% interval.

    Both arrays are documents by splits: how many more rows the first system got right, and how many rows there are.
    """
    random, documents = np.random.default_rng(0), len(gains)

    def difference(weights: NDArray[np.int64]) -> float:
        rows = weights @ counts
        return float(np.mean((weights @ gains)[rows > 0] / rows[rows > 0]))

    draws = [
        difference(np.bincount(random.integers(documents, size=documents), minlength=documents)) for _ in range(2000)
    ]
    low, high = np.quantile(draws, [0.025, 0.975])
    return difference(np.ones(documents, dtype=np.int64)), float(low), float(high)
