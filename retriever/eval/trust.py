"""How far the confidence and the decisions of judged rows can be trusted, and how sure their scores are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from retriever.engine.stages.flag import NOT_A_CONCEPT
from retriever.eval.evaluation import SUBSETS, Judged, score
from retriever.language.folding import fold
from retriever.ranking.metrics import bootstrap_share, calibration_error, calibration_interval


def full_scores(judged: Sequence[Judged], precision: float) -> dict[str, Any]:
    """`score`, with 95% intervals and with the measures of `auto`, of the confidence and of LLTs."""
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


def _documents(rows: Sequence[Judged]) -> Any:
    """A number for each row's document. Rows without one are grouped by text."""
    numbers: dict[object, int] = defaultdict(lambda: len(numbers))
    return np.array([numbers[row.example.document or (fold(row.example.text),)] for row in rows])


def _share(name: str, rows: Sequence[Judged], holds: Callable[[Judged], bool]) -> dict[str, Any]:
    hits = np.array([holds(row) for row in rows], dtype=bool)
    weights = [row.weight for row in rows]
    return {
        name: fmean(hits.tolist(), weights) if rows else None,
        f"{name}_interval": bootstrap_share(hits, _documents(rows), weights) if rows else None,
    }


def _calibration(rows: Sequence[Judged]) -> dict[str, Any] | None:
    if not rows:
        return None
    confidence, right = np.array([row.confidence for row in rows]), np.array([row.rank == 1 for row in rows])
    weights = [row.weight for row in rows]
    return {
        "n": len(rows),
        "error": calibration_error(confidence, right, weights),
        "error_interval": calibration_interval(confidence, right, _documents(rows), weights),
    }
