"""Split text into rows and cells, once the delimiter is known."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from retriever.errors import RetrieverError
from retriever.io.tables.layout import SAMPLE_ROWS
from retriever.io.tables.model import Row
from retriever.io.tables.passes import Passes, Tally
from retriever.runtime import limits

# The delimiter of a file with one column. Decoded text never holds it, so nothing is split.
UNSPLIT = "\0"
SAMPLE_LINES = SAMPLE_ROWS * 10
_LONGEST_CELL = 2**31 - 1


def split_literally(lines: Passes[str], delimiter: str, start: int = 1) -> Passes[Row]:
    """One row a line from line `start` on, with quotes as ordinary characters."""
    return lines.through(lambda each: _literal_rows(islice(each, start - 1, None), delimiter, start))


def _literal_rows(lines: Iterable[str], delimiter: str, start: int) -> Iterator[Row]:
    return (Row(number, tuple(line.split(delimiter)) if line else ()) for number, line in enumerate(lines, start))


def first_lines(lines: Iterable[str]) -> list[str]:
    """As many as it takes to tell how a file is laid out, and fewer if they are huge."""
    head, length = [], 0
    for line in islice(lines, SAMPLE_LINES):
        head.append(line)
        if (length := length + len(line)) > limits.MAX_ROW_CHARACTERS:
            break
    return head


def sample(head: list[str], delimiter: str) -> list[Row]:
    """The first rows, read forgivingly, to judge whether `delimiter` is the right one."""
    rows: list[Row] = []
    while len(rows) < SAMPLE_ROWS and (not rows or rows[-1].line < len(head)):
        start = rows[-1].line + 1 if rows else 1
        with suppress(csv.Error):
            records = _Records(iter(head[start - 1 :]), delimiter, start)
            for row in islice(records, SAMPLE_ROWS):
                rows.append(row)
                start = row.line + len(records.held)
            break
        # A stray quote, in a title say, must not hide the rows below it.
        rows.append(Row(start, tuple(cell.strip('"') for cell in head[start - 1].split(delimiter))))
    return rows


def split(lines: Passes[str], delimiter: str, start: int, *, spaced: bool = False) -> Passes[Row]:
    """The rows from line `start`, the header, on. `spaced` drops the spaces typed after each delimiter.

    Commas and semicolons cannot do without quoting. Tab-separated and one-column files often do, and then a quote is
    text, so for those the whole file has to bear out that it was written with quoting.
    """
    body = lines.through(lambda each: islice(each, start - 1, None))
    doubtful = delimiter == UNSPLIT or (delimiter == "\t" and not next(body.survey()).startswith('"'))

    def quoted(evidence: _Evidence | None) -> Passes[Row]:
        return body.through(lambda each: _quoted_rows(lines, _Records(each, delimiter, start, spaced), evidence))

    if not doubtful:
        return quoted(None)
    evidence = _Evidence()
    if any('"' in line for line in body.survey()):
        for _ in quoted(evidence).survey():
            if evidence.against:
                break
    elif not (lines.live or spaced):
        evidence.against = True
    if evidence.against or (evidence.bare_quote and not evidence.line_breaks):
        return split_literally(lines, delimiter, start)
    # What is still to come from a pipe may yet speak against quoting.
    return quoted(_Evidence(late=True, line_breaks=evidence.line_breaks) if lines.live else None)


@dataclass
class _Evidence:
    """Of whether a file was written with quoting. It is `late` if earlier rows cannot be read again."""

    late: bool = False
    against: bool = False
    bare_quote: bool = False
    line_breaks: bool = False


class _Records:
    """Rows by CSV's rules. `held` is the lines of the latest row, which starts at `line`."""

    def __init__(self, lines: Iterator[str], delimiter: str, start: int, spaced: bool = False) -> None:
        self.lines, self.delimiter, self.line, self._spaced = lines, delimiter, start, spaced
        self.held: list[str] = []
        self._length = 0

    def __iter__(self) -> Iterator[Row]:
        csv.field_size_limit(_LONGEST_CELL)
        for cells in csv.reader(self._fed(), delimiter=self.delimiter, strict=True, skipinitialspace=self._spaced):
            yield Row(self.line, tuple(cells))
            self.line, self.held, self._length = self.line + len(self.held), [], 0

    @property
    def overlong(self) -> bool:
        return self._length > limits.MAX_ROW_CHARACTERS + 1

    def _fed(self) -> Iterator[str]:
        for line in self.lines:
            self.held.append(line)
            self._length += len(line) + 1
            if self.overlong:
                raise csv.Error
            yield line + "\n"


def _quoted_rows(source: Passes[str], records: _Records, evidence: _Evidence | None) -> Iterator[Row]:
    """With `evidence` to gather, quotes are text from the first row that quoting cannot explain."""
    width, seen_quote = 0, False
    try:
        for row in records:
            width = width or len(row.cells)
            if evidence and len(records.held) == 1:
                evidence.bare_quote = evidence.bare_quote or _has_bare_quote(row, records.held[0])
                if evidence.late and evidence.bare_quote and not evidence.line_breaks:
                    break
                seen_quote = seen_quote or '"' in records.held[0]
            elif evidence and records.delimiter == "\t" and _joins_whole_rows(row, records.held, width):
                source.report(
                    "read quotes as text, since in %s they would join several rows into one", Tally([row.line])
                )
                break
            elif evidence:
                evidence.line_breaks = seen_quote = True
            yield row
        else:
            return
    except csv.Error as error:
        if evidence is None or evidence.line_breaks:
            where = f"within {limits.MAX_ROW_CHARACTERS:,} characters" if records.overlong else "at the end of the cell"
            raise RetrieverError(
                f"{source.name}, line {records.line}: a cell opens with a double quote that is not closed {where}. "
                'Close or remove the quote, and write a quote inside a quoted cell as "".'
            ) from error
    assert evidence is not None
    evidence.against = True
    if evidence.late and seen_quote:
        source.report("read quotes as text from %s on, and as quoting above it", Tally([records.line]))
    yield from _literal_rows(chain(records.held, records.lines), records.delimiter, records.line)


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
