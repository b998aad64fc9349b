"""Read a table from an .xlsx workbook. Imported only when one turns up, as openpyxl is slow to load."""

import datetime
import io
import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EmptyCell
from openpyxl.utils import get_column_letter

from retriever.errors import RetrieverError
from retriever.tables import layout
from retriever.tables.headers import listed
from retriever.tables.layout import extent
from retriever.tables.model import Column, Row, Table
from retriever.tables.numbered import fits, numbered_table
from retriever.tables.source import Source

logger = logging.getLogger(__name__)

# openpyxl has no exception of its own for a damaged file. XML parsers raise kinds of SyntaxError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, SyntaxError)

_Place = tuple[int, int]


def read_workbook(source: Source, columns: Sequence[Column], sheet: str | None, headed: bool | None) -> Table:
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions that would be lost on saving, and nothing is saved.
            warnings.simplefilter("ignore", UserWarning)
            with closing(openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)) as book:
                chosen = _choose_sheet(source.name, book.worksheets, columns, sheet)
                rows, valueless = _read_rows(chosen)
            formulas = _find_formulas(source, chosen.title, valueless)
    except _DAMAGE as error:
        raise RetrieverError(
            f"{source.name} is a damaged workbook or another kind of zip archive. "
            "Unpack it, or save the table as .xlsx or CSV."
        ) from error
    if not any(map(extent, rows)):
        raise RetrieverError(f"{source.name}: the sheet {chosen.title!r} is empty. Choose another with --sheet.")

    for (line, position), formula in formulas.items():
        cells = rows[line - 1].cells
        rows[line - 1] = Row(line, (*cells[:position], formula, *cells[position + 1 :]))
    table, margin = _tabulate(source, rows, columns, headed)
    kept = {row.line for row in table.rows}
    for line, position in formulas:
        if line in kept and position - margin in table.positions.values():
            raise RetrieverError(
                f"{source.name}, cell {get_column_letter(position + 1)}{line}: the formula has no saved result. "
                "Open the workbook in a spreadsheet program and save it, or store the cell as text."
            )
    layout.report(source.name, "read as text the formulas with no saved result in %s", sorted(dict(formulas.keys())))
    return table


def _choose_sheet(name: str, sheets: Sequence[Any], columns: Sequence[Column], title: str | None) -> Any:
    if title is not None:
        named = [sheet for sheet in sheets if sheet.title.strip().casefold() == title.strip().casefold()]
        if not named and title.isdecimal() and 1 <= int(title) <= len(sheets):
            return sheets[int(title) - 1]
        if not named:
            titles = listed(sheet.title for sheet in sheets)
            raise RetrieverError(
                f"{name} has no sheet {title!r}. "
                f"Give --sheet one of {titles}, or give each file its own: FILE.xlsx#SHEET."
            )
        return named[0]
    samples = {sheet: _read_rows(sheet, layout.SAMPLE_ROWS)[0] for sheet in sheets}
    filled = [sheet for sheet in sheets if any(map(extent, samples[sheet]))]
    fitting = [sheet for sheet in filled if layout.find_heading(samples[sheet], columns, tabular=True)]
    candidates = fitting or filled or list(sheets[:1])
    candidates = [sheet for sheet in candidates if sheet.sheet_state == "visible"] or candidates
    if len(candidates) > 1:
        cause = "several sheets have" if fitting else "none of its sheets has"
        titles = listed(sheet.title for sheet in candidates)
        raise RetrieverError(f"{name}: {cause} the expected headers. Give --sheet one of {titles}.")
    if len(filled) > 1:
        logger.warning("%s: read only the sheet %r. Choose another with --sheet.", name, candidates[0].title)
    return candidates[0]


def _read_rows(sheet: Any, limit: int | None = None) -> tuple[list[Row], set[_Place]]:
    """The rows, and the places of cells that are stored without a value: formatted blanks or unsaved formulas."""
    # Some programs record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    rows, valueless = [], set()
    for line, cells in enumerate(islice(sheet.iter_rows(), limit), 1):
        texts = []
        for position, cell in enumerate(cells):
            # "str" marks a formula whose saved result is the empty text.
            if cell.value is None and not isinstance(cell, EmptyCell) and cell.data_type != "str":
                valueless.add((line, position))
            texts.append(_cell_text(cell))
        rows.append(Row(line, tuple(texts)))
    width = max(map(extent, rows), default=0)
    return [Row(row.line, (row.cells + ("",) * width)[:width]) for row in rows], valueless


def _find_formulas(source: Source, title: str, places: set[_Place]) -> dict[_Place, str]:
    """The formulas at `places`. openpyxl gives either results or formulas, so this takes a second reading."""
    if not places:
        return {}
    with closing(openpyxl.load_workbook(io.BytesIO(source.data), read_only=True)) as book:
        sheet: Any = book[title]
        sheet.reset_dimensions()
        return {
            (line, position): str(getattr(cell.value, "text", cell.value))
            for line, cells in enumerate(sheet.iter_rows(), 1)
            for position, cell in enumerate(cells)
            if cell.data_type == "f" and (line, position) in places
        }


def _tabulate(source: Source, rows: list[Row], columns: Sequence[Column], headed: bool | None) -> tuple[Table, int]:
    """The table, and the number of empty columns to its left."""
    width = max(len(row.cells) for row in rows)
    rows = [Row(row.line, row.cells + ("",) * (width - len(row.cells))) for row in rows]
    if fits(rows, columns):
        return numbered_table(source, rows, columns, headed), 0
    margin = next(i for i in range(width) if any(row.cells[i].strip() for row in rows))
    # A blank row has no cells, like a blank line: sheets often end in rows that are merely formatted.
    rows = [replace(row, cells=row.cells[margin:] if any(row.cells) else ()) for row in rows]
    if heading := layout.find_heading(rows, columns, tabular=True):
        return layout.headed_table(source, rows, heading.row.line, columns), margin
    column = layout.list_column(columns)
    if column is None or width - margin > 1:
        raise layout.no_header_error(source.name, rows, columns)
    logger.warning("%s has no known header, so every row, the first too, is read as a %s.", source.name, column.role)
    return layout.list_table(source, rows, column), margin


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        # XML cannot hold control characters, so workbooks spell them _x000D_, and openpyxl leaves that in.
        text = re.sub(r"_x(00[01][0-9A-F]|FFF[EF])_", lambda match: chr(int(match[1], 16)), value)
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
