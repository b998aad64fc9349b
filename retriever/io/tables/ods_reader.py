"""Read a table from an OpenDocument spreadsheet (.ods), the format of LibreOffice."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial

import odfdo
from odfdo.security import SecurityError

from retriever.errors import RetrieverError
from retriever.io.archives import Member, check_expansion
from retriever.io.tables.cells import SPREADSHEET_ERRORS
from retriever.io.tables.model import Column, Row, Stream, TableOptions
from retriever.io.tables.sheet_cells import cell_text
from retriever.io.tables.workbook import Sheet, SheetRow, read_workbook

# lxml raises a kind of SyntaxError.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
    *(LookupError, ValueError, TypeError, OverflowError, SyntaxError),
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([\s,.'’]\d{3})+")
_MOST_ROWS, _MOST_COLUMNS = 2**20, 2**14  # The size of a sheet in LibreOffice and in Excel.


def read_ods(member: Member, columns: Sequence[Column], options: TableOptions) -> Stream:
    """Read the table on one of the document's sheets."""
    data = member.read()
    try:
        document = odfdo.Document(io.BytesIO(data))
        if not document.get_type().startswith("spreadsheet"):
            raise RetrieverError(f"{member.name} is an OpenDocument file, but no spreadsheet. Save the table as .ods.")
        sheets = [
            Sheet(table.name or "", document.get_table_displayed(at), partial(_rows, member.name, len(data), table))
            for at, table in enumerate(document.body.tables)
        ]
        return read_workbook(member.name, sheets, columns, options)
    except SecurityError as error:
        raise RetrieverError(
            f"{member.name} expands to over 500 MB or over 200 times its size. Save the table as .xlsx or CSV."
        ) from error
    except _DAMAGE as error:
        raise RetrieverError(
            f"{member.name} is an OpenDocument file that is damaged or has a password. Save it again, without one."
        ) from error


def _rows(name: str, stored: int, table: odfdo.Table) -> Iterator[SheetRow]:
    """Yield the rows up to the last filled one. The format stores equal rows or cells once, with their number."""
    line, last, size = 0, 0, 0
    for element in table.get_elements("descendant::table:table-row"):
        count, has_errors = int(element.get_attribute_string("table:number-rows-repeated") or 1), False
        runs: list[tuple[str, int]] = []
        formulas: list[int] = []
        for cell in element.children:
            if isinstance(cell, odfdo.Cell):
                shown = "\n".join(map(_plain_text, paragraphs := cell.get_elements("text:p")))
                # Only LibreOffice marks errors. Other programs leave a formula that shows one.
                if cell.get_attribute_string("calcext:value-type") == "error" or (
                    cell.formula and shown in SPREADSHEET_ERRORS
                ):
                    text, has_errors = "", True
                elif cell.formula and not cell.type and not paragraphs:
                    formulas.append(sum(repeats for _, repeats in runs))
                    text = cell.formula.removeprefix("of:")
                else:
                    text = _cell_text(cell, shown)
                runs.append((text, cell.repeated or 1))
        while runs and not runs[-1][0]:
            runs.pop()
        if runs or has_errors:
            width = sum(repeats for _, repeats in runs)
            if line + count > _MOST_ROWS or width > _MOST_COLUMNS:
                raise RetrieverError(f"{name}: a sheet has over {_MOST_ROWS:,} rows or {_MOST_COLUMNS:,} columns.")
            size += count * (width + sum(len(text) * repeats for text, repeats in runs))
            check_expansion(name, size, stored, "save it as CSV")
            cells = tuple(text for text, repeats in runs for _ in range(repeats))
            yield from (SheetRow(Row(at + 1, ())) for at in range(last, line))
            yield from (SheetRow(Row(at + 1, cells), formulas, has_errors) for at in range(line, line + count))
            last = line + count
        line += count


def _plain_text(element: odfdo.Element) -> str:
    """Give a paragraph's text. odfdo's own writes a link, which LibreOffice makes of any typed IRI, as Markdown."""
    return element.text + "".join(
        (_plain_text(child) if child.tag in ("text:a", "text:span") else str(child)) + (child.tail or "")
        for child in element.children
    )


def _cell_text(cell: odfdo.Cell, shown: str) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return cell_text(cell.get_attribute_string("office:string-value") or shown)
    if isinstance(value, datetime.timedelta) and value.days == 0:
        return cell_text((datetime.datetime.min + value).time())
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return cell_text(value)
    # The file has the text that the cell shows, and that counts if a code's format would give it.
    number = float(value)
    number_format = "".join("0" if sign.isdecimal() else sign if sign == "." else f"\\{sign}" for sign in shown)
    as_codes = (cell_text(number, each) for each in (number_format, number_format.replace(".", "\\.")))
    is_code = cell.type == "float" and not _THOUSANDS.fullmatch(shown) and shown in as_codes
    return shown if is_code else cell_text(number)
