"""Read delimited text or plain lines, and tell which a file is."""

import logging
import re
from collections.abc import Sequence

from retriever.errors import RetrieverError
from retriever.tables import layout
from retriever.tables.layout import extent, is_spaced
from retriever.tables.model import Column, Row, Table
from retriever.tables.numbered import fits, numbered_table
from retriever.tables.source import Source
from retriever.tables.splitting import UNSPLIT, sample, split, split_literally

logger = logging.getLogger(__name__)

_DELIMITERS = ("\t", ",", ";", "|")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "none": UNSPLIT}


def read_delimited(
    source: Source, content: str, columns: Sequence[Column], delimiter: str | None, headed: bool | None
) -> Table:
    lines = content.removesuffix("\n").split("\n")
    stated = None if delimiter is None else _parse_delimiter(delimiter)
    if stated == UNSPLIT:
        return _read_lines(source, split_literally(lines, UNSPLIT), columns)
    if len(lines) > 2 and re.fullmatch(r"```\w*", lines[0]) and lines[-1] == "```":
        # Pasted from Markdown. Here and below a line is blanked, not removed, so that line numbers stay true.
        lines = ["", *lines[1:-1]]
    hint = re.fullmatch(r'"?sep=([^"])"?[,;\t ]*', lines[0], re.IGNORECASE)
    if hint:
        lines[0], stated = "", stated or hint[1]
    tabular = stated is not None or source.suffix in _TABLE_SUFFIXES
    samples = {each: sample(lines, each)[bool(hint) :] for each in ((stated,) if stated else _DELIMITERS)}
    if not all(any(map(extent, rows)) for rows in samples.values()):
        raise RetrieverError(f"{source.name} has only empty cells in its first rows. Put the header at the top.")

    if numbered := [each for each, rows in samples.items() if fits(rows, columns)]:
        # The delimiter that gives the rows one width, since the others are punctuation.
        chosen = min(numbered, key=lambda each: len({len(row.cells) for row in samples[each] if extent(row)}))
        start = next(row.line for row in samples[chosen] if extent(row))
        return numbered_table(source, split(source.name, lines, chosen, start), columns, headed)
    headings = {each: layout.find_heading(rows, columns, tabular=tabular) for each, rows in samples.items()}
    found = [(heading, each) for each, heading in headings.items() if heading]
    if not found:
        return _read_headless(source, lines, samples, columns, tabular=tabular)
    heading, best = max(found, key=lambda pair: (pair[0].merit, len(pair[0].row.cells)))
    header = heading.row
    if len(header.cells) == 1:
        _refuse_columns_below(source, header, samples)
    titles = [row for row in samples[best] if row.line < header.line]
    spaced = best != "\t" and is_spaced(header) and not header.cells[0].startswith(" ")
    rows = split(source.name, lines, best if len(header.cells) > 1 else UNSPLIT, header.line, spaced=spaced)
    return layout.headed_table(source, titles + rows, header.line, columns)


def _parse_delimiter(given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise RetrieverError(f"--delimiter must be one character other than a quote, 'tab' or 'none', not {given!r}.")
    return delimiter


def _refuse_columns_below(source: Source, header: Row, samples: dict[str, list[Row]]) -> None:
    """A lone known name above a table is a title, and the table's rows must not pass for texts."""
    for delimiter, rows in samples.items():
        below = [row for row in rows if row.line > header.line and extent(row)]
        if below and _has_columns(below, delimiter, tabular=False):
            first = layout.likely_header(below)
            raise RetrieverError(
                f"{source.name}, line {first.line}: the row has {len(first.cells)} cells but the header on line "
                f"{header.line} has 1. Give every column a header, or --delimiter none if each line is one value."
            )


def _read_lines(source: Source, rows: list[Row], columns: Sequence[Column]) -> Table:
    if heading := layout.find_heading(rows, columns, tabular=False):
        return layout.headed_table(source, rows, heading.row.line, columns)
    if column := layout.list_column(columns):
        return layout.list_table(source, rows, column)
    raise layout.no_header_error(source.name, rows, columns)


def _read_headless(
    source: Source, lines: list[str], samples: dict[str, list[Row]], columns: Sequence[Column], *, tabular: bool
) -> Table:
    column = layout.list_column(columns)
    tables = [rows for each, rows in samples.items() if _has_columns(rows, each, tabular=tabular)]
    if tables or column is None:
        widest = max(tables or samples.values(), key=lambda rows: extent(layout.likely_header(rows)))
        advice = f" If each whole line is one {column.role}, give --delimiter none." if column else ""
        raise layout.no_header_error(source.name, widest, columns, advice)
    start = next(iter(samples.values()))[0].line
    if not tabular:
        return layout.list_table(source, split_literally(lines, UNSPLIT), column)
    logger.warning("%s has no known header, so every row, the first too, is read as a %s.", source.name, column.role)
    # A spreadsheet pads its one column with delimiters if cells beside it were ever used.
    padding = (each for each, rows in samples.items() if all(len(row.cells) > 1 >= extent(row) for row in rows))
    delimiter = next(padding, UNSPLIT)
    rows = split(source.name, lines, delimiter, start)
    if any(extent(row) > 1 for row in rows):
        rows = split(source.name, lines, UNSPLIT, start)
    return layout.list_table(source, rows, column)


def _has_columns(rows: list[Row], delimiter: str, *, tabular: bool) -> bool:
    """Whether `delimiter` divides these rows into columns, or is only punctuation in a list."""
    filled = [row for row in rows if extent(row)]
    first = layout.likely_header(filled)
    if extent(first) < 2:
        return False
    if delimiter != "\t" and is_spaced(first):
        return all(len(row.cells) == len(first.cells) for row in filled) and (tabular or _looks_like_data(filled))
    rest = filled[filled.index(first) :]
    divided = sum(len(row.cells) > 1 for row in rest)
    if len(rest) == 1:
        return len(filled) == 1 and (tabular or delimiter == "\t")
    return 2 * divided > len(rest)


def _looks_like_data(rows: list[Row]) -> bool:
    """Whether rows with equally many spaced commas are too regular for prose: many cells, or a column of numbers."""
    columns = list(zip(*(row.cells for row in rows[1:]), strict=True))
    return len(rows) > 2 and (len(columns) > 2 or any(all(cell.strip().isdecimal() for cell in c) for c in columns))
