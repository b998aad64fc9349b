"""Find the header among a file's first rows, and fit the rows below to its width. For text files and sheets."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, takewhile

from retriever.errors import RetrieverError
from retriever.io.rereadable import LineTally, Rereadable
from retriever.io.tables.cells import ROUNDED_CODE, SPREADSHEET_ERRORS
from retriever.io.tables.headers import accepted_keys, header_key, locate, missing_error, own_name
from retriever.io.tables.model import Column, Row, Stream

SAMPLE_ROWS = 100
# Where its width does not tell a header from the rows above, it is only sought near the top.
MOST_TITLE_ROWS = 6
_MOST_BLANK_RUNS = 10_000


@dataclass(frozen=True)
class HeaderCandidate:
    """A row that could be the header. Of several, the one with the greatest `merit` wins."""

    row: Row
    merit: tuple[int, ...]


def filled_width(row: Row) -> int:
    """Count a row's cells up to the last one that holds something. A blank row has 0."""
    count = len(row.cells)
    while count and not row.cells[count - 1].strip():
        count -= 1
    return count


def find_header(rows: Sequence[Row], columns: Sequence[Column], *, tabular: bool) -> HeaderCandidate | None:
    """Return the row that best names `columns`, or None if no row names all that are required.

    `tabular` says that the file's type promises a table. Other files may well be lists, so they need more evidence.
    """
    filled = [row for row in rows[:SAMPLE_ROWS] if filled_width(row)]
    wanted = [(column, accepted_keys(column)) for column in columns]
    candidates = []
    for index, row in enumerate(filled):
        keys = {header_key(cell) for cell in row.cells}
        found = [column for column, accepted in wanted if accepted & keys]
        if not found or any(column.required and column not in found for column in columns):
            continue
        by_name = sum(header_key(own_name(column)) in keys for column in found)
        above, below = filled[:index], filled[index + 1 :]
        heads_columns = filled_width(row) > 1 and 2 * sum(len(other.cells) > 1 for other in below) > len(below)
        # One match may be a value that happens to read "reaction", so the rows around it have to agree.
        if len(found) > 1 or found[0].chosen is not None:
            credible = True
        elif not above:
            credible = bool(by_name) or tabular or filled_width(row) == 1 or heads_columns or not below
        elif filled_width(row) == 1:
            credible = tabular and (_ends_titles(above, row) or (bool(by_name) and _tops_list(above)))
        else:
            wider = all(filled_width(other) < filled_width(row) for other in above)
            credible = heads_columns and (tabular or not is_spaced(row)) and (wider or _ends_titles(above, row))
        if not credible:
            continue
        candidates.append(HeaderCandidate(row, (len(found), by_name, heads_columns, -row.line, filled_width(row))))
        # A title has a gap or a wider row below it. This has neither, so a better match further down is data.
        if heads_columns and below[0].line == row.line + 1 and filled_width(row) >= max(map(filled_width, below)):
            break
    return max(candidates, key=lambda candidate: candidate.merit, default=None)


def _ends_titles(above: Sequence[Row], row: Row) -> bool:
    """Say whether the rows above are marked off from `row`, by a blank line or as # comments."""
    gap = row.line > above[-1].line + 1 and len(above) <= MOST_TITLE_ROWS
    return gap or all(other.cells[0].startswith("#") for other in above)


def _tops_list(above: Sequence[Row]) -> bool:
    """Say whether the rows above could be a few titles over a single column."""
    return len(above) <= MOST_TITLE_ROWS and all(filled_width(other) == 1 for other in above)


def is_spaced(row: Row) -> bool:
    """Say whether a space follows every delimiter, as in prose and in tables typed by hand."""
    return len(row.cells) > 1 and all(cell.startswith(" ") for cell in row.cells[1:])


