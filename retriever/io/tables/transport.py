"""Read a SAS transport file (.xpt), the format in which SDTM domains are submitted."""

import io
import math
from collections.abc import Sequence
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.tables.decoding import unknown_encoding
from retriever.io.tables.headers import locate
from retriever.io.tables.model import Column, Row, Table

_RECORD = 80


def is_transport(data: bytes) -> bool:
    return data.startswith((b"HEADER RECORD*******LIB", b"**COMPRESSED**"))


def read_transport(name: str, data: bytes, columns: Sequence[Column], encoding: str | None) -> Table:
    """A row's line is its observation's number."""
    if data.startswith(b"**COMPRESSED**"):
        raise RetrieverError(f"{name} was written by PROC CPORT, which only SAS reads. Use the XPORT engine.")
    if data.count(b"HEADER RECORD*******MEMB") > 1:
        raise RetrieverError(f"{name} holds several datasets. Write the one that you want to a file of its own.")
    try:
        values, about = _parse(name, data, encoding or "utf-8")
    except UnicodeError as error:
        raise RetrieverError(
            f"{name} is not valid {encoding or 'UTF-8'}. Name its --encoding, such as cp1252."
        ) from error
    # The format does not count its rows. All that shows a cut is a part of a row where the padding should be.
    start = data.find(b"HEADER RECORD*******OBS") + _RECORD
    rest = (len(data) - start) % max(1, sum(about.variable_storage_width.values()))
    if len(data) % _RECORD or data[len(data) - rest :].strip(b" \0"):
        raise _damaged(name)
    header = tuple(about.column_names)
    rows = zip(*(map(_text, values[column]) for column in header), strict=True)
    return Table(name, header, [Row(line, cells) for line, cells in enumerate(rows, 1)], locate(name, header, columns))


def _parse(name: str, data: bytes, encoding: str) -> tuple[Any, Any]:
    import pyreadstat

    try:
        "".encode(encoding)
    except LookupError as error:
        raise unknown_encoding(encoding) from error
    try:
        # Latin-1 keeps every byte, so that Python's codecs do the decoding.
        values, about = pyreadstat.read_xport(io.BytesIO(data), encoding="ISO-8859-1", output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, ValueError) as error:
        raise _damaged(name) from error
    decoded = {
        column: [value.encode("latin-1").decode(encoding) if isinstance(value, str) else value for value in own]
        for column, own in values.items()
    }
    return decoded, about


def _damaged(name: str) -> RetrieverError:
    return RetrieverError(f"{name} is a SAS transport file that is cut short or damaged. Copy it again, as binary.")


def _text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    return value if isinstance(value, str) else str(value.isoformat())
