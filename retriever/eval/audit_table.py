"""An audit as a table: the suspect rows with all their own columns, and then the audit's. The review page reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from retriever.datasets.decisions import CONTEXT_ROLE
from retriever.datasets.reviewed import latest_column
from retriever.eval.audit import Concepts, Suspect
from retriever.io.tables import Cell, Row, Table, merge_headers
from retriever.ontology.ontology import Ontology

_COLUMNS = ("line", "suspicion", "reason", "coded_name", "proposal_name", "evidence", "coded_id", "proposal_id")
_LLT_COLUMNS = ("coded_llt_code", "proposal_llt_code")
_READ_FROM = "columns_read"  # The headers of the text and then of its context, so that the page reads the same.


@dataclass(frozen=True)
class AuditNote:
    """What an audit said about one row."""

    line: str
    evidence: str
    coded_name: str
    coded: Concepts
    proposal: Concepts


def audit_table(table: Table, suspects: Sequence[Suspect], ontology: Ontology) -> tuple[list[str], list[list[Cell]]]:
    """Give the header and the rows for the suspects among a table's rows."""
    by_line = {row.line: row for row in table.rows}
    read = [table.header[at] for role, at in table.positions.items() if role.startswith(CONTEXT_ROLE)]
    has_llts = any(code for suspect in suspects for code in suspect.doubt.proposal.values())
    added = [*_COLUMNS, *(_LLT_COLUMNS if has_llts else ()), _READ_FROM]
    rows: list[list[Cell]] = []
    for suspect in suspects:
        doubt, line = suspect.doubt, suspect.example.line
        cells: dict[str, Cell] = {"line": line, "suspicion": round(doubt.suspicion, 2), "reason": doubt.reason}
        cells |= {"evidence": doubt.evidence, _READ_FROM: "|".join([table.header[table.positions["text"]], *read])}
        for side, concepts in (("coded", suspect.coded), ("proposal", doubt.proposal)):
            cells[f"{side}_id"] = "|".join(concepts)
            cells[f"{side}_name"] = "|".join(ontology[concept_id].name for concept_id in concepts)
            cells[f"{side}_llt_code"] = "|".join(concepts.values()) if any(concepts.values()) else ""
        rows.append([*by_line[line].cells, *(cells[name] for name in added)])
    return merge_headers(table.header, added), rows


@dataclass(frozen=True)
class AuditColumns:
    """Where a table that an audit wrote has the audit's columns."""

    places: Mapping[str, int]

    @classmethod
    def of(cls, header: Sequence[str]) -> "AuditColumns | None":
        """Find them, or give None if this is another kind of table."""
        names = (*_COLUMNS, *_LLT_COLUMNS, _READ_FROM)
        places = {name: at for name in names if (at := latest_column(header, [name])) is not None}
        return cls(places) if places.keys() >= {"evidence", "coded_id", "proposal_id"} else None

    def note(self, row: Row) -> AuditNote:
        """Read what the audit said about a row."""
        line, evidence, coded_name = (self._cell(row, name) for name in ("line", "evidence", "coded_name"))
        return AuditNote(line, evidence, coded_name, self._concepts(row, "coded"), self._concepts(row, "proposal"))

    def columns_read(self, table: Table) -> list[int]:
        """The positions of the column of texts that the audit read, and then of the context columns."""
        names = self._cell(table.rows[0], _READ_FROM).split("|") if table.rows else []
        return [table.header.index(name) for name in names] if set(names) <= set(table.header) else []

    def _concepts(self, row: Row, side: str) -> Concepts:
        ids, codes = (self._cell(row, f"{side}_{name}").split("|") for name in ("id", "llt_code"))
        return dict(zip(ids, codes if len(codes) == len(ids) else [""] * len(ids), strict=True))

    def _cell(self, row: Row, name: str) -> str:
        return row.cells[self.places[name]].strip() if name in self.places else ""
