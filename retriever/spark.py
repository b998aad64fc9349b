"""Normalize a column of a Spark DataFrame. It needs the extra `spark`. See docs/large-inputs.md."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakKeyDictionary

from retriever.batch.answering import Request, kinds_of
from retriever.batch.chunks import rows_at_once
from retriever.batch.frames import request_of
from retriever.datasets.given import names_of
from retriever.engine.engine import Engine
from retriever.errors import RetrieverError
from retriever.io.store import Manifest, read_consistently, write_archive
from retriever.io.tables import Batch, merge_headers
from retriever.io.tables.headers import quote_names
from retriever.io.tables.parquet_reader import repeat_rows
from retriever.io.tables.parquet_writer import arrow_table
from retriever.normalizer import as_path
from retriever.runtime.cores import limit_threads

try:
    # A client-only pyspark has no SparkContext or SparkFiles, so those are looked up only for a classic session.
    import pyspark
    from pyspark.sql import DataFrame, types
except ModuleNotFoundError as error:
    raise ImportError("retriever.spark needs the extra 'spark': pip install 'term-retriever[spark]'") from error

import pyarrow as pa

__all__ = ["normalize"]

# Executors that join later fetch an archive from the driver, so it is kept for as long as its context.
_shipped: WeakKeyDictionary["pyspark.SparkContext", dict[str, TemporaryDirectory[str]]] = WeakKeyDictionary()


def normalize(
    frame: DataFrame,
    column: str,
    index: str | Path,
    *,
    context: str | Iterable[str] = (),
    top_k: int | None = None,
    **options: Any,
) -> DataFrame:
    """Find the concept that each text in a column of a Spark DataFrame means.

    Args:
        frame: A DataFrame of a classic session. Spark Connect cannot ship the index.
        column: The name of the column with the texts.
        index: An index folder on the driver. It is sent to the executors once.
        context: The names of columns, such as a specimen or a unit, that help to choose a text's concept.
        top_k: If given, each row is repeated for its best `top_k` candidates, with a `rank`.
        **options: Other options of `Normalizer.normalize`, such as `precision` and `fast`.

    Returns:
        A lazy DataFrame with the columns of `frame`, followed by the result columns of `retriever normalize`.

    The example needs a Spark session and an index:

    >>> reports = spark.createDataFrame([("hair loss",)], ["verbatim"])  # doctest: +SKIP
    >>> normalize(reports, "verbatim", "hpo.idx").first().concept_name  # doctest: +SKIP
    'Alopecia'
    """
    if not hasattr(frame.sparkSession, "sparkContext"):
        raise RetrieverError(
            "Spark Connect has no SparkContext to ship the index with. Use a classic session, which needs the package "
            "pyspark and not pyspark-client."
        )
    read = [_column_position(frame, name) for name in (column, *names_of(context))]
    request = request_of(top_k, options)
    # A damaged index or a wrong option fails here, once, and not in every task.
    folder = as_path(index, "index")
    engine = Engine.load(folder, fast=bool(options.get("fast")))
    request.answer(engine, [])
    columns = request.columns(engine)
    archive = _ship_index(frame.sparkSession.sparkContext, folder)

    # mapInArrow looks columns up by name, which fails for a name with a dot and for one that occurs twice.
    plain = frame.toDF(*(f"c{number}" for number in range(len(frame.columns))))
    spark_types = {
        str: types.StringType(),
        float: types.DoubleType(),
        int: types.LongType(),
        list: types.ArrayType(types.StringType()),
    }
    added = [types.StructField(f"r{number}", spark_types[kind]) for number, kind in enumerate(kinds_of(columns))]
    schema = types.StructType([*plain.schema.fields, *added])
    given = plain.select("*", *(plain[at].cast("string").alias(f"t{number}") for number, at in enumerate(read)))
    answered = given.mapInArrow(partial(_answer_partition, archive, request, schema.names, len(frame.columns)), schema)
    return answered.toDF(*merge_headers(frame.columns, columns.header))


def _column_position(frame: DataFrame, column: str) -> int:
    """Find a column by its exact name or, failing that, in any case."""
    names = frame.columns
    found = [at for at, name in enumerate(names) if name == column]
    found = found or [at for at, name in enumerate(names) if name.casefold() == str(column).casefold()]
    if len(found) != 1:
        fault = "several columns" if found else "no column"
        raise RetrieverError(f"The DataFrame has {fault} {column!r}. Its columns are {quote_names(names)}.")
    if isinstance(kind := frame.schema[found[0]].dataType, types.ArrayType | types.MapType | types.StructType):
        raise RetrieverError(f"The column {column!r} holds {kind.simpleString()}, not text. Give each text a row.")
    return found[0]


def _ship_index(context: "pyspark.SparkContext", folder: Path) -> str:
    """Send the index to the executors, unless they have it as it is now, and return the archive's name."""
    sent = _shipped.setdefault(context, {})

    def pack(manifest: Manifest) -> tuple[str, TemporaryDirectory[str] | None]:
        if (name := f"retriever-{manifest.state}.zip") in sent:
            return name, None
        scratch = TemporaryDirectory(prefix="retriever-spark-")
        write_archive(manifest, Path(scratch.name, name))
        return name, scratch

    name, scratch = read_consistently(folder, pack)
    if scratch:
        context.addArchive(Path(scratch.name, name).as_uri())
        sent[name] = scratch
    return name


@cache
def _cached_engine(folder: str) -> Engine:
    """Open an index once in each worker process, which Spark reuses between tasks."""
    return Engine.load(Path(folder), fast=True)  # The transformer is loaded by the first task that needs it.


def _answer_partition(
    archive: str, request: Request, names: list[str], width: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Answer one partition, in a worker. After the user's `width` columns come the texts, and then any context."""
    task, most, engine = pyspark.TaskContext.get(), rows_at_once(request.options["top_k"]), None
    for batch in batches:
        if engine is None:
            limit_threads(task.cpus() if task else 1)
            engine = _cached_engine(pyspark.SparkFiles.get(archive))
        kinds = kinds_of(request.columns(engine))
        for start in range(0, len(batch), most):
            table = pa.Table.from_batches([batch.slice(start, most)])
            context = table.select(range(width + 1, table.num_columns))
            answers = request.answer(
                engine, table.column(width).to_pylist(), context.to_pylist() if context.num_columns else None
            )
            own = repeat_rows(table.select(range(width)), [len(rows) for rows in answers])
            added = arrow_table(names[own.num_columns :], Batch([row for rows in answers for row in rows]), kinds)
            yield from pa.Table.from_arrays([*own.columns, *added.columns], names).to_batches()
