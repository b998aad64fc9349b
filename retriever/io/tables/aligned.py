"""Lay rows out in columns for a person at a terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence

from wcwidth import wcswidth

from retriever.io.tables.cells import flatten
from retriever.io.tables.model import Cell

# Controls can drive the terminal, and direction overrides can reorder the columns beside them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_GAP = "  "


def aligned_lines(header: Sequence[str], rows: Iterable[Sequence[Cell]], room: int | None = None) -> Iterator[str]:
    """Yield the table's lines. Columns beyond `room` characters follow in panels that repeat the first column."""
    values = [[flatten(cell) for cell in row] for row in rows]
    columns = []
    for name, *cells in zip(header, *values, strict=True):
        numeric = all(not isinstance(cell, str) or not cell for cell in cells) and any(cell != "" for cell in cells)
        texts = [_show(cell) for cell in (name, *cells)]
        widths = [len(text) if text.isascii() else wcswidth(text) for text in texts]
        widest = max(widths)
        padded = [
            " " * (widest - width) + text if numeric else text + " " * (widest - width)
            for text, width in zip(texts, widths, strict=True)
        ]
        columns.append([padded[0], "-" * widest, *padded[1:]])
    panels = [columns[:1]]
    for column in columns[1:]:
        if room and len(panels[-1]) > 1 and len(_GAP.join(each[1] for each in (*panels[-1], column))) > room:
            panels.append(columns[:1])
        panels[-1].append(column)
    for number, panel in enumerate(panels):
        if number:
            yield "\n"
        for line in zip(*panel, strict=True):
            yield _GAP.join(line).rstrip(" ") + "\n"


def _show(cell: str | float) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode("ascii"), str(cell))
