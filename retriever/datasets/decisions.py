"""Reviewers' decisions as examples and as tables."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from retriever.datasets.decision_log import Decision, DecisionLog, Key
from retriever.datasets.example import Example
from retriever.io.archives import Member
from retriever.io.tables import Column, Row, Table
from retriever.io.tables.headers import header_key, locate
from retriever.language.context import with_context
from retriever.runtime.messages import listed

logger = logging.getLogger(__name__)

SQLITE = b"SQLite format 3\0"
CONTEXT_ROLE = "context "  # Among a table's positions, what the role of a context column begins with.
APPROVED_CONTEXT = "context_"  # In a list of approved terms, what the header of a context column begins with.
_TERMINOLOGY_COLUMNS = ("llt_code", "llt_name", "soc_code", "soc_name", "maps_to", "maps_to_value")


def is_log(path: Path) -> bool:
    """Tell whether a path is a database, as a decision log is."""
    return path.is_file() and Member.of_file(path).read(len(SQLITE)) == SQLITE


def joined(concepts: Iterable[Mapping[str, str]], column: str) -> str:
    """Join one column of several concepts with "|". OMOP's target columns are merged without repeats."""
    cells = [concept.get(column, "") for concept in concepts]
    if column.startswith("maps_to"):
        return "|".join(dict.fromkeys(piece for cell in cells for piece in cell.split("|") if piece))
    return "|".join(cells) if any(cells) else ""


def join_concepts(concepts: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Join every column of several concepts, as `joined` does for one."""
    return {column: joined(concepts, column) for concept in concepts for column in concept}


def labels_of(decision: Decision) -> list[str]:
    """List the labels of a decision's concepts: the LLT's code if there is one, and every target of an OMOP name."""
    labels = (c.get("maps_to") or c.get("llt_code") or c["concept_id"] for c in decision.concepts)
    return list(dict.fromkeys(piece for label in labels for piece in label.split("|")))


def as_example(decision: Decision) -> Example:
    """Make an example of a decision. A name with several OMOP targets has no label, so that nothing trains on it."""
    label = "" if joined(decision.concepts, "maps_to") else "|".join(labels_of(decision))
    return Example(with_context(decision.text, decision.context), label, f"decision {decision.origin}")


def decision_table(path: Path, *, history: bool = False) -> tuple[tuple[str, ...], list[Row]]:
    """Give a log as a header and rows, which serve as examples or as a coded file.

    The rows are the decisions that hold or, with `history`, all entries. An entry's id stands in for its line number.
    """
    with closing(DecisionLog(path)) as log:
        entries = log.history if history else log.standing()
    columns = ["concept_id", "concept_name"]
    columns += [name for name in _TERMINOLOGY_COLUMNS if any(joined(entry.concepts, name) for entry in entries)]
    header = ("id", "time", "reviewer", "document", "source_code", "text", "concept", *columns, "decision")
    header += ("ontology", "release", "proposed_id", "proposed_confidence", "file", *(["undoes"] * history))
    header += ("comment", "approved", "batch")
    return _with_context(header, [(entry, _cells(entry, columns, history)) for entry in entries])


def log_as_table(path: Path, columns: Sequence[Column]) -> Table:
    """Read the decisions that hold, and locate `columns`. Their context is part of them, so it is located unasked."""
    header, rows = decision_table(path)
    context = {CONTEXT_ROLE + header[at]: at for at in range(header.index("batch") + 1, len(header))}
    asked = [column for column in columns if not column.role.startswith(CONTEXT_ROLE)]
    return Table(str(path), header, rows, locate(str(path), header, asked) | context)


def approved_table(standing: Iterable[Decision]) -> tuple[tuple[str, ...], list[Row]]:
    """Give the approved terms among decisions, as a list that `--approved` reads.

    Approved terms have no source codes, so of two approvals of a text under different codes the later one holds.
    """
    approved: dict[Key, Decision] = {}
    disputed = []
    for decision in (decision for decision in standing if decision.approved):
        key = decision.key._replace(code="")
        if key in approved and set(labels_of(approved[key])) != set(labels_of(decision)):
            disputed.append(f"{approved[key].id} and {decision.id}")
        approved[key] = decision
    if disputed:
        logger.warning("One text was approved in two ways, and the later holds: decisions %s.", listed(disputed))
    further = (
        name for name in ("llt_code", "llt_name", "maps_to") if any(joined(d.concepts, name) for d in approved.values())
    )
    columns = ("concept_id", "concept_name", *further)
    rows = [
        (d, (d.text, *(joined(d.concepts, name) for name in columns), d.reviewer, d.time)) for d in approved.values()
    ]
    return _with_context(("text", *columns, "reviewer", "time"), rows, APPROVED_CONTEXT)


def approved_in_log(path: Path) -> tuple[tuple[str, ...], list[Row]]:
    """Give the `approved_table` of a log."""
    with closing(DecisionLog(path)) as log:
        return approved_table(log.standing())


def _cells(entry: Decision, columns: Sequence[str], history: bool) -> tuple[str, ...]:
    example = as_example(entry)
    proposed = (entry.proposed.get("concept_id"), entry.proposed.get("confidence"))
    cells = (entry.id, entry.time, entry.reviewer, example.document, entry.source_code, entry.text, example.label)
    coding = (joined(entry.concepts, column) for column in columns)
    rest = (entry.decision, entry.ontology, entry.release, *proposed, entry.file, *([entry.undoes] * history))
    marks = (entry.comment, "yes" * entry.approved, entry.batch)
    return tuple("" if cell is None else str(cell) for cell in (*cells, *coding, *rest, *marks))


def _with_context(
    header: tuple[str, ...], rows: Sequence[tuple[Decision, tuple[str, ...]]], prefix: str = ""
) -> tuple[tuple[str, ...], list[Row]]:
    """Add a column for each name of the decisions' contexts. One that the header has always gets a prefix."""
    names = {header_key(name): name for entry, _ in rows for name in entry.context}
    taken = set(map(header_key, header))
    contexts = ({header_key(name): value for name, value in entry.context.items()} for entry, _ in rows)
    return (*header, *(f"context_{name}" if key in taken else prefix + name for key, name in names.items())), [
        Row(entry.id, (*cells, *(context.get(key, "") for key in names)))
        for (entry, cells), context in zip(rows, contexts, strict=True)
    ]
