"""Turn rows into Arrow's columns, and write those as Parquet."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from retriever.io.tables.cells import distinct_keys, encode, flatten
from retriever.io.tables.model import Batch, Cell
from retriever.io.tables.parquet_reader import INT96

_GROUP_ROWS = 2**15
_GROUP_BYTES = 2**24


def arrow_table(header: Sequence[str], batch: Batch, kinds: Sequence[type] | None) -> pa.Table:
    """Turn a batch into an Arrow table. Without `kinds`, each column's type is inferred from its cells."""
    columns = list(zip(*batch.rows, strict=True)) or [()] * len(header)
    kinds = kinds or [_kind(cells) for cells in columns]
    table = pa.table({}) if batch.originals is None else batch.originals
    arrays = [*table.columns, *map(_array, columns[table.num_columns :], kinds[table.num_columns :])]
    fields = [*table.schema, *(pa.field("", array.type) for array in arrays[table.num_columns :])]
    named = [field.with_name(name) for field, name in zip(fields, distinct_keys(header), strict=True)]
    return pa.Table.from_arrays(arrays, schema=pa.schema(named, table.schema.metadata))


def _kind(cells: Sequence[Cell]) -> type:
    filled = [cell for cell in cells if cell is not None]
    if filled and all(isinstance(cell, int) and abs(cell) < 2**63 for cell in filled):
        return int
    return float if filled and all(isinstance(cell, float) for cell in filled) else str


def _array(cells: Sequence[Cell], kind: type) -> pa.Array:
    if kind is not str:
        return pa.array(cells, {float: pa.float64(), int: pa.int64(), list: pa.list_(pa.string())}[kind])
    return pa.array([None if cell is None else encode(str(flatten(cell))) for cell in cells], pa.string())


def parquet_blocks(header: Sequence[str], batches: Iterable[Batch], kinds: Sequence[type] | None) -> Iterator[bytes]:
    """Yield the file's bytes, a row group at a time. There must be a batch, if only an empty one."""
    tables = (arrow_table(header, batch, kinds) for batch in batches)
    first, sink = next(tables), io.BytesIO()
    metadata = dict(first.schema.metadata or {})
    int96 = metadata.pop(INT96, None) is not None
    schema = first.schema.with_metadata(metadata)
    with pq.ParquetWriter(sink, schema, use_deprecated_int96_timestamps=int96, write_page_checksum=True) as writer:
        for group in _row_groups(chain([first], tables)):
            writer.write_table(group)
            yield sink.getvalue()
            sink.truncate(sink.seek(0))  # The writer keeps count of its position by itself.
    yield sink.getvalue()


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        held.append(table)
        rows, size = rows + len(table), size + table.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pa.concat_tables(held)
            held, rows, size = [], 0, 0
    if rows:
        yield pa.concat_tables(held)
