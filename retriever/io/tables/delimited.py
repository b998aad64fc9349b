"""Read delimited text or plain lines, and tell which a file is."""

import logging
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from retriever.errors import RetrieverError
from retriever.io.tables import layout
from retriever.io.tables.layout import extent, is_spaced
from retriever.io.tables.model import Column, Row, Stream, TableOptions
from retriever.io.tables.numbered import fits, numbered_table
from retriever.io.tables.passes import Passes
from retriever.io.tables.splitting import UNSPLIT, first_lines, sample, split, split_literally
from retriever.runtime import limits

logger = logging.getLogger(__name__)

_DELIMITERS = ("\t", ",", ";", "|")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "none": UNSPLIT}


@dataclass(frozen=True)
class _Form:
    """How a file is laid out, going by its first lines. Its `kind` is numbered, headed or list."""

    kind: str
    delimiter: str
    start: int
    spaced: bool = False
    titles: Sequence[Row] = field(default=(), compare=False)


def read_delimited(lines: Passes[str], suffix: str, columns: Sequence[Column], options: TableOptions) -> Stream:
    stated = None if options.delimiter is None else _parse_delimiter(options.delimiter)
    if stated == UNSPLIT:
        return _read_lines(split_literally(lines, UNSPLIT), columns)
    top = next(lines.survey())
    if re.fullmatch(r"```\w*", top) and not lines.live:
        lines = _unfenced(lines)
    if hint := re.fullmatch(r'"?sep=([^"])"?[,;\t ]*', top, re.IGNORECASE):
        lines, stated = _blank_top(lines), stated or hint[1]
    name, tabular = lines.name, stated is not None or suffix in _TABLE_SUFFIXES

    def detect(head: list[str]) -> _Form:
        samples = {each: sample(head, each)[bool(hint) :] for each in ((stated,) if stated else _DELIMITERS)}
        return _detect(name, samples, columns, tabular=tabular)

    form = detect(head := first_lines(lines.survey()))
    if lines.live and len(head) < layout.SAMPLE_ROWS:
        lines = lines.through(lambda each: _confirmed(name, each, lambda more: detect(more) == form))
    if form.kind == "numbered":
        return numbered_table(split(lines, form.delimiter, form.start), columns, options.header)
    if form.kind == "headed":
        rows = split(lines, form.delimiter, form.start, spaced=form.spaced)
        return layout.headed_table(rows, form.start, columns, form.titles)
    column = layout.list_column(columns)
    assert column is not None
    if not tabular:
        return layout.list_table(split_literally(lines, UNSPLIT), column)
    logger.warning("%s has no known header, so every row, the first too, is read as a %s.", name, column.role)
    rows = split(lines, form.delimiter, form.start)
    if form.delimiter != UNSPLIT and (lines.live or any(extent(row) > 1 for row in rows.survey())):
        rows = split(lines, UNSPLIT, form.start)
    return layout.list_table(rows, column)


def _unfenced(lines: Passes[str]) -> Passes[str]:
    """Without the fences around a table that was pasted from Markdown."""
    ((count, last),) = deque(enumerate(lines.survey(), 1), maxlen=1)
    return _blank_top(lines).through(lambda each: islice(each, count - 1)) if count > 2 and last == "```" else lines


def _blank_top(lines: Passes[str]) -> Passes[str]:
    """The first line is blanked, not removed, so that line numbers stay true."""
    return lines.through(lambda each: chain([""], islice(each, 1, None)))


def _confirmed(name: str, lines: Iterator[str], agrees: Callable[[list[str]], bool]) -> Iterator[str]:
    """A slow pipe is judged by fewer lines than a file, so judge again when there are enough."""
    head, length = [], 0
    for line in islice(lines, layout.SAMPLE_ROWS):
        head.append(line)
        yield line
        if (length := length + len(line)) > limits.MAX_ROW_CHARACTERS:
            break
    if not agrees(head):
        raise RetrieverError(
            f"{name} is laid out otherwise than its first lines suggested, so the rows above were misread. "
            "Give --text-column, or --output, which waits for all of it."
        )
    yield from lines


def _detect(name: str, samples: dict[str, list[Row]], columns: Sequence[Column], *, tabular: bool) -> _Form:
    if not all(any(map(extent, rows)) for rows in samples.values()):
        raise RetrieverError(f"{name} has only empty cells in its first rows. Put the header at the top.")
    if numbered := [each for each, rows in samples.items() if fits(rows, columns)]:
        # The delimiter that gives the rows one width, since the others are punctuation.
        chosen = min(numbered, key=lambda each: len({len(row.cells) for row in samples[each] if extent(row)}))
        return _Form("numbered", chosen, next(row.line for row in samples[chosen] if extent(row)))
    headings = {each: layout.find_heading(rows, columns, tabular=tabular) for each, rows in samples.items()}
    found = [(heading, each) for each, heading in headings.items() if heading]
    if not found:
        return _headless(name, samples, columns, tabular=tabular)
    heading, best = max(found, key=lambda pair: (pair[0].merit, len(pair[0].row.cells)))
    header = heading.row
    if len(header.cells) == 1:
        _refuse_columns_below(name, header, samples)
    spaced = best != "\t" and is_spaced(header) and not header.cells[0].startswith(" ")
    return _Form("headed", best if len(header.cells) > 1 else UNSPLIT, header.line, spaced, samples[best])


def _parse_delimiter(given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise RetrieverError(f"--delimiter must be one character other than a quote, 'tab' or 'none', not {given!r}.")
    return delimiter


def _refuse_columns_below(name: str, header: Row, samples: dict[str, list[Row]]) -> None:
    """A lone known name above a table is a title, and the table's rows must not pass for texts."""
    for delimiter, rows in samples.items():
        below = [row for row in rows if row.line > header.line and extent(row)]
        if below and _has_columns(below, delimiter, tabular=False):
            first = layout.likely_header(below)
            raise RetrieverError(
                f"{name}, line {first.line}: the row has {len(first.cells)} cells but the header on line "
                f"{header.line} has 1. Give every column a header, or --delimiter none if each line is one value."
            )


def _read_lines(rows: Passes[Row], columns: Sequence[Column]) -> Stream:
    top = list(islice(rows.survey(), layout.SAMPLE_ROWS))
    if heading := layout.find_heading(top, columns, tabular=False):
        return layout.headed_table(rows, heading.row.line, columns, top)
    if column := layout.list_column(columns):
        return layout.list_table(rows, column)
    raise layout.no_header_error(rows.name, top, columns)


def _headless(name: str, samples: dict[str, list[Row]], columns: Sequence[Column], *, tabular: bool) -> _Form:
    column = layout.list_column(columns)
    tables = [rows for each, rows in samples.items() if _has_columns(rows, each, tabular=tabular)]
    if tables or column is None:
        widest = max(tables or samples.values(), key=lambda rows: extent(layout.likely_header(rows)))
        advice = f" If each whole line is one {column.role}, give --delimiter none." if column else ""
        raise layout.no_header_error(name, widest, columns, advice)
    # A spreadsheet pads its one column with delimiters if cells beside it were ever used.
    padding = (each for each, rows in samples.items() if all(len(row.cells) > 1 >= extent(row) for row in rows))
    return _Form("list", next(padding, UNSPLIT) if tabular else UNSPLIT, next(iter(samples.values()))[0].line)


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
