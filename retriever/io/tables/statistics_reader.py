"""Read the data files of statistics programs: SAS (.sas7bdat), SPSS (.sav) and Stata (.dta)."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables.headers import locate
from retriever.io.tables.model import Column, Row, Table
from retriever.io.tables.sheet_cells import cell_text

# How each format starts, with its program and pyreadstat's function for it.
STATISTICS = {
    bytes(12) + b"\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    **dict.fromkeys((b"$FL2", b"$FL3"), ("SPSS", "read_sav")),
    b"<stata_dta>": ("Stata", "read_dta"),
    # Up to Stata 12: the format's version, the byte order, and a 1.
    **{bytes([version, order, 1]): ("Stata", "read_dta") for version in range(104, 116) for order in (1, 2)},
}


def read_statistics(member: Member, columns: Sequence[Column], encoding: str | None) -> Table:
    """Read a dataset whole, in the encoding that it declares unless one is given. A row's line is its number."""
    import pyreadstat

    data = member.read()
    program, function = next(kind for start, kind in STATISTICS.items() if data.startswith(start))
    try:
        values, about = getattr(pyreadstat, function)(io.BytesIO(data), encoding=encoding, output_format="dict")
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        OverflowError,
        ValueError,
        TypeError,
        MemoryError,
    ) as error:
        raise RetrieverError(
            f"{member.name} is a data file of {program} that cannot be read ({error}). If it is cut short or damaged, "
            "copy it again, as binary; if its letters are at fault, name its --encoding."
        ) from error
    header = tuple(name or "" for name in about.column_names)
    cells = zip(*(column_texts(values, about, name) for name in about.column_names), strict=True)
    rows = [Row(line, row) for line, row in enumerate(cells, 1)]
    return Table(member.name, header, rows, locate(member.name, header, columns))


def column_texts(values: Mapping[str, Any], about: Any, name: str) -> Iterator[str]:
    """Spell the values of a column that pyreadstat has read, as their program shows them."""
    # Stata and SPSS often store a text as a number with a label. SAS's Z8. and SPSS's N8 pad a code with zeros.
    labels = about.variable_value_labels.get(name, {})
    padded = re.fullmatch(r"(?:[ZN]|%0)(\d\d?)(?:\.0?[fg]?)?", about.original_variable_types.get(name) or "")
    number_format = "0" * int(padded[1]) if padded else ""
    return (cell_text(labels.get(value, value), number_format) for value in values[name])
