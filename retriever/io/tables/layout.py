"""Find the header among a file's first rows, and shape the rows below it. Shared by text files and sheets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice

from retriever.errors import RetrieverError
from retriever.io.tables.headers import accepted_keys, header_key, locate, missing_error, own_name
from retriever.io.tables.model import Column, Row, Stream
from retriever.io.tables.passes import Passes, Tally

SAMPLE_ROWS = 100
# Where its width does not tell a header from the rows above, it is only sought near the top.
MOST_TITLE_ROWS = 6
_MOST_BLANK_RUNS = 10_000


@dataclass(frozen=True)
class Heading:
    """A row that could be the header. Of several, the greatest `merit` wins."""

    row: Row
    merit: tuple[int, ...]


def extent(row: Row) -> int:
    """The number of cells up to the last that holds something; 0 for a blank row."""
    count = len(row.cells)
    while count and not row.cells[count - 1].strip():
        count -= 1
    return count


def find_heading(rows: Sequence[Row], columns: Sequence[Column], *, tabular: bool) -> Heading | None:
    """The row that best names `columns`, if one names all that are required.

    `tabular` says that the file's type promises a table, where others may well be lists.
    """
    filled = [row for row in rows[:SAMPLE_ROWS] if extent(row)]
    wanted = [(column, accepted_keys(column)) for column in columns]
    headings = []
    for index, row in enumerate(filled):
        keys = {header_key(cell) for cell in row.cells}
        found = [column for column, accepted in wanted if accepted & keys]
        if not found or any(column.required and column not in found for column in columns):
            continue
        by_name = sum(header_key(own_name(column)) in keys for column in found)
        above, below = filled[:index], filled[index + 1 :]
        heads_columns = extent(row) > 1 and 2 * sum(len(other.cells) > 1 for other in below) > len(below)
        # One match may be a value that happens to read "reaction", so the rows around it have to agree.
        if len(found) > 1 or found[0].chosen is not None:
            credible = True
        elif not above:
            credible = bool(by_name) or tabular or extent(row) == 1 or heads_columns or not below
        elif extent(row) == 1:
            credible = tabular and (_ends_titles(above, row) or (bool(by_name) and _tops_list(above)))
        else:
            wider = all(extent(other) < extent(row) for other in above)
            credible = heads_columns and (tabular or not is_spaced(row)) and (wider or _ends_titles(above, row))
        if not credible:
            continue
        headings.append(Heading(row, (len(found), by_name, heads_columns, -row.line, extent(row))))
        # A title has a gap or a wider row below it. This has neither, so a better match further down is data.
        if heads_columns and below[0].line == row.line + 1 and extent(row) >= max(map(extent, below)):
            break
    return max(headings, key=lambda heading: heading.merit, default=None)


def _ends_titles(above: Sequence[Row], row: Row) -> bool:
    """Whether the rows above are marked off from `row`, by a blank line or as # comments."""
    gap = row.line > above[-1].line + 1 and len(above) <= MOST_TITLE_ROWS
    return gap or all(other.cells[0].startswith("#") for other in above)


def _tops_list(above: Sequence[Row]) -> bool:
    return len(above) <= MOST_TITLE_ROWS and all(extent(other) == 1 for other in above)


def is_spaced(row: Row) -> bool:
    """Whether a space follows every delimiter, as in prose and in tables typed by hand."""
    return len(row.cells) > 1 and all(cell.startswith(" ") for cell in row.cells[1:])


