"""Tables and examples as Python callers give them: a path, a DataFrame or tuples."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from retriever.datasets.example import Example, ExampleLike, as_examples
from retriever.datasets.table import Layout, examples_of, read_coded, read_examples
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables.cells import encode, flatten, looks_like_formula

if TYPE_CHECKING:
    import pandas

TableLike: TypeAlias = "str | Path | pandas.DataFrame"
Examples: TypeAlias = "TableLike | Iterable[ExampleLike]"


def is_frame(given: object) -> TypeGuard["pandas.DataFrame"]:
    """Whether a value is a pandas DataFrame, told without importing pandas."""
    return hasattr(given, "iloc") and hasattr(type(given), "columns")


def source_of(table: object, what: str) -> Any:
    """Turn a path into a text and a DataFrame into a `Member`, which the readers open. `what` names it in an error."""
    if isinstance(table, str | os.PathLike):
        return str(os.fspath(table))
    if not is_frame(table):
        raise RetrieverError(f"{what} must be a path or a pandas DataFrame, not {type(table).__name__}.")
    return _as_parquet(table)


def names_of(given: object) -> list[str]:
    """List the names in an argument that takes one or several.

    >>> names_of("fluid"), names_of(["fluid", 2]), names_of(None)
    (['fluid'], ['fluid', '2'], [])
    """
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [] if given is None else [str(name) for name in (given if several else [given])]  # type: ignore[attr-defined]


def layout_with(context: object, text_column: str | None = None) -> Layout:
    """The layout of a table with these context columns."""
    return Layout(text_column=text_column, context_columns=tuple(names_of(context)))


def given_examples(given: "Examples | None", context: object = ()) -> list[Example]:
    """Read the examples of a file or a DataFrame with its `context` columns, or check those that are tuples.

    >>> given_examples([("weak knees", "Asthenia")]) == [Example("weak knees", "Asthenia")]
    True
    """
    if is_frame(given) and not len(given):
        return []
    if is_frame(given) or isinstance(given, str | os.PathLike):
        return read_examples([source_of(given, "The examples")], layout_with(context))
    if not isinstance(given, Iterable | None):
        raise RetrieverError(f"Examples are tuples, a DataFrame or a path, not {type(given).__name__}.")
    if names_of(context) and given is not None:
        raise RetrieverError("Only a table has context columns. In a tuple, the context is the fourth item.")
    return as_examples(() if given is None else given)  # type: ignore[arg-type]


def rows_to_score(given: Examples, context: object = ()) -> list[Example]:
    """Read a test set. Unlike examples to learn from, all its rows count, whatever a reviewer decided."""
    if is_frame(given) or isinstance(given, str | os.PathLike):
        return examples_of(read_coded(source_of(given, "The test rows"), layout_with(context)))
    return given_examples(given, context)


def without_guard(cell: str) -> str:
    """Take off the apostrophe with which our CSV files keep a spreadsheet from running a text.

    >>> without_guard("'-ve test"), without_guard("'flu")
    ('-ve test', "'flu")
    """
    return cell[1:] if cell.startswith("'") and looks_like_formula(cell[1:]) else cell


def cell_texts(column: "pandas.Series[Any]") -> list[str]:
    """Spell a column's values as a file would: a missing one is empty, and a whole number has no ".0"."""
    texts = (
        "" if missing else str(value).removesuffix(".0") if isinstance(value, float) else value
        for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    )
    return [encode(str(flatten(text) if isinstance(text, list | tuple) else text)).decode() for text in texts]


def _as_parquet(frame: "pandas.DataFrame") -> Member:
    """Make a file in memory, so that a DataFrame's columns are found and its rows counted just as a file's are."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = [pa.array(cell_texts(column), pa.string()) for _, column in frame.items()]
    stream = io.BytesIO()
    pq.write_table(pa.table(columns, list(map(str, frame.columns))), stream, compression="none", use_dictionary=False)
    return Member.of_bytes("the DataFrame", stream.getvalue())
