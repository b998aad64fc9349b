"""Calibrate: turn the first concept's score into a confidence, the probability that it is right."""

from collections.abc import Sequence

import numpy as np

from retriever.engine.stages.score import Scored
from retriever.ranking.calibration import Curve, Signals, log_odds


def calibrate(scored: Sequence[Scored], curve: Curve | None) -> Sequence[float | None]:
    """Each text's confidence. A cosine is no probability, so it has no curve and gives no confidence."""
    if curve is None:
        return [None] * len(scored)
    confidences: list[float] = curve.confidence(signals_of(scored)).tolist()
    return confidences


def signals_of(scored: Sequence[Scored]) -> Signals:
    """What a curve makes the confidence from. Stored curves refer to these names."""
    return {
        "odds": log_odds(np.array([each.hits[0].score if each.hits else 0.0 for each in scored])),
        "constant": np.ones(len(scored)),
        "exact": np.array([each.exact for each in scored]),
        "has_examples": np.array([each.has_examples for each in scored]),
    }
