"""Stream the tables of an OMOP vocabulary download from Athena."""

import csv
import re
from collections.abc import Iterator
from operator import itemgetter

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.streams import numbered_lines

_QUOTED = re.compile(r'"((?:[^"]|"")*(?:""|,)(?:[^"]|"")*)"')


def athena_rows(member: Member, encoding: str | None, *columns: str, holding: str = "") -> Iterator[tuple[str, ...]]:
    """Yield these columns of each row. For speed, a line without the text `holding` may be checked and then skipped.

    Athena separates by tabs and quotes nothing, whatever ".csv" suggests. A copy that a spreadsheet or a database
    wrote is read as the CSV that it is.
    """
    lines = numbered_lines(member, encoding)
    number, first = next(lines, (1, ""))
    delimiter = max("\t,;", key=first.count)
    literal = delimiter == "\t" and '"' not in first
    header = [name.strip().lower() for name in _cells(member, number, first, delimiter)]
    if missing := [column for column in columns if column not in header]:
        raise RetrieverError(f"{member.name} has no column {' or '.join(missing)} in its first line.")
    chosen, width = itemgetter(*map(header.index, columns)), len(header)
    ids = [header.index(column) for column in columns if re.fullmatch(r"concept_id(_\d)?", column)]
    for number, line in lines:
        if literal and holding not in line and line.count("\t") == width - 1:
            continue
        cells = line.split("\t") if literal else _cells(member, number, line, delimiter)
        if len(cells) != width or not all(cells[at].isdecimal() for at in ids):
            if not any(map(str.strip, cells)):
                continue
            fault = (
                f"expected {width} cells and found {len(cells)}" if len(cells) != width else "ids must be whole numbers"
            )
            raise RetrieverError(
                f"{member.name}, line {number}: {fault}. The file is cut short or was edited; unpack it again."
            )
        if literal and '"' in line:
            # Saved anew with tabs, a cell with a quote or a comma gets quotes of its own.
            cells = [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell for cell in cells]
        yield chosen(cells)


def _cells(member: Member, number: int, line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True), [])
    except csv.Error as error:
        raise RetrieverError(
            f"{member.name}, line {number}: a double quote is not closed where its cell ends."
        ) from error
