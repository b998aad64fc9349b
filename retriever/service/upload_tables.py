"""Read an uploaded file as a table, with the columns that are detected or that were picked from a preview."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from retriever.datasets.corpus import read_corpus
from retriever.datasets.mappings import is_mapping_table, mappings_of
from retriever.datasets.table import Layout
from retriever.errors import RetrieverError
from retriever.eval.audit_table import AuditColumns
from retriever.io.archives import Member
from retriever.io.tables import Column, Row, Table, TableOptions
from retriever.io.tables.cells import unguarded
from retriever.io.tables.headers import header_key, locate

logger = logging.getLogger(__name__)

_COUNTS = ("frequency", "freq", "source_frequency", "occurrences", "n")
_COUNT = re.compile(r"(\d{1,3}(?:[,. '\u00a0\u202f]\d{3}){1,4}|\d{1,15})(?:[.,]0{1,2})?")
_PREVIEW_ROWS, _PREVIEW_CHARACTERS = 5, 80


@dataclass(frozen=True)
class UploadInfo:
    """A file's name and how to read it, as stored in about.json. An option that is None is detected."""

    name: str
    text_column: str | None = None
    code_column: str | None = None
    count_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    whole_lines: bool = False  # Whether each line is one text, whatever commas it has.
    header: bool | None = None  # Whether the first row is a header, where it has no known name.
    # The positions of "text", and of any "code" and "count", as they were picked from the preview.
    picked: dict[str, int] | None = None
    context: Sequence[int] = ()  # The positions of the context columns.
    last_decision: int = 0  # The id of the log's newest entry when the file was uploaded.
    uploaded: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))


def read_upload(info: UploadInfo, data: bytes) -> Table:
    """Read an upload. Its `positions` are those of "text" and of any "code" and "count"."""
    if info.picked is None:
        table = _by_role(_read(info, data, _columns(info)))
        cells = (table.cell(row, "count").strip() for row in table.rows)
        if "count" in table.positions and not info.count_column and not any(map(_COUNT.fullmatch, cells)):
            logger.info("The column %r holds no numbers, so each row counts once.", _header(table, "count"))
            table = _without_count(table)
    else:
        table = replace(_any_table(info, data)[0], positions=info.picked)
    if AuditColumns.of(table.header):  # Its texts must be the very ones that were audited.
        table = replace(table, rows=[Row(row.line, tuple(map(unguarded, row.cells))) for row in table.rows])
    places = [*table.positions.values(), *info.context]
    if max(places) >= len(table.header):
        raise RetrieverError(f"{info.name} has no column {max(places) + 1}.")
    if info.picked and len(set(places)) < len(places):
        raise RetrieverError("A column can have only one use: the texts, the codes, the counts or context.")
    names = {header_key(table.header[at]) for at in info.context}
    if len(names - {""}) < len(info.context):
        raise RetrieverError(f"{info.name}: each context column needs a header of its own.")
    return table


def preview(info: UploadInfo, data: bytes) -> dict[str, Any]:
    """Give a file's header and first rows, with the likely positions of its texts, codes and counts."""
    table, header = _any_table(info, data)
    positions = {"text": 0} if len(table.header) == 1 else {}
    for column in _columns(info):
        with suppress(RetrieverError):  # It is missing or ambiguous, and the coder will pick it.
            positions |= locate(table.name, table.header, [column])
    audit = AuditColumns.of(table.header)
    audited = audit.columns_read(table) if audit else []
    table = _by_role(replace(table, positions=positions | {"text": audited[0]} if audited else positions))
    if not all(_COUNT.fullmatch(table.cell(row, "count").strip() or "1") for row in table.rows):
        table = _without_count(table)
    return {
        "columns": table.header,
        "rows": [[cell[:_PREVIEW_CHARACTERS] for cell in row.cells] for row in table.rows[:_PREVIEW_ROWS]],
        "row_count": len(table.rows),
        "picked": table.positions,
        "context": audited[1:],
        "header": header,
        "mappings": 0 if audit else _approved_mappings(table),  # An audit doubts them.
    }


