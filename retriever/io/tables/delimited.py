"""Read a text file as a table: find its delimiter and its header, or find that it is a plain list of lines."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import chain, islice, takewhile

from retriever.errors import RetrieverError
from retriever.io.rereadable import Rereadable
from retriever.io.tables import layout
from retriever.io.tables.layout import filled_width, is_spaced
from retriever.io.tables.model import Column, Row, Stream, TableOptions
from retriever.io.tables.splitting import UNSPLIT, sample_rows, split, split_literally

_DELIMITERS = ("\t", ",", ";", "|")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "none": UNSPLIT}

Samples = dict[str, list[Row]]  # The file's first rows, as each possible delimiter would split them.


def read_delimited(lines: Rereadable[str], suffix: str, columns: Sequence[Column], options: TableOptions) -> Stream:
    """Try each delimiter on the first rows, and read the file with the one that best reveals `columns`."""
    stated = None if options.delimiter is None else _DELIMITER_NAMES.get(options.delimiter.lower(), options.delimiter)
    if stated is not None and (len(stated) != 1 or stated in '"\r\n'):
        raise RetrieverError(f"--delimiter must be one character other than a quote, 'tab' or 'none', not {stated!r}.")
    if stated == UNSPLIT:
        return layout.table_or_list(split_literally(lines, UNSPLIT), columns, tabular=False)
    top = next(lines.preview())
    if re.fullmatch(r"```\w*", top) and not lines.live:  # A table that was pasted from Markdown, between fences.
        ((count, last),) = deque(enumerate(lines, 1), maxlen=1)
        lines = _without_first_line(lines, count - 1) if count > 2 and last == "```" else lines
    if hint := re.fullmatch(r'"?sep=([^"])"?[,;\t ]*', top, re.IGNORECASE):  # Excel's way to name the delimiter.
        lines, stated = _without_first_line(lines), stated or hint[1]
    tabular = stated is not None or suffix in _TABLE_SUFFIXES
    samples = {each: sample_rows(lines, each)[bool(hint) :] for each in ((stated,) if stated else _DELIMITERS)}
    for rows in samples.values():
        layout.refuse_blank_start(lines.name, rows)

    if numbered := [each for each, rows in samples.items() if layout.numbers_fit(rows, columns)]:
        # The real delimiter gives the rows one width. The others are punctuation.
        best = min(numbered, key=lambda each: len({len(row.cells) for row in samples[each] if filled_width(row)}))
        start = next(filter(filled_width, samples[best])).line
        return layout.numbered_table(split(lines, best, start), columns, options.header)
    found = _headers(samples, columns, tabular=tabular)
    # SSSOM's metadata, a block of # comments, can be longer than a sample.
    comments = 0 if found else sum(1 for _ in takewhile(lambda line: line.startswith(("#", '"#')), lines.preview()))
    if comments:
        below = {each: sample_rows(lines, each, comments) for each in samples}
        if found := _headers(below, columns, tabular=tabular):
            samples = {each: [*(Row(at + 1, ("#",)) for at in range(comments)), *below[each]] for each in below}
    if not found:
        return _read_list(lines, samples, columns, tabular=tabular)
    best = max(found, key=lambda each: (found[each].merit, len(found[each].row.cells)))
    header = found[best].row
    if len(header.cells) == 1:
        _refuse_columns_below(lines.name, header, samples)
    spaced = best != "\t" and is_spaced(header) and not header.cells[0].startswith(" ")
    body = split(lines, best if len(header.cells) > 1 else UNSPLIT, header.line, spaced=spaced)
    return layout.headed_table(body, header.line, columns, samples[best])


def _headers(samples: Samples, columns: Sequence[Column], *, tabular: bool) -> dict[str, layout.HeaderCandidate]:
    return {each: one for each, rows in samples.items() if (one := layout.find_header(rows, columns, tabular=tabular))}


def _without_first_line(lines: Rereadable[str], end: int | None = None) -> Rereadable[str]:
    """Blank the first line, so that line numbers stay true, and drop any lines after `end`."""
    return lines.through(lambda each: chain([""], islice(each, 1, end)))


def _refuse_columns_below(name: str, header: Row, samples: Samples) -> None:
    """Refuse a table below a one-cell header. That header is really a title, and the rows must not pass for texts."""
    for delimiter, rows in samples.items():
        below = [row for row in rows if row.line > header.line and filled_width(row)]
        if below and _has_columns(below, delimiter, tabular=False):
            first = layout.likely_header(below)
            raise RetrieverError(
                f"{name}, line {first.line}: the row has {len(first.cells)} cells but the header on line "
                f"{header.line} has 1. Give every column a header, or --delimiter none if each line is one value."
            )


def _read_list(lines: Rereadable[str], samples: Samples, columns: Sequence[Column], *, tabular: bool) -> Stream:
    """Read a file without a known header as one value a line, or refuse it if it looks like a table."""
    column = layout.list_column(columns)
    tables = [rows for each, rows in samples.items() if _has_columns(rows, each, tabular=tabular)]
    if tables or column is None:
        widest = max(tables or samples.values(), key=lambda rows: filled_width(layout.likely_header(rows)))
        advice = f" If each whole line is one {column.role}, give --delimiter none." if column else ""
        raise layout.no_header_error(lines.name, widest, columns, advice)
    if not tabular:
        return layout.list_table(split_literally(lines, UNSPLIT), column, tabular=False)
    start = next(iter(samples.values()))[0].line
    # A spreadsheet pads its one column with delimiters if cells beside it were ever used.
    for delimiter, rows in samples.items():
        if not lines.live and all(len(row.cells) > 1 >= filled_width(row) for row in rows):
            padded = split(lines, delimiter, start)
            if all(filled_width(row) <= 1 for row in padded):
                return layout.list_table(padded, column, tabular=True)
    return layout.list_table(split(lines, UNSPLIT, start), column, tabular=True)


def _has_columns(rows: list[Row], delimiter: str, *, tabular: bool) -> bool:
    """Say whether `delimiter` divides these rows into columns, as opposed to being punctuation in a list."""
    filled = list(filter(filled_width, rows))
    first = layout.likely_header(filled)
    if filled_width(first) < 2:
        return False
    if delimiter != "\t" and is_spaced(first):
        return all(len(row.cells) == len(first.cells) for row in filled) and (tabular or _looks_like_data(filled))
    rest = filled[filled.index(first) :]
    if len(rest) == 1:
        return len(filled) == 1 and (tabular or delimiter == "\t")
    return 2 * sum(len(row.cells) > 1 for row in rest) > len(rest)


def _looks_like_data(rows: list[Row]) -> bool:
    """Say whether rows of equal width are too regular for prose: they have many cells, or a column of numbers."""
    columns = list(zip(*(row.cells for row in rows[1:]), strict=True))
    return len(rows) > 2 and (len(columns) > 2 or any(all(cell.strip().isdecimal() for cell in c) for c in columns))
