"""Write rows as an .xlsx workbook in which text stays text."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import xlsxwriter  # type: ignore[import-untyped]

from retriever.errors import RetrieverError
from retriever.io.archives import BLOCK
from retriever.io.tables.cells import FORMULA_STARTS, encode, flatten
from retriever.io.tables.model import Cell

MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767
_EXACT_BELOW = 10**15
_WIDEST_COLUMN = 60


def workbook_blocks(header: Sequence[str], rows: Iterable[Sequence[Cell]], scratch: Path | None) -> Iterator[bytes]:
    """Yield the workbook's bytes. With no `scratch` folder it is built in memory, to leave no patient's text behind."""
    if len(header) > _MOST_COLUMNS:
        raise _limit_error(f"a sheet holds at most {_MOST_COLUMNS:,} columns")
    settings = {"constant_memory": True, "tmpdir": str(scratch)} if scratch else {"in_memory": True}
    with TemporaryFile(dir=scratch) if scratch else BytesIO() as file:
        book = xlsxwriter.Workbook(file, {**settings, "use_zip64": True})
        # Not the time of writing, so that equal tables give equal files.
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        _fill(book, header, rows)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        file.seek(0)
        yield from iter(partial(file.read, BLOCK), b"")


def check_rows(count: int) -> None:
    """Refuse a table of `count` rows below its header, if a sheet cannot hold it."""
    if count >= MOST_ROWS:
        raise _limit_error(f"a sheet holds at most {MOST_ROWS:,} rows")


def _fill(book: Any, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    sheet = book.add_worksheet("results")
    bold = book.add_format({"bold": True})
    # Without this, editing the cell and pressing Enter would turn it into a formula after all.
    quoted = book.add_format({"quote_prefix": True})
    widths = [8] * len(header)
    for number, row in enumerate(chain([header], rows)):
        check_rows(number)
        for position, cell in enumerate(map(flatten, row)):
            if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < _EXACT_BELOW):
                sheet.write(number, position, cell)
            elif text := encode(str(cell)).decode():
                style = bold if number == 0 else quoted if text.startswith(FORMULA_STARTS) else None
                _write_text(sheet, number, position, text, style)
                widths[position] = max(widths[position], len(text))
    for position, width in enumerate(widths):
        sheet.set_column(position, position, min(width + 2, _WIDEST_COLUMN))
    sheet.freeze_panes(1, 0)


def _write_text(sheet: Any, number: int, position: int, text: str, style: Any) -> None:
    # Excel counts UTF-16 units, of which an emoji has two.
    if len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise _limit_error(f"row {number + 1}, column {position + 1} is over a cell's {_LONGEST_CELL:,} characters")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own rich-text markup and copy it into the XML unescaped.
        sheet.write_rich_string(number, position, text[0], text[1], text[2:])
    else:
        sheet.write_string(number, position, text, style)


def _limit_error(cause: str) -> RetrieverError:
    return RetrieverError(f"Cannot write xlsx: {cause}. Write csv, tsv, jsonl or parquet instead.")
