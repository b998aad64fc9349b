"""The ranker's model: a softmax over the candidates and "none of them", linear in the features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retriever.ranking.features import Features

Floats = NDArray[np.float64]

# A feature that hardly varies must not get a huge weight from a few rows.
_LEAST_SPREAD = 0.05
_FREE = 0.1


@dataclass(frozen=True)
class Model:
    """The ranker's weights."""

    weights: Mapping[str, float]  # By the feature's name. One that is not named has no weight.
    none: float  # The logit of "none of the candidates".

    def probabilities(self, features: Features) -> Floats:
        """Each candidate's probability. What a row lacks to 1 is the probability that all are wrong."""
        logits = np.where(features.concepts >= 0, 0.0, -np.inf)
        for name, weight in self.weights.items():
            logits += weight * features.values[name].astype(float)
        return _softmax(logits, self.none)[:, :-1]

    def fitted(
        self, features: Features, right: NDArray[np.bool_], counts: Floats, names: Sequence[str], stiffness: float
    ) -> "Model":
        """Maximum likelihood, with each row counted `counts` times, and a Gaussian prior around this model.

        `stiffness` is the prior's precision for a standardized feature. So few rows move the weights little.
        """
        from scipy.optimize import minimize

        present = features.concepts >= 0
        table = np.stack([features.values[name] for name in names], axis=2)
        mean, spread = table[present].mean(axis=0), np.maximum(table[present].std(axis=0), _LEAST_SPREAD)
        table = ((table - mean) / spread).reshape(-1, len(names))
        weights = np.array([self.weights.get(name, 0.0) for name in names])
        start = np.append(weights * spread, self.none - weights @ mean)
        precision = np.append(np.full(len(names), stiffness), _FREE)
        absent, wanted = np.where(present, 0.0, -np.inf), np.column_stack([right, ~right.any(axis=1)])

        def loss(point: Floats) -> tuple[float, Any]:
            chances = _softmax((table @ point[:-1].astype(np.float32)).reshape(absent.shape) + absent, point[-1])
            hits = (chances + 1e-300) * wanted
            total = hits.sum(axis=1, keepdims=True)
            slopes = (chances - hits / total) * counts[:, None]
            gradient = np.append(slopes[:, :-1].ravel().astype(np.float32) @ table, slopes[:, -1].sum())
            pull = precision * (point - start)
            return float(pull @ (point - start) / 2 - counts @ np.log(total[:, 0])), gradient + pull

        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100, "ftol": 1e-7}).x
        weights = best[:-1] / spread
        return Model(
            dict(zip(names, weights.round(4).tolist(), strict=True)), round(float(best[-1] + weights @ mean), 4)
        )


def _softmax(logits: Floats, none: float) -> Floats:
    logits = np.column_stack([logits, np.full(len(logits), none)])
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances: Floats = powers / powers.sum(axis=1, keepdims=True)
    return chances
