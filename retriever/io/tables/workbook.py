"""Read a table from a workbook of any format: choose the sheet, and find the table on it."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from retriever.errors import RetrieverError
from retriever.io.rereadable import LineTally, Rereadable
from retriever.io.spool import Spool
from retriever.io.streams import row_size_error
from retriever.io.tables import layout
from retriever.io.tables.headers import quote_names
from retriever.io.tables.layout import filled_width
from retriever.io.tables.model import Column, Row, Stream, TableOptions
from retriever.runtime import limits

logger = logging.getLogger(__name__)


class SheetRow(NamedTuple):
    """A sheet's row. `formulas` are the positions of those with no saved result, and error cells are empty."""

    row: Row
    formulas: Sequence[int] = ()
    has_errors: bool = False


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sheet whose rows can be read more than once. `preview` is a quicker way to its first rows, if there is one."""

    title: str
    visible: bool
    rows: Callable[[], Iterator[SheetRow]]
    preview: Callable[[], Iterator[SheetRow]] | None = None


@dataclass
class _SheetCopy:
    """A sheet's rows, copied to a spool, since parsing the workbook again would take ten times as long."""

    rows: Spool = field(default_factory=Spool)
    margin: int = 2**31  # The number of empty columns on the left.
    width: int = 0
    unsaved: LineTally = field(default_factory=LineTally)
    errors: LineTally = field(default_factory=LineTally)

    def add(self, row: Row, formulas: Sequence[int], has_errors: bool) -> None:
        self.rows.write(json.dumps([row.line, row.cells, formulas]).encode() + b"\n")
        self.margin = min(self.margin, next((at for at, cell in enumerate(row.cells) if cell.strip()), self.margin))
        self.width = max(self.width, filled_width(row))
        if formulas:
            self.unsaved.add(row.line)
        if has_errors:
            self.errors.add(row.line)

    def __iter__(self) -> Iterator[Row]:
        return (Row(line, tuple(cells)).resized(self.width) for line, cells, _ in map(json.loads, self.rows.open()))

    def formulas(self) -> Iterator[tuple[int, int]]:
        """Yield the line and the position of each formula with no saved result."""
        return ((line, at) for line, _, places in map(json.loads, self.rows.open()) for at in places)


def read_workbook(name: str, sheets: Sequence[Sheet], columns: Sequence[Column], options: TableOptions) -> Stream:
    """Read the sheet that the options name or number, or else the only sheet that has `columns`."""
    if not sheets:
        raise RetrieverError(f"{name} has no sheet of cells. Save the table as .xlsx or CSV.")
    chosen, sheet = _choose_sheet(name, sheets, columns, options.sheet), _SheetCopy()
    for row, formulas, has_errors in chosen.rows():
        if sum(map(len, row.cells)) > limits.MAX_ROW_CHARACTERS:
            raise row_size_error(name, row.line)
        sheet.add(row, formulas, has_errors)
    if not sheet.width:
        raise RetrieverError(f"{name}: the sheet {chosen.title!r} is empty. Choose another with --sheet.")

    rows, margin = Rereadable.of(name, sheet), sheet.margin
    if layout.numbers_fit(list(islice(filter(filled_width, rows), 1)), columns):
        table, margin = layout.numbered_table(rows, columns, options.header), 0
    else:
        # A blank row has no cells, like a blank line: sheets often end in rows that are merely formatted.
        rows = rows.through(lambda each: (Row(row.line, row.cells[margin:] if any(row.cells) else ()) for row in each))
        table = layout.table_or_list(rows, columns, tabular=True, width=sheet.width - margin)
    if sheet.unsaved.count and (top := next(table.rows.preview(), None)):
        for line, position in sheet.formulas():
            if line >= top.line and position - margin in table.positions.values():
                from openpyxl.utils import get_column_letter

                raise RetrieverError(
                    f"{name}, cell {get_column_letter(position + 1)}{line}: the formula has no saved result. "
                    "Open the workbook in a spreadsheet program and save it, or store the cell as text."
                )
    table.rows.report("read as text the formulas with no saved result in %s", sheet.unsaved)
    table.rows.report("read as empty the error cells, such as #N/A, in %s", sheet.errors)
    return table


def _choose_sheet(name: str, sheets: Sequence[Sheet], columns: Sequence[Column], title: str | None) -> Sheet:
    if title is not None:
        named = [sheet for sheet in sheets if sheet.title.strip().casefold() == title.strip().casefold()]
        if not named and title.isdecimal() and 1 <= int(title) <= len(sheets):
            return sheets[int(title) - 1]
        if not named:
            titles = quote_names(sheet.title for sheet in sheets)
            raise RetrieverError(
                f"{name} has no sheet {title!r}. "
                f"Give --sheet one of {titles}, or give each file its own: FILE.xlsx#SHEET."
            )
        return named[0]
    samples = {sheet: _sample(sheet) for sheet in sheets}
    filled = [sheet for sheet in sheets if any(map(filled_width, samples[sheet]))]
    fitting = [sheet for sheet in filled if layout.find_header(samples[sheet], columns, tabular=True)]
    candidates = fitting or filled or list(sheets[:1])
    candidates = [sheet for sheet in candidates if sheet.visible] or candidates
    if len(candidates) > 1:
        cause = "several sheets have" if fitting else "none of its sheets has"
        titles = quote_names(sheet.title for sheet in candidates)
        raise RetrieverError(f"{name}: {cause} the expected headers. Give --sheet one of {titles}.")
    if len(filled) > 1:
        logger.warning("%s: read only the sheet %r. Choose another with --sheet.", name, candidates[0].title)
    return candidates[0]


def _sample(sheet: Sheet) -> list[Row]:
    rows = [each.row for each in islice((sheet.preview or sheet.rows)(), layout.SAMPLE_ROWS)]
    width = max(map(filled_width, rows), default=0)
    return [row.resized(width) for row in rows]
