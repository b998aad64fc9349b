"""Read a SAS transport file (.xpt), the format in which SDTM domains are submitted."""

import io
from collections.abc import Sequence

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.streams import blocks_of, detect_encoding, report_encoding
from retriever.io.tables.headers import locate
from retriever.io.tables.model import Column, Row, Table
from retriever.io.tables.statistics_reader import column_texts

XPT = (b"HEADER RECORD*******LIB", b"**COMPRESSED**")  # How such a file starts.
_RECORD = 80


def read_xpt(member: Member, columns: Sequence[Column], encoding: str | None) -> Table:
    """Read the file's one dataset whole. A row's line is the number of its observation."""
    import pyreadstat

    name, data = member.name, member.read()
    if data.startswith(b"**COMPRESSED**"):
        raise RetrieverError(f"{name} was written by PROC CPORT, which only SAS reads. Use the XPORT engine.")
    if data.count(b"HEADER RECORD*******MEMB") > 1:
        raise RetrieverError(f"{name} holds several datasets. Write the one that you want to a file of its own.")
    damaged = RetrieverError(f"{name} is a SAS transport file that is cut short or damaged. Copy it again, as binary.")
    try:
        # Latin-1 keeps every byte, so that the cells can be decoded like any other text.
        values, about = pyreadstat.read_xport(io.BytesIO(data), encoding="ISO-8859-1", output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, ValueError) as error:
        raise damaged from error
    # The format does not count its rows. All that shows a cut is a part of a row where the padding should be.
    start = data.find(b"HEADER RECORD*******OBS") + _RECORD
    rest = (len(data) - start) % max(1, sum(about.variable_storage_width.values()))
    if len(data) % _RECORD or data[len(data) - rest :].strip(b" \0"):
        raise damaged
    header = tuple(about.column_names)
    raw = [[text.encode("latin-1") for text in column_texts(values, about, column)] for column in header]
    codec = detect_encoding(next((cell for cells in raw for cell in cells if not cell.isascii()), b""), encoding)
    if not encoding:
        report_encoding(blocks_of(member), codec)
    try:
        rows = [Row(n, tuple(cell.decode(codec) for cell in row)) for n, row in enumerate(zip(*raw, strict=True), 1)]
    except UnicodeError as error:
        raise RetrieverError(f"{name} is not valid {encoding or codec}. Name its --encoding.") from error
    return Table(name, header, rows, locate(name, header, columns))
