"""Split text into rows and cells, once the delimiter is known."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from retriever.errors import RetrieverError
from retriever.tables.layout import SAMPLE_ROWS, report
from retriever.tables.model import Row

# The delimiter of a file with one column. Decoded text never holds it, so nothing is split.
UNSPLIT = "\0"
_LONGEST_CELL = 2**31 - 1


def split_literally(lines: list[str], delimiter: str, start: int = 1) -> list[Row]:
    """One row a line from line `start` on, with quotes as ordinary characters."""
    numbered = enumerate(lines[start - 1 :], start)
    return [Row(number, tuple(line.split(delimiter)) if line else ()) for number, line in numbered]


def sample(lines: list[str], delimiter: str) -> list[Row]:
    """The first rows, read forgivingly, to judge whether `delimiter` is the right one."""
    head = lines[: SAMPLE_ROWS * 10]
    rows: list[Row] = []
    while len(rows) < SAMPLE_ROWS and (not rows or rows[-1].line < len(head)):
        start = rows[-1].line + 1 if rows else 1
        with suppress(csv.Error):
            for row, end in islice(_records(head, delimiter, start), SAMPLE_ROWS):
                rows.append(row)
                start = end + 1
            break
        # A stray quote, in a title say, must not hide the rows below it.
        rows.append(Row(start, tuple(cell.strip('"') for cell in head[start - 1].split(delimiter))))
    return rows


def split(name: str, lines: list[str], delimiter: str, start: int, *, spaced: bool = False) -> list[Row]:
    """The rows from line `start`, the header, on. `spaced` drops the spaces typed after each delimiter.

    Commas and semicolons cannot do without quoting. Tab-separated and one-column files often do, and then a quote is
    text, so for those the whole file has to bear out that it was written with quoting.
    """
    may_be_unquoted = delimiter in ("\t", UNSPLIT) and not (delimiter == "\t" and lines[start - 1].startswith('"'))
    rows: list[Row] = []
    bare_quote = line_breaks = False
    following = start
    try:
        for row, end in _records(lines, delimiter, start, spaced=spaced):
            rows.append(row)
            following = end + 1
            if not may_be_unquoted:
                continue
            if end == row.line:
                bare_quote = bare_quote or _has_bare_quote(row, lines[end - 1])
            elif delimiter == "\t" and _joins_whole_rows(row, lines[row.line - 1 : end], len(rows[0].cells)):
                report(name, "read quotes as text, since in %s they would join several rows into one", [row.line])
                return split_literally(lines, delimiter, start)
            else:
                line_breaks = True
    except csv.Error as error:
        if may_be_unquoted and not line_breaks:
            return split_literally(lines, delimiter, start)
        raise RetrieverError(
            f"{name}, line {following}: a cell opens with a double quote that is not closed at the end of the cell. "
            'Close or remove the quote, and write a quote inside a quoted cell as "".'
        ) from error
    return split_literally(lines, delimiter, start) if bare_quote and not line_breaks else rows


def _records(lines: list[str], delimiter: str, start: int, *, spaced: bool = False) -> Iterator[tuple[Row, int]]:
    """Yield each row with the line on which it ends."""
    csv.field_size_limit(_LONGEST_CELL)
    stream = io.StringIO("\n".join(lines[start - 1 :]) + "\n", newline="\n")
    reader = csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    line = start
    for cells in reader:
        end = start + reader.line_num - 1
        yield Row(line, tuple(cells)), end
        line = end + 1


def _has_bare_quote(row: Row, line: str) -> bool:
    """Whether a cell holds a quote that a program that quotes would have doubled."""
    return '"' in line and any('"' in cell and cell.replace('"', '""') not in line for cell in row.cells)


def _joins_whole_rows(row: Row, lines: list[str], width: int) -> bool:
    """Whether lines that quoting would join each have a row's worth of tabs, which text in a cell seldom has."""
    if not any("\t" in cell and "\n" in cell for cell in row.cells):
        return False
    return lines[0].count("\t") == width - 1 == lines[-1].count("\t") or all(
        "\t" in line for line in lines[1:-1] or [""]
    )
