"""Read a table from an .xls workbook, the format of Excel up to 2003."""

import io
import struct
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import xlrd

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables.model import Column, Row, Stream, TableOptions
from retriever.io.tables.sheet_cells import cell_text
from retriever.io.tables.workbook import Sheet, SheetRow, read_workbook

# xlrd lets whatever a damaged file causes pass through.
_DAMAGE = (
    *(xlrd.XLRDError, xlrd.compdoc.CompDocError, xlrd.formula.FormulaError, struct.error),
    *(AssertionError, AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError),
)


def read_xls(member: Member, columns: Sequence[Column], options: TableOptions) -> Stream:
    """Read the table on one of the workbook's sheets."""
    try:
        # Left to itself, xlrd prints its remarks among the results.
        book = xlrd.open_workbook(
            file_contents=member.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
        sheets = [Sheet(sheet.name, not sheet.visibility, partial(_rows, book, sheet)) for sheet in book.sheets()]
        return read_workbook(member.name, sheets, columns, options)
    except _DAMAGE as error:
        raise RetrieverError(
            f"{member.name} is a workbook with a password, a damaged .xls workbook, or another Office document. "
            "Save the table as .xlsx or CSV, without a password."
        ) from error


def _rows(book: Any, sheet: Any) -> Iterator[SheetRow]:
    for line, cells in enumerate(sheet.get_rows(), 1):
        has_errors = any(cell.ctype == xlrd.XL_CELL_ERROR for cell in cells)
        yield SheetRow(Row(line, tuple(_cell_text(book, cell) for cell in cells)), (), has_errors)


def _cell_text(book: Any, cell: Any) -> str:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return ""
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return cell_text(bool(cell.value))
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_957_000:  # A larger number is past the year 9999.
        moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
        return cell_text(moment.time() if cell.value < 1 else moment)
    style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    return cell_text(cell.value, (style and style.format_str) or "")
