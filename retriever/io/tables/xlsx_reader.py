"""Read a table from an .xlsx workbook. Imported only when one turns up, as openpyxl is slow to load."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import EmptyCell

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.spool import seekable
from retriever.io.tables.model import Column, Row, Stream, TableOptions
from retriever.io.tables.sheet_cells import cell_text
from retriever.io.tables.workbook import Sheet, SheetRow, read_workbook

# openpyxl has no exception of its own for a damaged file. XML parsers raise kinds of SyntaxError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, SyntaxError)


def read_xlsx(member: Member, columns: Sequence[Column], options: TableOptions) -> Stream:
    """Read the table on one of the workbook's sheets."""
    with seekable(member) as first, seekable(member) as second, warnings.catch_warnings():
        # They are about styles and extensions that would be lost on saving, and nothing is saved.
        warnings.simplefilter("ignore", UserWarning)
        try:
            with closing(openpyxl.load_workbook(first, read_only=True, data_only=True)) as book:
                return read_workbook(member.name, [_sheet(each, second) for each in book.worksheets], columns, options)
        except _DAMAGE as error:
            raise RetrieverError(
                f"{member.name} is a damaged workbook or another kind of zip archive. "
                "Unpack it, or save the table as .xlsx or CSV."
            ) from error


def _sheet(sheet: Any, file: IO[bytes]) -> Sheet:
    def rows() -> Iterator[SheetRow]:
        return _with_formulas(_read_rows(sheet), file, sheet.title)

    return Sheet(sheet.title, sheet.sheet_state == "visible", rows, lambda: _read_rows(sheet))


def _read_rows(sheet: Any) -> Iterator[SheetRow]:
    """Yield each row with the positions of its cells that have no value: formatted blanks or unsaved formulas."""
    # Some programs record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    for line, cells in enumerate(sheet.iter_rows(), 1):
        # "str" marks a formula whose saved result is the empty text.
        stored = ((at, cell) for at, cell in enumerate(cells) if not isinstance(cell, EmptyCell))
        valueless = [at for at, cell in stored if cell.value is None and cell.data_type != "str"]
        yield SheetRow(Row(line, tuple(map(_cell_text, cells))), valueless, any(c.data_type == "e" for c in cells))


def _with_formulas(rows: Iterator[SheetRow], file: IO[bytes], title: str) -> Iterator[SheetRow]:
    """Fill in the unsaved formulas. openpyxl gives either results or formulas, so they take a second reading."""
    with ExitStack() as stack:
        second: Iterator[tuple[int, Any]] | None = None
        for row, valueless, has_errors in rows:
            if not valueless:
                yield SheetRow(row, (), has_errors)
                continue
            if second is None:
                sheet: Any = stack.enter_context(closing(openpyxl.load_workbook(file, read_only=True)))[title]
                sheet.reset_dimensions()
                second = enumerate(sheet.iter_rows(), 1)
            cells = next(cells for line, cells in second if line == row.line)
            values = {at: cells[at].value for at in valueless if cells[at].data_type == "f"}
            formulas = {at: str(getattr(value, "text", value)) for at, value in values.items()}
            filled = Row(row.line, tuple(formulas.get(at, cell) for at, cell in enumerate(row.cells)))
            yield SheetRow(filled, list(formulas), has_errors)


def _cell_text(cell: Any) -> str:
    if (value := cell.value) is None or cell.data_type == "e":
        return ""
    if isinstance(value, str):
        # XML cannot hold control characters, so workbooks spell them _x000D_, and openpyxl leaves that in.
        # _x005F_ guards a text that looks like such a spelling. openpyxl undoes it only in shared strings.
        return cell_text(re.sub(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", lambda match: chr(int(match[1], 16)), value))
    return cell_text(value, cell.number_format or "")
