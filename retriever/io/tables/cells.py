"""Turn the values that callers write into what each kind of format can hold."""

import json
import math
import re
from collections.abc import Mapping, Sequence

from retriever.io.tables.model import Cell

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SPREADSHEET_ERRORS = frozenset(
    ("#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
)
# What a spreadsheet leaves of a long code, such as one of SNOMED CT.
ROUNDED_CODE = re.compile(r"[1-9]([.,]\d+)?E\+\d\d")
_NUMBER = r"[+-]([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?"
_SIGNS = r"[+-][-+/ ]*"


def looks_like_formula(cell: str) -> bool:
    """Say whether a spreadsheet would run this text as a formula. It cannot run -5, or signs alone such as ++."""
    return cell.startswith(FORMULA_STARTS) and not re.fullmatch(f"{_NUMBER}|{_SIGNS}", cell)


def unguarded(cell: str) -> str:
    """Take off the apostrophe that keeps a text from being a formula in CSV.

    >>> unguarded("'-ve"), unguarded("'tis")
    ('-ve', "'tis")
    """
    return cell[1:] if cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1) else cell


def as_json(cell: Cell) -> str:
    return json.dumps(_finite(cell), ensure_ascii=False)


def _finite(cell: Cell) -> Cell:
    """Replace NaN and infinity, which JSON lacks, by None."""
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if isinstance(cell, Mapping):
        return {key: _finite(item) for key, item in cell.items()}
    return [_finite(item) for item in cell]


def flatten(cell: Cell) -> str | int | float:
    """Fit a cell to a format without nesting: lists are joined by "|", deeper values are JSON, and None is ""."""
    if isinstance(cell, str | int):
        return cell
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else ""
    if cell is None:
        return ""
    if isinstance(cell, Sequence) and all(isinstance(item, str | int | float) for item in cell):
        return "|".join(map(str, cell))
    return as_json(cell)


def distinct_keys(header: Sequence[str]) -> list[str]:
    """Make names unique. An empty one becomes column_3, after its position, and a repeated one note_2."""
    keys: list[str] = []
    for position, name in enumerate(header, 1):
        key = base = name or f"column_{position}"
        copy = 1
        while key in keys or (key != name and key in header):
            copy += 1
            key = f"{base}_{copy}"
        keys.append(key)
    return keys


def encode(text: str) -> bytes:
    """Encode as UTF-8. Lone surrogates, which stand for bad bytes in a command's arguments, are spelled out."""
    return text.encode("utf-8", "backslashreplace")
