"""Split lines into rows and cells with the csv module, once the delimiter is known."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from retriever.errors import RetrieverError
from retriever.io.rereadable import LineTally, Rereadable
from retriever.io.tables.layout import SAMPLE_ROWS
from retriever.io.tables.model import Row
from retriever.runtime import limits

# The delimiter of a file with one column. Decoded text never holds it, so nothing is split.
UNSPLIT = "\0"


def sample_rows(lines: Rereadable[str], delimiter: str, skip: int = 0) -> list[Row]:
    """Return the first rows below `skip` lines, read forgivingly, to judge whether `delimiter` is the right one."""
    head, length = [], 0
    for line in islice(lines.preview(), skip, skip + 10 * SAMPLE_ROWS):
        head.append(line)
        if (length := length + len(line)) > limits.MAX_ROW_CHARACTERS:
            break
    rows: list[Row] = []
    start = skip + 1
    while len(rows) < SAMPLE_ROWS:
        reader = _CsvReader(iter(head[start - skip - 1 :]), delimiter, start)
        with suppress(csv.Error):
            rows.extend(islice(reader, SAMPLE_ROWS))
            break
        # A stray quote, in a title say, must not hide the rows below it.
        rows.append(Row(reader.line, tuple(cell.strip('"') for cell in reader.raw[0].split(delimiter))))
        start = reader.line + 1
    return rows


def split_literally(lines: Rereadable[str], delimiter: str, start: int = 1) -> Rereadable[Row]:
    """Return one row a line from line `start` on, with quotes as ordinary characters."""
    return lines.through(lambda each: _literal_rows(islice(each, start - 1, None), delimiter, start))


def _literal_rows(lines: Iterable[str], delimiter: str, start: int) -> Iterator[Row]:
    return (Row(number, tuple(line.split(delimiter)) if line else ()) for number, line in enumerate(lines, start))


def split(lines: Rereadable[str], delimiter: str, start: int, *, spaced: bool = False) -> Rereadable[Row]:
    """Return the rows from line `start` on. `spaced` drops the spaces that were typed after each delimiter.

    Commas and semicolons cannot do without quoting. Tab-separated and one-column files often do, and then a quote is
    text. So for those the whole file, or all that a live pipe has delivered, must bear out that it uses quoting.
    """
    body = lines.through(lambda each: islice(each, start - 1, None))
    doubtful = delimiter == UNSPLIT or (delimiter == "\t" and not next(body.preview()).startswith('"'))

    def read(each: Iterator[str], evidence: _QuotingEvidence | None) -> Iterator[Row]:
        return _quoted_rows(lines, _CsvReader(each, delimiter, start, spaced), evidence)

    if doubtful:
        evidence = _QuotingEvidence()
        if not any('"' in line for line in body.preview()):
            evidence.refuted = not (lines.live or spaced)
        else:
            for _ in body.through(lambda each: read(each, evidence)).preview():
                if evidence.refuted:
                    break
        if evidence.refuted or (evidence.bare_quote and not evidence.line_breaks):
            return split_literally(lines, delimiter, start)
        if lines.live:  # What is still to come may yet refute quoting.
            return body.through(lambda each: read(each, _QuotingEvidence(True, evidence.line_breaks)))
    return body.through(lambda each: read(each, None))


@dataclass
class _QuotingEvidence:
    """What the rows so far show about whether a file was written with quoting."""

    one_pass: bool = False  # Earlier rows cannot be read again.
    line_breaks: bool = False  # A quoted cell spans lines, which speaks for quoting.
    bare_quote: bool = False  # A cell holds a quote that is not doubled, which speaks against it.
    refuted: bool = False


class _CsvReader:
    """Reads rows by CSV's rules. `raw` holds the lines of the current row, which starts at line `line`."""

    def __init__(self, lines: Iterator[str], delimiter: str, start: int, spaced: bool = False) -> None:
        self.lines, self.delimiter, self.line, self._spaced = lines, delimiter, start, spaced
        self.raw: list[str] = []
        self._length = 0

    def __iter__(self) -> Iterator[Row]:
        csv.field_size_limit(2**31 - 1)
        for cells in csv.reader(self._feed(), delimiter=self.delimiter, strict=True, skipinitialspace=self._spaced):
            yield Row(self.line, tuple(cells))
            self.line, self.raw, self._length = self.line + len(self.raw), [], 0

    @property
    def overlong(self) -> bool:
        return self._length > limits.MAX_ROW_CHARACTERS + 1

    def _feed(self) -> Iterator[str]:
        for line in self.lines:
            self.raw.append(line)
            self._length += len(line) + 1
            if self.overlong:
                raise csv.Error
            yield line + "\n"


def _quoted_rows(source: Rereadable[str], reader: _CsvReader, evidence: _QuotingEvidence | None) -> Iterator[Row]:
    """Yield quoted rows. With `evidence` to gather, quotes are text from the first row that quoting cannot explain."""
    width, seen_quote = 0, False
    try:
        for row in reader:
            width = width or len(row.cells)
            if evidence and len(reader.raw) > 1:
                if reader.delimiter == "\t" and _joins_whole_rows(row, reader.raw, width):
                    message = "read quotes as text, since in %s they would join several rows into one"
                    source.report(message, LineTally([row.line]))
                    break
                evidence.line_breaks = seen_quote = True
            elif evidence and '"' in (line := reader.raw[0]):
                evidence.bare_quote |= any('"' in cell and cell.replace('"', '""') not in line for cell in row.cells)
                if evidence.one_pass and evidence.bare_quote and not evidence.line_breaks:
                    break
                seen_quote = True
            yield row
        else:
            return
    except csv.Error as error:
        if evidence is None or evidence.line_breaks:
            where = f"within {limits.MAX_ROW_CHARACTERS:,} characters" if reader.overlong else "at the end of the cell"
            raise RetrieverError(
                f"{source.name}, line {reader.line}: a cell opens with a double quote that is not closed {where}. "
                'Close or remove the quote, and write a quote inside a quoted cell as "".'
            ) from error
    assert evidence is not None
    evidence.refuted = True
    if evidence.one_pass and seen_quote:
        source.report("read quotes as text from %s on, and as quoting above it", LineTally([reader.line]))
    yield from _literal_rows(chain(reader.raw, reader.lines), reader.delimiter, reader.line)


def _joins_whole_rows(row: Row, lines: list[str], width: int) -> bool:
    """Say whether the lines that quoting would join each have a row's worth of tabs, which a cell's text seldom has."""
    full_ends = lines[0].count("\t") == width - 1 == lines[-1].count("\t")
    tabs_between = all("\t" in line for line in lines[1:-1] or [""])
    return any("\t" in cell and "\n" in cell for cell in row.cells) and (full_ends or tabs_between)
