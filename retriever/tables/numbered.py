"""Tables whose columns are chosen by number, as one with no header must be."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from retriever.errors import RetrieverError
from retriever.tables.headers import accepted_keys, header_key
from retriever.tables.layout import extent, headed_table
from retriever.tables.model import Column, Row, Table
from retriever.tables.source import Source

logger = logging.getLogger(__name__)


def numbers_of(columns: Sequence[Column]) -> dict[str, int]:
    """The chosen columns' positions by role, if all were chosen by number."""
    chosen = {column.role: column.chosen.strip() for column in columns if column.chosen is not None}
    return {role: int(text) - 1 for role, text in chosen.items()} if all(map(str.isdecimal, chosen.values())) else {}


def fits(rows: Sequence[Row], columns: Sequence[Column]) -> bool:
    """Whether the numbers are places in these rows, as opposed to headers such as "2024" or pandas' "0"."""
    first, places = next((row for row in rows if extent(row)), None), numbers_of(columns).values()
    if first is None or not places or min(places) < 0 or max(places) >= max(len(row.cells) for row in rows):
        return False
    return any(cell.strip() and not cell.strip().isdecimal() for cell in first.cells)


def numbered_table(source: Source, rows: Sequence[Row], columns: Sequence[Column], header: bool | None) -> Table:
    """Unless `header` says, the first row is one if it gives a chosen column one of its known names."""
    places, first = numbers_of(columns), next(row for row in rows if extent(row))
    if missing := [column for column in columns if column.required and column.role not in places]:
        raise RetrieverError(f"{source.name} is read by column numbers, so {missing[0].option} needs one too.")
    chosen = [column for column in columns if column.role in places]
    width = max(max(places.values()) + 1, *(extent(row) for row in rows))
    cells = (first.cells + ("",) * width)[:width]
    if header is None:
        header = any(header_key(cells[places[c.role]]) in accepted_keys(replace(c, chosen=None)) for c in chosen)
        taken, mend = ("a header", "not, give --no-header") if header else ("data", "a header, give --header")
        logger.warning("%s: line %d is read as %s. If it is %s.", source.name, first.line, taken, mend)
    if len(first.cells) <= max(places.values()):
        raise RetrieverError(f"{source.name}, line {first.line}: the row has too few cells. Delete any title rows.")
    if (over := next((row for row in rows if extent(row) > len(first.cells)), None)) is not None:
        raise RetrieverError(
            f"{source.name}, line {over.line}: the row has {extent(over)} cells but line {first.line} has "
            f"{len(first.cells)}. Put double quotes around a cell that contains the delimiter, and delete title rows."
        )
    names = Row(0, tuple(f"column_{at + 1}" for at in range(width)))
    body = [row for row in rows if row.line > first.line or (row is first and not header)]
    table = headed_table(source, [names, *body], 0, [replace(c, chosen=names.cells[places[c.role]]) for c in chosen])
    return replace(table, header=cells) if header else table
