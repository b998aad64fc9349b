"""JudgedRow rows as the columns of a predictions file, and as the records that comparisons and reports read."""

from collections.abc import Sequence
from typing import Any

from retriever.eval.evaluation import JudgedRow
from retriever.eval.scores import full_scores
from retriever.io.tables import Cell
from retriever.ontology.ontology import Ontology
from retriever.ranking.calibration import DEFAULT_PRECISION

PREDICTIONS = "predictions"  # In a comparison, it stands for the strategy of another system.
COLUMNS = (
    "gold_id",
    "gold_name",
    "concept_id",
    "concept_name",
    "score",
    "confidence",
    "decision",
    "matched_text",
    "matched_source",
    "flags",
    "correct",
    "gold_rank",
    "subset",
    "new_text",
)


def prediction_cells(row: JudgedRow, ontology: Ontology, details: Sequence[str]) -> list[Cell]:
    """A row's cells for `COLUMNS` and `details`. Several gold concepts or answers are joined by "|"."""

    def joined(field: str) -> str:
        return "|".join(getattr(answer, field) or "" for answer in row.answers)

    return [
        "|".join(row.gold),
        "|".join(ontology[concept_id].name if concept_id in ontology else "" for concept_id in row.gold),
        joined("concept_id"),
        joined("concept_name"),
        min((answer.score for answer in row.answers if answer.score is not None), default=None),
        None if row.confidence is None else round(row.confidence, 4),
        joined("decision"),
        joined("matched_text"),
        joined("matched_source"),
        list(dict.fromkeys(flag for answer in row.answers for flag in answer.flags)),
        int(row.rank == 1) if row.gold else None,
        row.rank,
        row.subset,
        int(row.new_text),
        *("|".join(answer.details.get(column, "") for answer in row.answers) for column in details),
    ]


def prediction_record(row: JudgedRow) -> dict[str, Any]:
    """A row as plain data, which a grid stores and which comparisons and reports read."""
    return {
        "row": row.row,
        "weight": row.weight,
        "document": row.example.document,
        "text": row.example.text,
        "gold": row.gold,
        "answer": [answer.concept_id for answer in row.answers],
        "score": min(answer.score or 0.0 for answer in row.answers),
        "confidence": row.confidence,
        "rank": row.rank,
        "subset": row.subset,
    }


def stored_run(judged: Sequence[JudgedRow]) -> dict[str, Any]:
    """The scores and the records of one system on one test file."""
    return {"scores": full_scores(judged, DEFAULT_PRECISION), "predictions": list(map(prediction_record, judged))}
