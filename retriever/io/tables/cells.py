"""Turn the values that callers write into what each kind of format can hold."""

import json
import math
from collections.abc import Mapping, Sequence

from retriever.io.tables.model import Cell


def as_json(cell: Cell) -> str:
    return json.dumps(_finite(cell), ensure_ascii=False)


def _finite(cell: Cell) -> Cell:
    """JSON has no NaN or infinity, so they become null."""
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if isinstance(cell, Mapping):
        return {key: _finite(item) for key, item in cell.items()}
    return [_finite(item) for item in cell]


def flatten(cell: Cell) -> str | int | float:
    """The cell for a format without nesting: lists joined by "|", deeper values as JSON, and "" for no value."""
    if isinstance(cell, str | int):
        return cell
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else ""
    if cell is None:
        return ""
    if isinstance(cell, Sequence) and all(isinstance(item, str | int | float) for item in cell):
        return "|".join(map(str, cell))
    return as_json(cell)


def encode(text: str) -> bytes:
    """UTF-8. Undecodable bytes in a command's arguments arrive as lone surrogates, and are spelled out."""
    return text.encode("utf-8", "backslashreplace")