def likely_header(rows: Sequence[Row]) -> Row:
    """Where no header is recognised, the row to quote as one: the first that is as wide as most."""
    filled = [row for row in rows[:SAMPLE_ROWS] if extent(row)]
    usual = sorted(map(extent, filled))[len(filled) // 2]
    return next((row for row in filled if extent(row) >= max(usual, 2)), filled[0])


def list_column(columns: Sequence[Column]) -> Column | None:
    """The column that a list without a header would be, if a list can satisfy the caller."""
    required = [column for column in columns if column.required]
    return required[0] if len(required) == 1 and all(column.chosen is None for column in columns) else None


def no_header_error(name: str, rows: Sequence[Row], columns: Sequence[Column], advice: str = "") -> RetrieverError:
    header = likely_header(rows)
    keys = {header_key(cell) for cell in header.cells}
    needed = [column for column in columns if column.required or column.chosen is not None] or columns
    absent = next((column for column in needed if not accepted_keys(column) & keys), None)
    if absent is None:
        return RetrieverError(f"{name}, line {header.line}: this looks like the header. Delete the rows above it.")
    names = accepted_keys(absent)
    for row in rows[: MOST_TITLE_ROWS + 1]:
        if names & set(map(header_key, row.cells)) and row.line > header.line:
            advice += f" If line {row.line} is the header, delete the rows above it."
            break
    return missing_error(name, header.cells, absent, advice)


def headed_table(rows: Passes[Row], header_line: int, columns: Sequence[Column], titles: Sequence[Row]) -> Stream:
    """The table whose header is the row at `header_line`, below the rows of `titles`."""
    header = next((row for row in rows.survey() if row.line >= header_line), None)
    if header is None:
        raise RetrieverError(f"{rows.name}, line {header_line}: the header has a double quote that is not closed.")
    positions = locate(rows.name, header.cells, columns)
    report(rows.name, "skipped %s above the header", [row.line for row in titles if row.line < header_line])
    body = rows.through(lambda each: dropwhile(lambda row: row.line <= header.line, each))
    least = max(extent(header), *(position + 1 for position in positions.values()), 1)
    width = used_width(body, least, len(header.cells))

    def fitting(each: Iterator[Row]) -> Iterator[Row]:
        for row in each:
            if len(row.cells) > width and (used := extent(row)) > width:
                raise RetrieverError(
                    f"{rows.name}, line {row.line}: the row has {used} cells but the header has {len(header.cells)}. "
                    "Put double quotes around a cell that contains the delimiter, or give every column a header."
                )
            yield row

    return Stream(header.cells[:width], shaped(body.through(fitting), width), positions)


def used_width(rows: Passes[Row], least: int, most: int) -> int:
    """Columns past the first `least` are dropped if nothing is in them, which cannot be known of a live pipe."""
    if least >= most or rows.live:
        return most
    return min(most, max(least, max(map(extent, rows.survey()), default=0)))


def list_table(rows: Passes[Row], column: Column) -> Stream:
    """The table in which every row is a value of `column`."""
    blank = Tally()
    for row in rows.survey():
        if extent(row):
            break
        blank.add(row.line)
    rows.report("skipped %s left blank at the top", blank)
    names = accepted_keys(column)
    top = islice(rows.survey(), 1, MOST_TITLE_ROWS + 1)
    suspects = [row.line for row in top if extent(row) and header_key(row.cells[0]) in names]
    report(rows.name, "read as a value %s that may be a header. If so, delete the rows above it", suspects[:1])
    values = rows.through(lambda each: islice(each, blank.count, None))
    return Stream((column.role,), shaped(values, 1), {column.role: 0})


def shaped(body: Passes[Row], width: int) -> Passes[Row]:
    """Rows of exactly `width` cells. Blank ones are skipped, but in one column those between values are empty texts."""

    def shape(rows: Iterator[Row]) -> Iterator[Row]:
        skipped = Tally()
        for row in _without_blank_end(rows, width):
            if width > 1 and not any(map(str.strip, row.cells)):
                skipped.add(row.line)
            else:
                yield row if len(row.cells) == width else Row(row.line, (row.cells + ("",) * width)[:width])
        body.report("skipped %s left blank", skipped)

    return body.through(shape)


def _without_blank_end(rows: Iterator[Row], width: int) -> Iterator[Row]:
    # Blank rows wait for a value to follow. A sheet may end in a million, so equal ones wait as a first and a count.
    waiting: list[tuple[Row, int]] = []
    for row in rows:
        # In one column, a last line of just "" is an empty text that was written on purpose.
        if any(map(str.strip, row.cells)) or (width == 1 and row.cells == ("",)) or len(waiting) > _MOST_BLANK_RUNS:
            if waiting:
                yield from (Row(first.line + at, first.cells) for first, count in waiting for at in range(count))
                waiting = []
            yield row
        elif waiting and row == Row(waiting[-1][0].line + waiting[-1][1], waiting[-1][0].cells):
            waiting[-1] = waiting[-1][0], waiting[-1][1] + 1
        else:
            waiting.append((row, 1))


def report(name: str, message: str, lines: Sequence[int]) -> None:
    """Log `message` with its %s filled by a count of rows and their lines."""
    Passes.of(name, ()).report(message, Tally(lines))
