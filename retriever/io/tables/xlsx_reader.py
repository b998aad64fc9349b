"""Read a table from an .xlsx workbook. Imported only when one turns up, as openpyxl is slow to load."""

import datetime
import json
import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import EmptyCell
from openpyxl.utils import get_column_letter

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.rereadable import LineTally, Rereadable
from retriever.io.spool import Spool, seekable
from retriever.io.streams import row_size_error
from retriever.io.tables import layout
from retriever.io.tables.headers import quote_names
from retriever.io.tables.layout import filled_width
from retriever.io.tables.model import Column, Row, Stream
from retriever.runtime import limits

logger = logging.getLogger(__name__)

# openpyxl has no exception of its own for a damaged file. XML parsers raise kinds of SyntaxError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, SyntaxError)


@dataclass
class _Sheet:
    """A sheet's rows, copied to a spool, since parsing the workbook again would take ten times as long."""

    rows: Spool = field(default_factory=Spool)
    margin: int = 2**31  # The number of empty columns on the left.
    width: int = 0
    unsaved: LineTally = field(default_factory=LineTally)

    def add(self, row: Row, formulas: list[int]) -> None:
        self.rows.write(json.dumps([row.line, row.cells, formulas]).encode() + b"\n")
        self.margin = min(self.margin, next((at for at, cell in enumerate(row.cells) if cell.strip()), self.margin))
        self.width = max(self.width, filled_width(row))
        if formulas:
            self.unsaved.add(row.line)

    def __iter__(self) -> Iterator[Row]:
        return (Row(line, tuple(cells)).resized(self.width) for line, cells, _ in map(json.loads, self.rows.open()))

    def formulas(self) -> Iterator[tuple[int, int]]:
        """Yield the line and the position of each formula with no saved result."""
        return ((line, at) for line, _, places in map(json.loads, self.rows.open()) for at in places)


def read_workbook(member: Member, columns: Sequence[Column], title: str | None, headed: bool | None) -> Stream:
    """Read the sheet named or numbered `title`, or else the only sheet that has `columns`."""
    name, sheet = member.name, _Sheet()
    with seekable(member) as first, seekable(member) as second, warnings.catch_warnings():
        # They are about styles and extensions that would be lost on saving, and nothing is saved.
        warnings.simplefilter("ignore", UserWarning)
        try:
            with closing(openpyxl.load_workbook(first, read_only=True, data_only=True)) as book:
                chosen = _choose_sheet(name, book.worksheets, columns, title)
                for row, formulas in _with_formulas(_read_rows(chosen), second, chosen.title):
                    if sum(map(len, row.cells)) > limits.MAX_ROW_CHARACTERS:
                        raise row_size_error(name, row.line)
                    sheet.add(row, formulas)
        except _DAMAGE as error:
            raise RetrieverError(
                f"{name} is a damaged workbook or another kind of zip archive. "
                "Unpack it, or save the table as .xlsx or CSV."
            ) from error
    if not sheet.width:
        raise RetrieverError(f"{name}: the sheet {chosen.title!r} is empty. Choose another with --sheet.")

    rows, margin = Rereadable.of(name, sheet), sheet.margin
    if layout.numbers_fit(list(islice(filter(filled_width, rows), 1)), columns):
        table, margin = layout.numbered_table(rows, columns, headed), 0
    else:
        # A blank row has no cells, like a blank line: sheets often end in rows that are merely formatted.
        rows = rows.through(lambda each: (Row(row.line, row.cells[margin:] if any(row.cells) else ()) for row in each))
        table = layout.table_or_list(rows, columns, tabular=True, width=sheet.width - margin)
    if sheet.unsaved.count and (top := next(table.rows.preview(), None)):
        for line, position in sheet.formulas():
            if line >= top.line and position - margin in table.positions.values():
                raise RetrieverError(
                    f"{name}, cell {get_column_letter(position + 1)}{line}: the formula has no saved result. "
                    "Open the workbook in a spreadsheet program and save it, or store the cell as text."
                )
    table.rows.report("read as text the formulas with no saved result in %s", sheet.unsaved)
    return table


def _choose_sheet(name: str, sheets: Sequence[Any], columns: Sequence[Column], title: str | None) -> Any:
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
    candidates = [sheet for sheet in candidates if sheet.sheet_state == "visible"] or candidates
    if len(candidates) > 1:
        cause = "several sheets have" if fitting else "none of its sheets has"
        titles = quote_names(sheet.title for sheet in candidates)
        raise RetrieverError(f"{name}: {cause} the expected headers. Give --sheet one of {titles}.")
    if len(filled) > 1:
        logger.warning("%s: read only the sheet %r. Choose another with --sheet.", name, candidates[0].title)
    return candidates[0]


def _sample(sheet: Any) -> list[Row]:
    rows = [row for row, _ in islice(_read_rows(sheet), layout.SAMPLE_ROWS)]
    width = max(map(filled_width, rows), default=0)
    return [row.resized(width) for row in rows]


def _read_rows(sheet: Any) -> Iterator[tuple[Row, list[int]]]:
    """Yield each row with the positions of its cells that have no value: formatted blanks or unsaved formulas."""
    # Some programs record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    for line, cells in enumerate(sheet.iter_rows(), 1):
        # "str" marks a formula whose saved result is the empty text.
        stored = ((at, cell) for at, cell in enumerate(cells) if not isinstance(cell, EmptyCell))
        valueless = [at for at, cell in stored if cell.value is None and cell.data_type != "str"]
        yield Row(line, tuple(map(_cell_text, cells))), valueless


def _with_formulas(
    rows: Iterator[tuple[Row, list[int]]], file: IO[bytes], title: str
) -> Iterator[tuple[Row, list[int]]]:
    """Fill in the unsaved formulas. openpyxl gives either results or formulas, so they take a second reading."""
    with ExitStack() as stack:
        second: Iterator[tuple[int, Any]] | None = None
        for row, valueless in rows:
            if not valueless:
                yield row, []
                continue
            if second is None:
                sheet: Any = stack.enter_context(closing(openpyxl.load_workbook(file, read_only=True)))[title]
                sheet.reset_dimensions()
                second = enumerate(sheet.iter_rows(), 1)
            cells = next(cells for line, cells in second if line == row.line)
            values = {at: cells[at].value for at in valueless if cells[at].data_type == "f"}
            formulas = {at: str(getattr(value, "text", value)) for at, value in values.items()}
            yield Row(row.line, tuple(formulas.get(at, cell) for at, cell in enumerate(row.cells))), list(formulas)


def _cell_text(cell: Any) -> str:
    """Spell a cell as text. Dates are ISO 8601, and codes keep the zeros that their format shows."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        # XML cannot hold control characters, so workbooks spell them _x000D_, and openpyxl leaves that in.
        # _x005F_ guards a text that looks like such a spelling. openpyxl undoes it only in shared strings.
        text = re.sub(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", lambda match: chr(int(match[1], 16)), value)
        return re.sub(r"\r\n?", "\n", text)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_text(value, cell.number_format or "")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def _number_text(value: float, number_format: str) -> str:
    # A code that Excel took for a number keeps its zeros only in its format: 000, "HP:"0000000 or 000.00.
    padded = re.fullmatch(r'(?:"([^"]*)")?(0+(?:\.(0+))?)', number_format)
    if padded and value >= 0 and round(value, places := len(padded[3] or "")) == value:
        return (padded[1] or "") + (f"{value:.{places}f}" if places else str(int(value))).zfill(len(padded[2]))
    # Spreadsheets show 15 digits; the rest is binary noise.
    return str(int(value)) if value % 1 == 0 else f"{value:.15g}"
