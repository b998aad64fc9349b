"""Read a coded file: what `normalize` wrote and someone reviewed, or any table of texts and their codes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from retriever.datasets.reviewed import DECISIONS, bare_name, latest_column
from retriever.datasets.table import Layout, read_texts
from retriever.errors import RetrieverError
from retriever.exchange.codings import Coding
from retriever.io.tables import Row, Table
from retriever.io.tables.headers import quote_names

# For each field of a Coding, the headers that may hold it. The first that is there counts.
_CODING = {
    "label": ("concept_id", "aeptcd", "mhptcd", "pt_code", "concept", "label", "code"),
    "name": ("concept_name", "aedecod", "mhdecod", "pt_name", "pt", "preferred_term", "term"),
    "llt_code": ("llt_code", "aelltcd", "mhlltcd"),
    "llt_name": ("llt_name", "aellt", "mhllt", "llt"),
    "soc_code": ("soc_code", "aesoccd", "mhsoccd"),
    "soc_name": ("soc_name", "aesoc", "aebodsys", "mhsoc", "mhbodsys"),
    "domain": ("domain_id",),
    "release": ("meddra_version",),
}
_TARGETS = ("maps_to", "maps_to_value")
_OTHERS = ("decision", "confidence", *_TARGETS, "part", "part_text", "rank")
# The columns that `normalize` and `upgrade` add begin with one of these runs of header keys.
_FIRST_ADDED_COLUMNS = (["part", "parttext"], ["conceptid", "conceptname", "score"], ["upgradestatus"])


@dataclass(frozen=True)
class Finding:
    """A text, or one part of a composite text, with its coding and its decision."""

    row: Row
    text: str
    coding: Coding
    decision: str  # One of DECISIONS, or empty.
    confidence: str = ""
    maps_to: tuple[str, ...] = ()
    maps_to_value: tuple[str, ...] = ()

    @property
    def keeps_targets(self) -> bool:
        """Whether the OMOP targets still apply: an id is among them, and no list of other ids was typed in."""
        ids, names = self.coding.label.split("|"), self.coding.name.split("|")
        return any(one.strip() in self.maps_to for one in ids) and len(ids) in (1, len(names))


@dataclass(frozen=True)
class CodedFile:
    """A table whose rows are grouped by the input row that they were written for."""

    table: Table
    records: Sequence[Sequence[Finding]]  # For each row that was coded, its findings: several if it was split.
    added_from: int  # The position of the first column that is not the user's own.


def read_coded_file(source: str | Path, layout: Layout, code_column: str | None = None) -> CodedFile:
    """Read a table as a coded file."""
    return coded_file(read_texts(source, layout, code_column))


def coded_file(table: Table) -> CodedFile:
    """Group a table's ranks and parts by their input row.

    They are matched by the user's own cells, so the file may have been sorted or filtered.
    """
    table = replace(table, positions={**_locate_columns(table), **table.positions})
    names = list(map(bare_name, table.header))
    starts = (at for at in range(len(names)) if any(names[at : at + len(own)] == own for own in _FIRST_ADDED_COLUMNS))
    added_from = next(starts, table.positions.get("label", len(names)))
    records: dict[object, dict[int, dict[int, Finding]]] = defaultdict(lambda: defaultdict(dict))
    met = Counter[object]()
    for row in table.rows:
        own = row.cells[:added_from], table.cell(row, "text"), table.cell(row, "code")
        part, rank = (_number(table, row, field) for field in ("part", "rank"))
        # Of rows that are the same in every cell, the nth rank 2 goes with the nth rank 1.
        met[own, part, rank] += 1
        records[own, met[own, part, rank]][part][rank] = _finding(table, row)
    return CodedFile(table, [_findings(table, parts) for parts in records.values()], added_from)


def _locate_columns(table: Table) -> dict[str, int]:
    """Find the positions of the coding and result columns, by role."""
    taken = [at for role, at in table.positions.items() if role != "label"]
    header = ["" if at in taken else name for at, name in enumerate(table.header)]
    wanted = {**_CODING, **{name: (name,) for name in _OTHERS}}
    found = {field: at for field, names in wanted.items() if (at := latest_column(header, names)) is not None}
    if (chosen := table.positions.get("label")) is not None and chosen != found.get("label"):
        found = {field: at for field, at in found.items() if field not in _CODING}  # They may speak of another coding.
    elif not found.keys() & {"label", "name", "llt_code", "llt_name"}:
        raise RetrieverError(
            f"{table.name} has no column of codes, such as concept_id. Its headers are {quote_names(table.header)}. "
            "Choose one with --label-column."
        )
    # Columns of the user's own may have these names too.
    if "part_text" not in found:
        found.pop("part", None)
    if found.get("rank", -1) < found.get("decision", len(header)):
        found.pop("rank", None)
    return found


def _number(table: Table, row: Row, field: str) -> int:
    if not (cell := table.cell(row, field).strip().removesuffix(".0") or "1").isdecimal():
        raise RetrieverError(f"{table.name}, line {row.line}: the {field} must be a whole number.")
    return int(cell)


def _findings(table: Table, parts: dict[int, dict[int, Finding]]) -> list[Finding]:
    """Choose a finding for each part of one input row. If a part's row is missing, all are for review."""
    findings = [_chosen_rank(table, parts[part]) for part in sorted(parts)]
    split = findings[0].text != table.cell(findings[0].row, "text").strip() and "part" in table.positions
    if sorted(parts) != list(range(1, len(parts) + 1)) or (split and len(parts) == 1):
        return [replace(finding, decision="review") for finding in findings]  # Some part's row is missing.
    return findings


def _chosen_rank(table: Table, ranks: dict[int, Finding]) -> Finding:
    """Choose among one text's ranked candidates: all that were accepted, else an uncodable one, else the first."""
    candidates = [ranks[rank] for rank in sorted(ranks)]
    if len(accepted := [finding for finding in candidates if finding.decision == "accepted"]) > 1:
        cells = ("|".join(own) if any(own) else "" for own in zip(*(astuple(f.coding) for f in accepted), strict=True))
        targets = (tuple(dict.fromkeys(i for f in accepted for i in getattr(f, name))) for name in _TARGETS)
        return Finding(accepted[0].row, accepted[0].text, Coding(*cells), "accepted", "", *targets)
    if reviewed := accepted or [finding for finding in candidates if finding.decision == "uncodable"]:
        return reviewed[0]
    if 1 not in ranks:
        raise RetrieverError(
            f"{table.name}, line {candidates[0].row.line}: this candidate has no row of rank 1 with the same cells "
            "before the results. Keep those columns as they were, and put notes in a column at the end."
        )
    return ranks[1]


def _finding(table: Table, row: Row) -> Finding:
    def cell(field: str) -> str:
        return table.cell(row, field).strip()

    if (decision := cell("decision").lower()) not in ("", *DECISIONS):
        raise RetrieverError(f"{table.name}, line {row.line}: the decision must be {', '.join(DECISIONS)} or empty.")
    targets = (tuple(filter(None, cell(field).split("|"))) for field in _TARGETS)
    coding = Coding(*map(cell, _CODING))
    return Finding(row, cell("part_text") or cell("text"), coding, decision, cell("confidence"), *targets)
