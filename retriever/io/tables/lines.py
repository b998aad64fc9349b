"""Write rows as lines of CSV, TSV or JSON Lines."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from retriever.io.tables.cells import as_json, flatten
from retriever.io.tables.model import Batch, Cell

logger = logging.getLogger(__name__)

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = r"[+-]([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?"


def looks_like_formula(cell: str) -> bool:
    return cell.startswith(FORMULA_STARTS) and not re.fullmatch(_NUMBER, cell)


def delimited_lines(header: Sequence[str], batches: Iterable[Batch], delimiter: str) -> Iterator[str]:
    """The header's line, and then each batch's lines as one text."""
    buffer = io.StringIO()
    # The csv module quotes a cell for the characters of its line ending, so it gets both and the CR is cut off after.
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator="\r\n")
    guarded = 0
    for batch in chain([Batch([header])], batches):
        lines = []
        for row in batch.rows:
            cells = [flatten(cell) for cell in row]
            for position, cell in enumerate(cells):
                if isinstance(cell, str) and looks_like_formula(cell):
                    cells[position] = f"'{cell}"
                    guarded += 1
            buffer.seek(0)
            buffer.truncate()
            writer.writerow(cells)
            lines.append(buffer.getvalue().removesuffix("\r\n") + "\n")
        yield "".join(lines)
    if guarded:
        logger.warning(
            "Put an apostrophe before %s that a spreadsheet would run as a formula. "
            "The jsonl, xlsx and parquet formats keep cells exactly.",
            "1 cell" if guarded == 1 else f"{guarded} cells",
        )


def json_lines(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[str]:
    keys = distinct_keys(header)
    for row in rows:
        line = as_json(dict(zip(keys, row, strict=True)))
        # JSON allows these as they are, but many readers end a line at them.
        yield re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"


def distinct_keys(header: Sequence[str]) -> list[str]:
    """An empty name becomes column_3 after its position, and a repeated one note_2, note_3 and so on."""
    keys: list[str] = []
    for position, name in enumerate(header, 1):
        key = base = name or f"column_{position}"
        copy = 1
        while key in keys or (key != name and key in header):
            copy += 1
            key = f"{base}_{copy}"
        keys.append(key)
    return keys
