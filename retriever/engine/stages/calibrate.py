"""Calibrate: turn the first concept's score into a confidence, the probability that it is right."""

from collections.abc import Sequence

import numpy as np

from retriever.engine.stages.score import Scored
from retriever.ranking.calibration import Signals, log_odds
from retriever.ranking.ranker import Ranker


def calibrate(scored: Sequence[Scored], ranker: Ranker | None) -> Sequence[float | None]:
    """Each text's confidence. A cosine is no probability, so without a ranker there is none."""
    if ranker is None:
        return [None] * len(scored)
    confidences = ranker.curve.confidence(signals_of(scored))
    if ranker.agreement:
        sources = ("lexicon" if each.hits[0].entry.source == "lexicon" and not each.exact else "own" for each in scored)
        doubt = 1 - np.array([ranker.agreement[source] for source in sources])
        # A sure answer comes down to the agreement, and a guess hardly moves.
        confidences = (confidences * (1 - doubt * confidences)).round(4)
    return list(map(float, confidences))


def signals_of(scored: Sequence[Scored]) -> Signals:
    """What a curve makes the confidence from. Stored curves refer to these names."""
    return {
        "odds": log_odds(np.array([each.hits[0].score if each.hits else 0.0 for each in scored])),
        "constant": np.ones(len(scored)),
        "exact": np.array([each.exact for each in scored]),
        "has_examples": np.array([each.has_examples for each in scored]),
    }
