"""Match the names in a header to the columns that a caller wants."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from retriever.errors import RetrieverError
from retriever.io.tables.model import Column

_MOST_LISTED = 30


def header_key(name: str) -> str:
    """Return the form in which names are compared: "Alt IDs", "alt_ids" and "ALT-IDS" are one."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def own_name(column: Column) -> str:
    """Return the header that wins over any alias: the user's choice, or else the role."""
    return column.role if column.chosen is None else column.chosen


def accepted_keys(column: Column) -> set[str]:
    """Return the `header_key` of every name that the column may have."""
    names = (column.role, *column.aliases, *column.fallbacks) if column.chosen is None else (column.chosen,)
    return {header_key(name) for name in names}


def locate(name: str, header: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """Map each role that `header` holds to its position. `name` is the file, for messages."""
    keys = [header_key(cell) for cell in header]
    positions: dict[str, int] = {}
    # A header that the user chose for one role is not also taken for another, so choices go first and aliases last.
    for column in sorted(columns, key=lambda column: (column.chosen is None, header_key(column.role) not in keys)):
        free = [i for i in range(len(header)) if column.chosen is not None or i not in positions.values()]
        found = (
            [i for i in free if header[i] == own_name(column)]
            or [i for i in free if keys[i] == header_key(own_name(column))]
            or [i for i in free if keys[i] in accepted_keys(replace(column, fallbacks=()))]
            or [i for i in free if keys[i] in accepted_keys(column)]
        )
        if len(found) == 1:
            positions[column.role] = found[0]
        elif found:
            raise _ambiguous_error(name, [header[i] for i in found], column)
        elif column.required or column.chosen is not None:
            raise missing_error(name, header, column)
    return positions


def _ambiguous_error(name: str, candidates: Sequence[str], column: Column) -> RetrieverError:
    if column.option and len(set(candidates)) > 1:
        mend = f"Choose one with {column.option}"
    else:
        mend = f"Rename them so that only one is called {own_name(column)!r}"
    return RetrieverError(
        f"{name} has several columns that could be the {column.role}: {quote_names(candidates)}. {mend}."
    )


def missing_error(name: str, header: Sequence[str], column: Column, advice: str = "") -> RetrieverError:
    """Say that `header` lacks `column`, and list what it has instead."""
    if column.chosen is not None:
        mend = f"Give one of them to {column.option}" if column.option else "Choose one of them"
    elif column.option:
        mend = f"Choose one with {column.option}, or head it {column.role!r}"
    else:
        mend = f"Head one of them {column.role!r}"
    return RetrieverError(
        f"{name} has no column {own_name(column)!r}. Its headers are {quote_names(header)}. {mend}.{advice}"
    )


def quote_names(names: Iterable[str]) -> str:
    """Quote names for a message, shortened, since a supposed header may be a row of long texts."""
    shown = [repr(name if len(name) <= 60 else name[:57] + "...") for name in names if name.strip()]
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more or "empty"


def merge_headers(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Return the user's headers and then ours. Each of ours is prefixed with `retriever_` until it is unique."""
    merged = list(theirs)
    taken = {name.strip().casefold() for name in theirs}
    for name in ours:
        unique = name
        while unique.casefold() in taken:
            unique = f"retriever_{unique}"
        taken.add(unique.casefold())
        merged.append(unique)
    return merged