def context_name(header: Sequence[str], at: int) -> str:
    """Give a context column's name without the prefix that Usagi, or a decision log with such a column, put before it.

    >>> [context_name(["ADD_INFO:fluid", "file", "context_file", "context_id"], at) for at in (0, 2, 3)]
    ['fluid', 'file', 'context_id']
    """
    name = header[at].strip().removeprefix("ADD_INFO:")
    bare = name.removeprefix("context_")
    return bare if header_key(bare) in map(header_key, header) else name


def count_of(table: Table, row: Row) -> int:
    """Give the number of records that a row stands for."""
    if not (cell := table.cell(row, "count").strip()):
        return 1
    if not (number := _COUNT.fullmatch(cell)):
        raise RetrieverError(
            f"{table.name}, line {row.line}: {_header(table, 'count')!r} must hold a whole number of rows."
        )
    return int(re.sub(r"\D", "", number[1]))


def _any_table(info: UploadInfo, data: bytes) -> tuple[Table, bool | None]:
    """Read a table whatever its headers are. If none is known, also tell whether the first row was taken for them."""
    table, is_headed = _as_found(info, data)
    if is_headed:
        return _with_subject_codes(table), None
    if table.rows and AuditColumns.of(table.rows[0].cells):
        return replace(table, header=table.rows[0].cells, rows=table.rows[1:]), None
    # One column with no known name is most often a list, and several most often have a header.
    if header := (len(table.header) > 1 if info.header is None else info.header) and bool(table.rows):
        table = replace(table, header=table.rows[0].cells, rows=table.rows[1:])
    return table, header


def _as_found(info: UploadInfo, data: bytes) -> tuple[Table, bool]:
    """Read a table, and tell whether it has a header. If not, all its rows are data."""
    text = Layout(text_column=info.text_column).text
    try:
        # A list is given the header "text". Under that very name, only a file that has it is read.
        with suppress(RetrieverError):
            return _read(info, data, [replace(text, chosen=text.chosen or text.role)]), True
        table = _read(info, data, [text])
        return table, table.header != (text.role,)
    except RetrieverError:
        if text.chosen is None:
            with suppress(RetrieverError):  # Formats such as JSON Lines always name their columns.
                return _read(info, data, []), True
            with suppress(RetrieverError):  # Asking for a second column finds the delimiter.
                return _read(info, data, [replace(text, chosen="2")], header=False), False
        raise


def _approved_mappings(table: Table) -> int:
    """Count the approved mappings in a file of Usagi or in SSSOM."""
    with suppress(RetrieverError):  # None is approved, and all its texts are for review.
        return len(mappings_of(table)) if is_mapping_table(table.header) else 0
    return 0


def _with_subject_codes(table: Table) -> Table:
    """Give an SSSOM file a column with its subjects' codes, under which their decisions are kept."""
    keys = list(map(header_key, table.header))
    if "subjectid" not in keys or "sourcecode" in keys or not _approved_mappings(table):
        return table
    subject = keys.index("subjectid")
    codes = {mapping.row.cells[subject]: mapping.source_code for mapping in mappings_of(table)}
    if not any(codes.values()):
        return table
    rows = [
        Row(row.line, (*row.cells, codes.get(row.cells[subject], row.cells[subject].split(":", 1)[-1])))
        for row in table.rows
    ]
    return replace(table, header=(*table.header, "source_code"), rows=rows)


def _columns(info: UploadInfo) -> list[Column]:
    return [
        Layout(text_column=info.text_column).text,
        Column("source_code", (), info.code_column, "code_column", required=False),
        Column("count", _COUNTS, info.count_column, "count_column", required=False),
    ]


def _read(info: UploadInfo, data: bytes, columns: Sequence[Column], header: bool | None = None) -> Table:
    options = TableOptions(info.sheet, info.encoding, "none" if info.whole_lines else None, header)
    return read_corpus(Member.of_bytes(info.name, data), columns, options)


def _by_role(table: Table) -> Table:
    return replace(table, positions={role.removeprefix("source_"): at for role, at in table.positions.items()})


def _without_count(table: Table) -> Table:
    return replace(table, positions={role: at for role, at in table.positions.items() if role != "count"})


def _header(table: Table, role: str) -> str:
    return table.header[table.positions[role]]
