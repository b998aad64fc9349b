"""Tables whose columns are chosen by number, as one with no header must be."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile

from retriever.errors import RetrieverError
from retriever.io.tables.headers import accepted_keys, header_key
from retriever.io.tables.layout import extent, shaped, used_width
from retriever.io.tables.model import Column, Row, Stream
from retriever.io.tables.passes import Passes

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


def numbered_table(rows: Passes[Row], columns: Sequence[Column], header: bool | None) -> Stream:
    """Unless `header` says, the first row is one if it gives a chosen column one of its known names."""
    name, places = rows.name, numbers_of(columns)
    if (first := next((row for row in rows.survey() if extent(row)), None)) is None:
        raise RetrieverError(f"{name}: the first row has a double quote that is not closed.")
    if missing := [column for column in columns if column.required and column.role not in places]:
        raise RetrieverError(f"{name} is read by column numbers, so {missing[0].option} needs one too.")
    if len(first.cells) <= max(places.values()):
        raise RetrieverError(f"{name}, line {first.line}: the row has too few cells. Delete any title rows.")
    if header is None:
        chosen = [replace(column, chosen=None) for column in columns if column.role in places]
        header = any(header_key(first.cells[places[column.role]]) in accepted_keys(column) for column in chosen)
        taken, mend = ("a header", "not, give --no-header") if header else ("data", "a header, give --header")
        logger.warning("%s: line %d is read as %s. If it is %s.", name, first.line, taken, mend)
    width = used_width(rows, max(max(places.values()) + 1, extent(first)), len(first.cells))
    start = first.line + bool(header)

    def fitting(each: Iterator[Row]) -> Iterator[Row]:
        for row in dropwhile(lambda row: row.line < start, each):
            if extent(row) > width:
                raise RetrieverError(
                    f"{name}, line {row.line}: the row has {extent(row)} cells but line {first.line} has "
                    f"{len(first.cells)}. Put double quotes around a cell that contains the delimiter, and delete "
                    "title rows."
                )
            yield row

    names = first.cells[:width] if header else tuple(f"column_{at + 1}" for at in range(width))
    return Stream(names, shaped(rows.through(fitting), width), places)
