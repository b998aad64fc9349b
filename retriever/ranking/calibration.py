"""From the ranker's probability to a confidence, and from a wanted precision to a threshold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retriever.ranking.model import Floats

DEFAULT_PRECISION = 0.95
LEAST_ROWS = 100
# The precision must hold with 90% confidence, one-sided.
_Z = 1.2816
# However good the rest is, an answer that is more likely wrong than right is never coded.
_LEAST_THRESHOLD = 0.5
_STIFFNESS = 2.0
_LEAST_BATCH = 50
_MOST_DRIFT = 0.15

Signals = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Curve:
    """A logistic function from an answer's signals to its confidence. Unfitted, it gives the ranker's probability."""

    weights: Mapping[str, float] = field(default_factory=lambda: {"odds": 1.0})

    def confidence(self, signals: Signals) -> Floats:
        logits = sum(weight * signals[name].astype(float) for name, weight in self.weights.items())
        chances: Floats = 1 / (1 + np.exp(-logits))
        return chances.round(4).clip(0.0001, 0.9999)

    @classmethod
    def fit(cls, signals: Signals, right: NDArray[np.bool_]) -> "Curve":
        from scipy.optimize import minimize
        from scipy.special import expit

        table = np.column_stack(list(signals.values())).astype(float)
        start = np.array([cls().weights.get(name, 0.0) for name in signals])

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits, pull = table @ weights, _STIFFNESS * (weights - start)
            value = (np.logaddexp(0, logits) - right * logits).sum() + pull @ (weights - start) / 2
            return float(value), (expit(logits) - right) @ table + pull

        best = minimize(loss, start, jac=True, method="L-BFGS-B").x
        return cls({name: weight for name, weight in zip(signals, best.round(4).tolist(), strict=True) if weight})


@dataclass(frozen=True)
class Record:
    """How held-out texts fared. Each list has an element for each distinct text of a document."""

    confidence: Sequence[float]
    right: Sequence[bool]
    flagged: Sequence[bool]
    rows: Sequence[int]  # How often the document has the text.
    likeness: Sequence[float]  # The lexical similarity to the nearest entry.

    def threshold(self, precision: float) -> float:
        """The lowest confidence from which unflagged answers had this precision, with a margin. Infinite if none."""
        confidence, bounds = self._bounds
        return float(confidence[bounds >= precision].min(initial=math.inf))

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        """Each confidence that could be a threshold, and the least precision that the answers from it on show."""
        confidence = np.array(self.confidence)
        order = np.argsort(-confidence, kind="stable")
        order = order[~np.array(self.flagged)[order] & (confidence[order] >= _LEAST_THRESHOLD)]
        rows = np.array(self.rows, dtype=float)[order]
        seen = np.cumsum(rows)
        # Repeats within a document stand or fall together, so they count for less (Kish's effective size).
        bounds = _lower_bound(np.cumsum(rows * np.array(self.right)[order]) / seen, seen**2 / np.cumsum(rows**2))
        last = np.diff(confidence[order], append=-1) != 0
        return confidence[order][last], bounds[last]

    def coverage(self, threshold: float) -> float:
        """The share of the held-out rows that would be `auto` at this threshold."""
        coded = (np.array(self.confidence) >= threshold) & ~np.array(self.flagged)
        return float(np.average(coded, weights=self.rows))

    def drift(self, likeness: Sequence[float]) -> tuple[float, float] | None:
        """The shares of a batch and of the held-out texts that are far from every entry, if the first is far larger."""
        if len(likeness) < _LEAST_BATCH:
            return None
        held, batch = np.sort(np.repeat(self.likeness, self.rows)), np.sort(likeness)
        cuts = np.linspace(0.1, 0.99, 30)
        theirs, ours = (np.searchsorted(values, cuts) / len(values) for values in (batch, held))
        at = int((theirs - ours).argmax())
        # One-sided Kolmogorov-Smirnov at the 1% level, and a gap that is large enough to matter.
        chance = math.sqrt(math.log(100) / 2 * (1 / len(batch) + 1 / len(self.rows)))
        return (float(theirs[at]), float(ours[at])) if theirs[at] - ours[at] > max(chance, _MOST_DRIFT) else None


def log_odds(chances: Floats) -> Floats:
    kept = chances.clip(1e-6, 1 - 1e-6)
    odds: Floats = np.log(kept / (1 - kept))
    return odds


def _lower_bound(share: Any, count: Any) -> Any:
    """Wilson's score interval.

    >>> round(float(_lower_bound(0.96, 500)), 3)
    0.947
    """
    margin = _Z * np.sqrt(count * share * (1 - share) + _Z**2 / 4)
    return (count * share + _Z**2 / 2 - margin) / (count + _Z**2)