def likely_header(rows: Sequence[Row]) -> Row:
    """Return the row to quote when no header is recognised: the first that is as wide as most rows are."""
    filled = [row for row in rows[:SAMPLE_ROWS] if filled_width(row)]
    usual = sorted(map(filled_width, filled))[len(filled) // 2]
    return next((row for row in filled if filled_width(row) >= max(usual, 2)), filled[0])


def list_column(columns: Sequence[Column]) -> Column | None:
    """Return the column that a list without a header stands for, or None if the caller needs more than a list."""
    required = [column for column in columns if column.required]
    return required[0] if len(required) == 1 and all(column.chosen is None for column in columns) else None


def no_header_error(name: str, rows: Sequence[Row], columns: Sequence[Column], advice: str = "") -> RetrieverError:
    """Explain why `rows` have no usable header, and how to mend that."""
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


def refuse_blank_start(name: str, top: Sequence[Row]) -> None:
    if not any(map(filled_width, top)):
        raise RetrieverError(f"{name} has only empty cells in its first rows. Put the header at the top.")


def table_or_list(rows: Rereadable[Row], columns: Sequence[Column], *, tabular: bool, width: int = 1) -> Stream:
    """Read rows that are split already: below their header if they have one, or else as a list if `width` is 1."""
    top = list(islice(rows.preview(), SAMPLE_ROWS))
    if header := find_header(top, columns, tabular=tabular):
        return headed_table(rows, header.row.line, columns, top)
    if width == 1 and (column := list_column(columns)):
        return list_table(rows, column, tabular=tabular)
    refuse_blank_start(rows.name, top)
    raise no_header_error(rows.name, top, columns)


def headed_table(rows: Rereadable[Row], header_line: int, columns: Sequence[Column], top: Sequence[Row]) -> Stream:
    """Return the table whose header is at `header_line`. Rows of `top` above that line are reported as skipped."""
    header = next((row for row in rows.preview() if row.line >= header_line), None)
    if header is None:
        raise RetrieverError(f"{rows.name}, line {header_line}: the header has a double quote that is not closed.")
    positions = locate(rows.name, header.cells, columns)
    rows.report("skipped %s above the header", LineTally([row.line for row in top if row.line < header_line]))
    return _table(rows, header, positions, headed=True)


def _chosen_numbers(columns: Sequence[Column]) -> dict[str, int]:
    """Map each role to its position, if the user chose all columns by number."""
    chosen = {column.role: column.chosen.strip() for column in columns if column.chosen is not None}
    return {role: int(text) - 1 for role, text in chosen.items()} if all(map(str.isdecimal, chosen.values())) else {}


def numbers_fit(rows: Sequence[Row], columns: Sequence[Column]) -> bool:
    """Say whether the chosen numbers are positions in these rows, and not headers such as "2024" or pandas' "0"."""
    first, places = next(filter(filled_width, rows), None), _chosen_numbers(columns).values()
    if first is None or not places or min(places) < 0 or max(places) >= max(len(row.cells) for row in rows):
        return False
    return any(cell.strip() and not cell.strip().isdecimal() for cell in first.cells)


def numbered_table(rows: Rereadable[Row], columns: Sequence[Column], headed: bool | None) -> Stream:
    """Return a table whose columns are chosen by number.

    Unless `headed` says, the first row is a header if it gives a chosen column one of its known names.
    """
    name, places = rows.name, _chosen_numbers(columns)
    if (first := next(filter(filled_width, rows.preview()), None)) is None:
        raise RetrieverError(f"{name}: the first row has a double quote that is not closed.")
    if missing := [column for column in columns if column.required and column.role not in places]:
        raise RetrieverError(f"{name} is read by column numbers, so {missing[0].option} needs one too.")
    if len(first.cells) <= max(places.values()):
        raise RetrieverError(f"{name}, line {first.line}: the row has too few cells. Delete any title rows.")
    if headed is None:
        chosen = [replace(column, chosen=None) for column in columns if column.role in places]
        headed = any(header_key(first.cells[places[column.role]]) in accepted_keys(column) for column in chosen)
        taken, mend = ("a header", "not, give --no-header") if headed else ("data", "a header, give --header")
        rows.warn(f"{name}: line {first.line} is read as {taken}. If it is {mend}.")
    return _table(rows, first, places, headed=headed)


def _table(rows: Rereadable[Row], first: Row, positions: dict[str, int], *, headed: bool) -> Stream:
    """Return the table that starts with the row `first`, and refuse any row that is wider."""
    body = rows.through(lambda each: dropwhile(lambda row: row.line < first.line + headed, each))
    width, least = len(first.cells), max(filled_width(first), *(at + 1 for at in positions.values()), 1)
    # Nameless columns at the end are dropped if nothing is in them, which cannot be known of a live pipe.
    if least < width and not rows.live:
        width = min(width, max(least, max(map(filled_width, body), default=0)))
    model, mend = (
        ("the header", "give every column a header") if headed else (f"line {first.line}", "delete title rows")
    )

    def check(row: Row) -> Row:
        if len(row.cells) > width and (used := filled_width(row)) > width:
            raise RetrieverError(
                f"{rows.name}, line {row.line}: the row has {used} cells but {model} has {len(first.cells)}. "
                f"Put double quotes around a cell that contains the delimiter, or {mend}."
            )
        return row

    names = first.cells[:width] if headed else tuple(f"column_{at + 1}" for at in range(width))
    return Stream(
        names, body.through(lambda each: _fit_rows(rows, map(check, each), width, positions.values())), positions
    )


def list_table(rows: Rereadable[Row], column: Column, *, tabular: bool) -> Stream:
    """Return the table in which every row is a value of `column`. That earns a warning if the file is `tabular`."""
    if tabular:
        rows.warn(f"{rows.name} has no known header, so every row, the first too, is read as a {column.role}.")
    blank, names = LineTally(), accepted_keys(column)
    for row in takewhile(lambda row: not filled_width(row), rows.preview()):
        blank.add(row.line)
    rows.report("skipped %s left blank at the top", blank)
    top = islice(rows.preview(), 1, MOST_TITLE_ROWS + 1)
    suspects = [row.line for row in top if filled_width(row) and header_key(row.cells[0]) in names]
    rows.report("read as a value %s that may be a header. If so, delete the rows above it", LineTally(suspects[:1]))
    values = rows.through(lambda each: _fit_rows(rows, islice(each, blank.count, None), 1, [0]))
    return Stream((column.role,), values, {column.role: 0})


def _fit_rows(source: Rereadable[Row], rows: Iterator[Row], width: int, wanted: Collection[int]) -> Iterator[Row]:
    """Give each row exactly `width` cells, and warn of what a spreadsheet spoiled at the `wanted` positions.

    Blank rows are skipped, except in one column, where they are empty texts.
    """
    skipped, errors, rounded = LineTally(), LineTally(), LineTally()
    for row in _without_blank_end(rows, width):
        if width > 1 and not any(map(str.strip, row.cells)):
            skipped.add(row.line)
        else:
            fitted = row if len(row.cells) == width else row.resized(width)
            cells = [fitted.cells[at] for at in wanted]
            if not SPREADSHEET_ERRORS.isdisjoint(cells):
                errors.add(row.line)
            if any(map(ROUNDED_CODE.fullmatch, cells)):
                rounded.add(row.line)
            yield fitted
    source.report("skipped %s left blank", skipped)
    source.report("a spreadsheet's error value, such as #N/A, has taken the place of a text or a code in %s", errors)
    source.report("a code seems rounded to a number such as 9E+17 in %s. Enter such codes again, as text", rounded)


def _without_blank_end(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Hold blank rows back until a value follows them."""
    # A sheet may end in a million blank rows, so a run of equal ones is held as its first row and a count.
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
    Rereadable.of(name, ()).report(message, LineTally(lines))
