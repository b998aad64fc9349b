"""A coded file: what `normalize` wrote and someone reviewed, or any table of texts and their codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retriever.datasets.table import Layout, read_texts
from retriever.errors import RetrieverError
from retriever.ontology.changes import Coding
from retriever.tables import Row, Table
from retriever.tables.headers import header_key, listed

DECISIONS = ("accepted", "uncodable", "auto", "review", "no_match")
# For each field, the headers that may hold it. The first that is there counts.
_HEADERS = {
    "label": ("concept_id", "aeptcd", "pt_code", "concept", "label", "code"),
    "name": ("concept_name", "aedecod", "pt_name", "pt", "preferred_term", "term"),
    "llt_code": ("llt_code", "aelltcd"),
    "llt_name": ("llt_name", "aellt", "llt"),
    "soc_code": ("soc_code", "aesoccd", "aebdsycd"),
    "soc_name": ("soc_name", "aesoc", "aebodsys"),
    **{name: (name,) for name in ("decision", "confidence", "maps_to", "maps_to_value", "part", "part_text", "rank")},
}
_CODING = ("label", "name", "llt_code", "llt_name", "soc_code", "soc_name")


@dataclass(frozen=True)
class Finding:
    """One line of the file."""

    row: Row
    text: str
    coding: Coding
    decision: str  # One of DECISIONS, or empty.
    confidence: str = ""
    maps_to: tuple[str, ...] = ()
    maps_to_value: tuple[str, ...] = ()


@dataclass(frozen=True)
class CodedFile:
    table: Table
    # For each row that was coded, its findings: several if it was split, or if several candidates were accepted.
    records: Sequence[Sequence[Finding]]


def read_coded_file(source: str | Path, layout: Layout, code_column: str | None = None) -> CodedFile:
    return coded_file(read_texts(source, layout, code_column))


def coded_file(table: Table) -> CodedFile:
    found = {field: at for field, names in _HEADERS.items() if (at := _latest(table.header, names)) is not None}
    if "label" in table.positions and table.positions["label"] not in found.values():
        found = {field: at for field, at in found.items() if field not in _CODING}  # They speak of another coding.
    # Columns of the user's own may have these names too.
    if "part_text" not in found:
        found.pop("part", None)
    if found.get("rank", -1) < found.get("decision", len(table.header)):
        found.pop("rank", None)
    table = replace(table, positions={**found, **table.positions})
    if not table.positions.keys() & set(_CODING[:4]):
        raise RetrieverError(
            f"{table.name} has no column of codes, such as concept_id. Its headers are {listed(table.header)}. "
            "Choose one with --label-column."
        )
    records: list[list[list[Finding]]] = []
    for row in table.rows:
        finding, rank, part = _finding(table, row), table.cell(row, "rank"), table.cell(row, "part")
        follows = bool(records) and table.cell(records[-1][0][0].row, "text") == table.cell(row, "text")
        if rank.strip() not in ("", "1") and follows:
            records[-1][-1].append(finding)
        elif part.strip() not in ("", "1") and follows:
            records[-1].append([finding])
        else:
            records.append([[finding]])
    return CodedFile(table, [[one for ranked in parts for one in _chosen(ranked)] for parts in records])


def _chosen(candidates: Sequence[Finding]) -> Sequence[Finding]:
    return [finding for finding in candidates if finding.decision == "accepted"] or candidates[:1]


def _finding(table: Table, row: Row) -> Finding:
    def cell(field: str) -> str:
        return table.cell(row, field).strip()

    if (decision := cell("decision").lower()) not in ("", *DECISIONS):
        raise RetrieverError(f"{table.name}, line {row.line}: the decision must be {', '.join(DECISIONS)} or empty.")
    targets = (tuple(filter(None, cell(field).split("|"))) for field in ("maps_to", "maps_to_value"))
    text = cell("part_text") or table.cell(row, "text")
    return Finding(row, text, Coding(*map(cell, _CODING)), decision, cell("confidence"), *targets)


def bare_name(header: str) -> str:
    """Without the prefixes that set a result's column apart from an earlier one."""
    key = header_key(header)
    while key.startswith("retriever"):
        key = key.removeprefix("retriever")
    return key


def _latest(header: Sequence[str], names: Sequence[str]) -> int | None:
    for name in names:
        if places := [at for at, cell in enumerate(header) if bare_name(cell) == header_key(name)]:
            return max(places, key=lambda at: (len(header_key(header[at])), at))
    return None
