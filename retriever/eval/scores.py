"""Score judged rows: accuracy overall, IN, OUT and on new text, and how reliable `auto` and the confidence are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from retriever.engine.stages.flag import NOT_A_CONCEPT
from retriever.eval.evaluation import JudgedRow
from retriever.language.folding import fold
from retriever.ranking.metrics import (
    accuracy_at,
    bootstrap_share,
    calibration_error,
    calibration_interval,
    macro_f1,
    mean_reciprocal_rank,
)

SUBSETS = ("overall", "in", "out", "new_text")
MEASURES = ("accuracy", "accuracy_at_5", "mrr", "f1")

Scores = dict[str, float | None]


def score(judged: Sequence[JudgedRow]) -> dict[str, Scores]:
    """Each subset's `n` and measures, as fractions. An empty subset has None for each measure."""
    return {subset: _measure([row for row in judged if row.belongs_to(subset)]) for subset in SUBSETS}


def full_scores(judged: Sequence[JudgedRow], precision: float) -> dict[str, Any]:
    """The measures of `score` with 95% intervals, and the measures of `auto`, of the confidence and of LLTs."""
    rows = [row for row in judged if row.gold]
    scores: dict[str, Any] = score(judged)
    for subset in SUBSETS:
        own = [row for row in rows if row.belongs_to(subset)]
        scores[subset] |= _share("accuracy", own, lambda row: row.rank == 1)
    coded = [row for row in rows if row.auto]
    scores["auto"] = {
        "wanted_precision": precision,
        "n": len(coded),
        **_share("coverage", rows, lambda row: row.auto),
        **_share("precision", coded, lambda row: row.rank == 1),
    }
    scores["calibration"] = _calibration([row for row in rows if row.confidence is not None])
    scores["llt"] = None
    if with_llt := [row for row in rows if row.gold_llts]:
        scores["llt"] = {
            "n": len(with_llt),
            **_share("accuracy", with_llt, lambda row: row.llt_right),
            **_share("precision", [row for row in with_llt if row.auto], lambda row: row.llt_right),
        }
    misses = [any(NOT_A_CONCEPT in answer.flags for answer in row.answers) for row in rows]
    return scores | {NOT_A_CONCEPT: fmean(misses, [row.weight for row in rows]), "unlabelled": len(judged) - len(rows)}


def _measure(rows: Sequence[JudgedRow]) -> Scores:
    if not rows:
        return {"n": 0, **dict.fromkeys(MEASURES)}
    ranks, weights = [row.rank for row in rows], [row.weight for row in rows]
    # For F1 a row has one label: the set of its gold concepts. A right answer predicts that set.
    gold = [frozenset(row.gold) for row in rows]
    predicted = [
        label if row.rank == 1 else frozenset(answer.concept_id for answer in row.answers if answer.concept_id) or None
        for row, label in zip(rows, gold, strict=True)
    ]
    # A sample has fewer of the rare labels, which no weights can make up for.
    f1 = macro_f1(gold, predicted) if max(weights) == 1 else None
    measures = (
        accuracy_at(ranks, 1, weights),
        accuracy_at(ranks, 5, weights),
        mean_reciprocal_rank(ranks, weights),
        f1,
    )
    return {"n": len(rows), **dict(zip(MEASURES, measures, strict=True))}


def _documents(rows: Sequence[JudgedRow]) -> Any:
    """A number for each row's document. Rows without one are grouped by text."""
    numbers: dict[object, int] = defaultdict(lambda: len(numbers))
    return np.array([numbers[row.example.document or (fold(row.example.text),)] for row in rows])


def _share(name: str, rows: Sequence[JudgedRow], holds: Callable[[JudgedRow], bool]) -> dict[str, Any]:
    """The share of rows for which `holds` is true, and its interval, under `name` and `name`_interval."""
    hits = np.array([holds(row) for row in rows], dtype=bool)
    weights = [row.weight for row in rows]
    return {
        name: fmean(hits.tolist(), weights) if rows else None,
        f"{name}_interval": bootstrap_share(hits, _documents(rows), weights) if rows else None,
    }


def _calibration(rows: Sequence[JudgedRow]) -> dict[str, Any] | None:
    if not rows:
        return None
    confidence, right = np.array([row.confidence for row in rows]), np.array([row.rank == 1 for row in rows])
    weights = [row.weight for row in rows]
    return {
        "n": len(rows),
        "error": calibration_error(confidence, right, weights),
        "error_interval": calibration_interval(confidence, right, _documents(rows), weights),
    }
