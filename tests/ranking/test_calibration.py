import math

import numpy as np
import pytest

from retriever.ranking.calibration import Curve, Record
from retriever.ranking.features import Features
from retriever.ranking.metrics import bootstrap_share, calibration_error
from retriever.ranking.model import Model
from retriever.ranking.ranker import Ranker


def record(confidence, right, flagged=False, rows=1, likeness=1.0):
    return Record(*(np.broadcast_to(x, len(confidence)).tolist() for x in (confidence, right, flagged, rows, likeness)))


def test_the_model_recovers_the_weights_that_drew_the_data():
    random = np.random.default_rng(0)
    blank = np.zeros((20_000, 4), dtype=int)
    features = {name: random.normal(size=blank.shape).astype(np.float32) for name in "ab"}
    evidence = Features(blank - (random.random(blank.shape) < 0.2), blank, blank, blank, features)
    logits = np.where(evidence.concepts >= 0, 2 * features["a"] - features["b"], -np.inf)
    drawn = (np.column_stack([logits, np.ones(len(blank))]) + random.gumbel(size=(len(blank), 5))).argmax(axis=1)
    right, counts = drawn[:, None] == np.arange(4), np.ones(len(blank))
    model = Model({}, 0).fitted(evidence, right, counts, "ab", stiffness=1)
    assert (*model.weights.values(), model.none) == pytest.approx((2, -1, 1), abs=0.06)
    assert 1 - model.probabilities(evidence).sum(axis=1).mean() == pytest.approx((drawn == 4).mean(), abs=0.01)

    few = Model({"a": 5, "b": 5}, 0).fitted(evidence.take(np.arange(5)), right[:5], counts[:5], "ab", stiffness=100)
    assert few.weights == pytest.approx({"a": 5, "b": 5}, abs=0.2)


def test_the_curve_mends_an_overconfident_ranker():
    random = np.random.default_rng(0)
    odds = random.normal(1, 2, size=5000)
    right = random.random(5000) < 1 / (1 + np.exp(-odds))
    signals = {"odds": 3 * odds + 1, "constant": np.ones(5000)}
    assert calibration_error(Curve().confidence(signals), right) > 0.1
    assert calibration_error(Curve.fit(signals, right).confidence(signals), right) < 0.02


def test_a_threshold_keeps_its_precision_on_new_data_nine_times_in_ten():
    random, kept = np.random.default_rng(0), []
    for _ in range(200):
        confidence = random.beta(3, 0.5, size=600)
        threshold = record(confidence, random.random(600) < confidence).threshold(0.95)
        fresh = random.beta(3, 0.5, size=20_000)
        kept.append(fresh[fresh >= threshold].mean())
    assert np.mean(np.array(kept) >= 0.95) >= 0.85
    assert np.median(kept) < 0.97


def test_thresholds_leave_out_flagged_rows_and_never_cut_between_equals():
    confidence, right = [0.9] * 100 + [0.8] * 100, [True] * 150 + [False] * 50
    assert record(confidence, right).threshold(0.95) == 0.9
    assert record(confidence, right, flagged=np.logical_not(right)).threshold(0.95) == 0.8
    assert record([0.9] * 200, right).threshold(0.95) == math.inf
    assert record([0.9] * 100 + [0.3] * 100, True).threshold(0.95) == 0.9


def test_few_rows_and_repeats_within_a_document_show_little():
    few, enough = (Ranker(Model({}, 0), record=record([0.9] * count, True)) for count in (99, 100))
    assert [few.threshold(0.9), enough.threshold(0.95), enough.threshold(0.99)] == [None, 0.9, math.inf]
    assert record([0.9] * 100, True, rows=[1000] + [1] * 99).threshold(0.95) == math.inf


def test_drift_needs_a_clear_gap_and_enough_texts():
    held = record([0.9] * 500, True, likeness=np.linspace(0.5, 1, 500))
    assert held.drift(np.linspace(0.48, 1, 5000).tolist()) is None
    assert held.drift([0.3] * 49) is None
    assert held.drift([0.3] * 30 + [1.0] * 30) == (0.5, 0.0)


def test_the_bootstrap_draws_documents_whole():
    hits = np.repeat([True, False] * 5, 100)
    assert bootstrap_share(hits, np.arange(1000)) == pytest.approx((0.47, 0.53), abs=0.01)
    assert bootstrap_share(hits, np.arange(1000) // 100) == pytest.approx((0.2, 0.8), abs=0.01)
