"""A decision log as a table, which serves as examples and as a coded file."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from retriever.datasets.decisions import Decision, DecisionLog, joined
from retriever.io.tables import Row

_CODING = ("concept_id", "concept_name")
_TERMINOLOGIES = ("llt_code", "llt_name", "soc_code", "soc_name", "maps_to", "maps_to_value")


def decision_table(path: Path, *, history: bool = False) -> tuple[tuple[str, ...], list[Row]]:
    """The decisions that hold, or every entry. A row's line is its id."""
    with closing(DecisionLog(path)) as log:
        entries = log.history if history else log.standing()
    columns = [*_CODING, *(name for name in _TERMINOLOGIES if any(joined(e.concepts, name) for e in entries))]
    header = ("id", "time", "reviewer", "document", "source_code", "text", "concept", *columns, "decision")
    header += ("ontology", "release", "proposed_id", "proposed_confidence", "file", *(["undoes"] * history))
    return header, [Row(entry.id, _cells(entry, columns)[: len(header)]) for entry in entries]


def as_example(decision: Decision) -> tuple[str, str, str]:
    """Its text, label and document. A name with several OMOP targets has no label, so that nothing trains on it."""
    compound = joined(decision.concepts, "maps_to")
    label = "" if compound else "|".join(c.get("llt_code") or c["concept_id"] for c in decision.concepts)
    return decision.text, label, f"decision {decision.origin}"


def _cells(entry: Decision, columns: Sequence[str]) -> tuple[str, ...]:
    text, label, document = as_example(entry)
    proposed = (entry.proposed.get("concept_id"), entry.proposed.get("confidence"))
    cells = (entry.id, entry.time, entry.reviewer, document, entry.source_code, text, label)
    coding = (joined(entry.concepts, column) for column in columns)
    rest = (entry.decision, entry.ontology, entry.release, *proposed, entry.file, entry.undoes)
    return tuple("" if cell is None else str(cell) for cell in (*cells, *coding, *rest))
