"""Read Parquet, a few rows at a time. Imported only when a file turns up, as pyarrow is slow to load."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from retriever.errors import RetrieverError
from retriever.io.archives import BLOCK, Member, check_expansion
from retriever.io.rereadable import Rereadable
from retriever.io.spool import seekable
from retriever.io.streams import row_size_error
from retriever.io.tables.headers import locate, quote_names
from retriever.io.tables.model import Column, Row, Stream
from retriever.runtime import limits

_ROWS_AT_ONCE = 512
_BYTES_AT_ONCE = 2**22
# In the schema's metadata, for the writer: the file has the timestamps that Spark and Hive write and expect.
INT96 = b"retriever.int96"


def read_parquet(member: Member, columns: Sequence[Column]) -> Stream:
    """Open a Parquet file as a table of text cells. A row's line is its number."""
    with _opened(member) as file:
        schema = file.schema_arrow
        # Other programs' metadata lists the columns too, and Spark would see only those.
        kept = {key: value for key, value in (schema.metadata or {}).items() if key == b"pandas"}
        if any(file.schema.column(at).physical_type == "INT96" for at in range(len(file.schema))):
            kept[INT96] = b""
    header = tuple(schema.names)
    positions = locate(member.name, header, columns)
    for role, at in positions.items():
        if role == "text" and pa.types.is_nested(schema.types[at]):
            raise RetrieverError(
                f"{member.name}: {quote_names([header[at]])} holds lists or records. Give each text a row."
            )
    rows = Rereadable(member.name, lambda _: _rows(member))
    return Stream(header, rows, positions, _TypedRows(member, schema.with_metadata(kept)))


class _TypedRows:
    """The file's rows in their own types, handed out in order."""

    def __init__(self, member: Member, schema: pa.Schema) -> None:
        self._member, self._schema, self._batches = member, schema, _batches(member)
        self._ready: list[pa.RecordBatch] = []

    def bounded(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Guard a reader that keeps all the rows, since a few bytes of Parquet can stand for any number of them."""
        with seekable(self._member) as stream:
            stored, expanded = stream.seek(0, os.SEEK_END) / self._member.packed, 0
        for row in rows:
            expanded += sum(map(len, row.cells)) + len(row.cells)
            check_expansion(self._member.name, expanded, stored, "save it as CSV")
            yield row

    def take(self, repeats: Sequence[int]) -> pa.Table:
        """Return the next rows, each as often as `repeats` says."""
        while sum(map(len, self._ready)) < len(repeats) and (batch := next(self._batches, None)) is not None:
            self._ready.append(batch)
        table = pa.Table.from_batches(self._ready, self._schema)
        self._ready = table.slice(len(repeats)).to_batches()
        return repeat_rows(table.slice(0, len(repeats)), repeats)


def repeat_rows(table: pa.Table, repeats: Sequence[int]) -> pa.Table:
    """Repeat each row of `table` as many times as `repeats` says, which is at least once."""
    if sum(repeats) == len(repeats):
        return table
    try:
        return table.take([at for at, count in enumerate(repeats) for _ in range(count)])
    except pa.ArrowNotImplementedError:  # Views of strings, which Polars writes.
        rows = [table.slice(at, 1) for at, count in enumerate(repeats) for _ in range(count)]
        return pa.concat_tables(rows).combine_chunks()


@contextmanager
def _opened(member: Member) -> Iterator[pq.ParquetFile]:
    with seekable(member) as stream:
        try:
            # Unbuffered, a whole row group is read at once. As nanoseconds, the year 9999 would overflow.
            yield pq.ParquetFile(
                stream,
                buffer_size=BLOCK,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
                page_checksum_verification=True,
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise RetrieverError(
                f"{member.name} is a Parquet file that is cut short, damaged or encrypted. Copy or export it again."
            ) from error


def _batches(member: Member) -> Iterator[pa.RecordBatch]:
    with _opened(member) as file:
        line = 1
        for number in range(file.num_row_groups):
            group = file.metadata.row_group(number)
            size = max(1, group.total_byte_size // max(1, group.num_rows))
            if size > limits.MAX_ROW_BYTES:
                raise row_size_error(member.name, line)
            rows = max(1, min(_ROWS_AT_ONCE, _BYTES_AT_ONCE // size))
            yield from file.iter_batches(rows, [number], use_threads=False)
            line += group.num_rows


def _rows(member: Member) -> Iterator[Row]:
    line = 0
    for batch in _batches(member):
        columns = []
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            try:
                columns.append(_texts(column))
            except (pa.ArrowException, ValueError, OverflowError) as error:
                raise RetrieverError(
                    f"{member.name}, lines {line + 1} to {line + len(batch)}: a value of {quote_names([name])} is "
                    "damaged or out of range, as a date outside the years 1 to 9999 is. Mend it, or export that column "
                    "as text."
                ) from error
        for cells in zip(*columns, strict=True):
            line += 1
            if sum(map(len, cells)) > limits.MAX_ROW_CHARACTERS:
                raise row_size_error(member.name, line)
            yield Row(line, cells)


def _texts(column: pa.Array) -> list[str]:
    if pa.types.is_float32(column.type):
        # Widened directly, 0.1 would read 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    return [value if type(value) is str else _text(value) for value in column.to_pylist()]


def _text(value: Any) -> str:
    """Spell a value as the other formats do: no ".0" on a whole number, ISO 8601 times, lists joined by "|"."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bytes):
        return _bytes_text(value)
    if isinstance(value, list) and not any(isinstance(item, list | dict | tuple) for item in value):
        return "|".join(map(_text, value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_text)
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def _bytes_text(value: bytes) -> str:
    """Show binary as UTF-8 text, which is how older programs store strings, or else in hexadecimal."""
    try:
        return value.hex() if b"\0" in value else value.decode()
    except UnicodeDecodeError:
        return value.hex()
