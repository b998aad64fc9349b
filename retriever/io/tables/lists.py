"""Read the cells of a table that hold lists, such as a concept's synonyms."""

import ast
import json
import re
from contextlib import suppress

from retriever.io.tables.cells import SPREADSHEET_ERRORS
from retriever.io.tables.model import Table

# A list as pandas, numpy (without commas) and JSON write one into a cell: of quoted texts, numbers and gaps.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\d++(?:\.\d++)?|nan|None|null""")
_WRITTEN_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})(?:\s*+,\s*+|\s++|(?=\])))*+\]")


def list_items(cell: str, separator: str = "|") -> list[str]:
    """Split a cell into its items. A line break separates too, and an error value such as #N/A is no item.

    >>> list_items("a | b\\n#N/A\\nc"), list_items("['a', 'b, c']"), list_items("[D]Headache")
    (['a', 'b', 'c'], ['a', 'b, c'], ['[D]Headache'])
    """
    items = (item.strip() for item in _split(cell.strip(), separator))
    return [item for item in items if item and item not in SPREADSHEET_ERRORS]


def seems_joined_by_semicolons(table: Table, role: str) -> bool:
    """Tell whether a column's lists seem to be joined by semicolons. They are not split, since a name may hold one."""
    cells = [cell for row in table.rows if (cell := table.cell(row, role).strip())]
    return 4 * sum(";" in cell for cell in cells) > len(cells) and not any(re.search("[|\n]", c) for c in cells)


def _split(cell: str, separator: str) -> list[str]:
    if _WRITTEN_LIST.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            return list(map(_unquoted, _ITEM.findall(cell)))
    return [item for line in cell.splitlines() for item in line.split(separator)]


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item if item[0].isdecimal() else ""
    with suppress(ValueError):
        return str(json.loads(item))
    return str(ast.literal_eval(item))
