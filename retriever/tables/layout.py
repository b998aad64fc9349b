"""Find the header among a file's first rows, and shape the rows below it. Shared by text files and sheets."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from retriever.errors import RetrieverError
from retriever.tables.headers import accepted_keys, header_key, locate, missing_error, own_name
from retriever.tables.model import Column, Row, Table
from retriever.tables.source import Source

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 100
# In a single column nothing but its name tells a header from a value, so it is only sought near the top.
_LIST_TITLE_ROWS = 6


@dataclass(frozen=True)
class Heading:
    """A row that could be the header. Of several, the greatest `merit` wins."""

    row: Row
    merit: tuple[int, ...]


def extent(row: Row) -> int:
    """The number of cells up to the last that holds something; 0 for a blank row."""
    count = len(row.cells)
    while count and not row.cells[count - 1].strip():
        count -= 1
    return count


def find_heading(rows: Sequence[Row], columns: Sequence[Column], *, tabular: bool) -> Heading | None:
    """The row that best names `columns`, if one names all that are required.

    `tabular` says that the file's type promises a table, where others may well be lists.
    """
    filled = [row for row in rows[:SAMPLE_ROWS] if extent(row)]
    wanted = [(column, accepted_keys(column)) for column in columns]
    headings = []
    for index, row in enumerate(filled):
        keys = {header_key(cell) for cell in row.cells}
        found = [column for column, accepted in wanted if accepted & keys]
        if not found or any(column.required and column not in found for column in columns):
            continue
        by_name = sum(header_key(own_name(column)) in keys for column in found)
        above, below = filled[:index], filled[index + 1 :]
        set_apart = bool(above) and row.line > above[-1].line + 1
        heads_columns = extent(row) > 1 and 2 * sum(len(other.cells) > 1 for other in below) > len(below)
        # One match may be a value that happens to read "reaction", and the rows above it would be lost as titles.
        if len(found) > 1 or found[0].chosen is not None:
            credible = True
        elif not above:
            credible = bool(by_name) or tabular or extent(row) == 1 or heads_columns or not below
        elif extent(row) == 1:
            narrow = all(extent(other) == 1 for other in above)
            credible = tabular and narrow and index <= _LIST_TITLE_ROWS and (set_apart or bool(by_name))
        else:
            credible = heads_columns and all(extent(other) < extent(row) for other in above)
            credible = credible or (heads_columns and set_apart and index <= _LIST_TITLE_ROWS)
        if credible:
            headings.append(Heading(row, (len(found), by_name, heads_columns, -row.line, extent(row))))
    return max(headings, key=lambda heading: heading.merit, default=None)


def likely_header(rows: Sequence[Row]) -> Row:
    """Where no header is recognised, the row to quote as one: the first that is as wide as most."""
    filled = [row for row in rows[:SAMPLE_ROWS] if extent(row)]
    usual = sorted(map(extent, filled))[len(filled) // 2]
    return next((row for row in filled if extent(row) >= max(usual, 2)), filled[0])


def list_column(columns: Sequence[Column]) -> Column | None:
    """The column that a list without a header would be, if a list can satisfy the caller."""
    required = [column for column in columns if column.required]
    return required[0] if len(required) == 1 and all(column.chosen is None for column in columns) else None


def no_header_error(name: str, rows: Sequence[Row], columns: Sequence[Column], advice: str = "") -> RetrieverError:
    header = likely_header(rows)
    keys = {header_key(cell) for cell in header.cells}
    needed = [column for column in columns if column.required or column.chosen is not None] or columns
    absent = next((column for column in needed if not accepted_keys(column) & keys), None)
    if absent is None:
        return RetrieverError(f"{name}, line {header.line}: this looks like the header. Delete the rows above it.")
    return missing_error(name, header.cells, absent, advice)


def headed_table(source: Source, rows: Sequence[Row], header_line: int, columns: Sequence[Column]) -> Table:
    """The table whose header is the row at `header_line`."""
    index = next(index for index, row in enumerate(rows) if row.line >= header_line)
    header, body = rows[index], rows[index + 1 :]
    positions = locate(source.name, header.cells, columns)
    report(source.name, "skipped %s above the header", [row.line for row in rows[:index]])
    width = max(extent(header), *(position + 1 for position in positions.values()), 1)
    for row in body:
        if len(row.cells) > width and (used := extent(row)) > width:
            if used > len(header.cells):
                raise RetrieverError(
                    f"{source.name}, line {row.line}: the row has {used} cells but the header has {len(header.cells)}. "
                    "Put double quotes around a cell that contains the delimiter, or give every column a header."
                )
            width = used
    return Table(source.name, header.cells[:width], _shape(source.name, body, width), positions, source.digest)


def list_table(source: Source, rows: Sequence[Row], column: Column) -> Table:
    """The table in which every row is a value of `column`."""
    start = next(index for index, row in enumerate(rows) if extent(row))
    report(source.name, "skipped %s left blank at the top", [row.line for row in rows[:start]])
    names = accepted_keys(column)
    suspects = [row.line for row in rows[1 : _LIST_TITLE_ROWS + 1] if extent(row) and header_key(row.cells[0]) in names]
    report(source.name, "read as a value %s that may be a header. If so, delete the rows above it", suspects[:1])
    return Table(source.name, (column.role,), _shape(source.name, rows[start:], 1), {column.role: 0}, source.digest)


def _shape(name: str, body: Sequence[Row], width: int) -> list[Row]:
    end = len(body)
    # In one column, a last line of just "" is an empty text that was written on purpose.
    while end and not extent(body[end - 1]) and not (width == 1 and body[end - 1].cells == ("",)):
        end -= 1
    rows, blank = [], []
    for row in body[:end]:
        if width > 1 and not any(map(str.strip, row.cells)):
            blank.append(row.line)
        else:
            rows.append(row if len(row.cells) == width else Row(row.line, (row.cells + ("",) * width)[:width]))
    report(name, "skipped %s left blank", blank)
    return rows


def report(name: str, message: str, lines: Sequence[int]) -> None:
    """Log `message` with its %s filled by a count of rows and their lines. Cells may be patients' words: never those."""
    if lines:
        shown = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
        rows = f"1 row (line {shown})" if len(lines) == 1 else f"{len(lines)} rows (lines {shown})"
        logger.warning("%s: %s.", name, message % rows)
