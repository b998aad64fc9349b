"""Scores: arrays in, numbers out."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

_BINS = 10

# How many rows each row stands for, where the rows are a sample.
Weights = Sequence[float] | None


def accuracy_at(ranks: Sequence[int | None], depth: int, weights: Weights = None) -> float:
    """The share of rows whose right answer is among the first `depth`. A rank counts from 1; None is a miss.

    >>> accuracy_at([1, 3, None, 1], 1)
    0.5
    """
    return fmean([rank is not None and rank <= depth for rank in ranks], weights)


def mean_reciprocal_rank(ranks: Sequence[int | None], weights: Weights = None) -> float:
    return fmean([1 / rank if rank else 0 for rank in ranks], weights)


def macro_f1(gold: Sequence[Hashable], predicted: Sequence[Hashable | None]) -> float:
    """F1 averaged over every label that is gold or predicted. None is no prediction, and so no label."""
    hits = Counter(label for label, guess in zip(gold, predicted, strict=True) if label == guess)
    mentions = Counter([*gold, *(guess for guess in predicted if guess is not None)])
    return sum(2 * hits[label] / count for label, count in mentions.items()) / len(mentions)


def paired_bootstrap(gains: NDArray[np.float64], counts: NDArray[np.float64]) -> tuple[float, float, float]:
    """The difference in accuracy between two systems, as a mean over splits, and its 95% interval.

    Both arrays are documents by splits: how many more rows the first system got right, and how many rows there are.
    """

    def difference(weights: NDArray[np.int64]) -> float:
        rows = weights @ counts
        return float(np.mean((weights @ gains)[rows > 0] / rows[rows > 0]))

    return difference(np.ones(len(gains), dtype=np.int64)), *_interval(difference, len(gains))


def bootstrap_share(
    hits: NDArray[np.bool_], documents: NDArray[np.int64], weights: Weights = None
) -> tuple[float, float]:
    """The 95% interval of the share of hits. `documents` numbers each row's document from 0."""
    own, rows = np.bincount(documents, hits * _or_one(weights)), np.bincount(documents, weights)
    return _interval(lambda drawn: float(drawn @ own / (drawn @ rows)), len(rows))


def calibration_error(confidence: NDArray[np.float64], right: NDArray[np.bool_], weights: Weights = None) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in ten bins of equal width.

    >>> calibration_error(np.array([0.75, 0.75, 0.25, 0.25]), np.array([True, False, False, False]))
    0.25
    """
    gaps = np.bincount(_bins(confidence), (confidence - right) * _or_one(weights))
    return float(np.abs(gaps).sum() / (len(right) if weights is None else sum(weights)))


def calibration_interval(
    confidence: NDArray[np.float64], right: NDArray[np.bool_], documents: NDArray[np.int64], weights: Weights = None
) -> tuple[float, float]:
    rows = np.bincount(documents, weights)
    gaps = np.zeros((len(rows), _BINS))
    np.add.at(gaps, (documents, _bins(confidence)), (confidence - right) * _or_one(weights))
    return _interval(lambda drawn: float(np.abs(drawn @ gaps).sum() / (drawn @ rows)), len(rows))


def _or_one(weights: Weights) -> NDArray[np.float64]:
    return np.asarray(1.0 if weights is None else weights)


def _bins(confidence: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.minimum((confidence * _BINS).astype(np.int64), _BINS - 1)


def _interval(measure: Callable[[NDArray[np.int64]], float], documents: int) -> tuple[float, float]:
    """Documents are drawn with replacement, and `measure` gets how often each one was."""
    random = np.random.default_rng(0)
    draws = [measure(np.bincount(random.integers(documents, size=documents), minlength=documents)) for _ in range(2000)]
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)
