"""Normalize a column of a pandas DataFrame."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas

from retriever.batch.answering import Request, kinds_of
from retriever.datasets.given import cell_texts, layout_with
from retriever.datasets.table import text_columns
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError
from retriever.io.tables import merge_headers
from retriever.io.tables.cells import flatten
from retriever.io.tables.headers import locate

_DTYPES = {str: "str", list: "str", float: "float64", int: "Int64"}


def request_of(top_k: int | None, options: Mapping[str, Any]) -> Request:
    """Check the options for a DataFrame, of pandas or of Spark. With a `top_k`, each candidate gets a row."""
    checked = QueryOptions.from_python(top_k=top_k, **options)
    # An iterator among the options could not be read a second time.
    listed = {"top_k": checked.top_k, "sources": sorted(checked.sources), "restrict": dict(checked.restriction)}
    return Request({**options, **listed}, None if top_k is None else "rows")


def normalize_frame(
    engine: Engine,
    data: "pandas.Series[Any] | pandas.DataFrame",
    column: Hashable | None,
    context: str | Iterable[str],
    request: Request,
) -> pandas.DataFrame:
    """Do the work of `Normalizer.normalize_frame`. Rows are matched by position, so any index will do."""
    layout = layout_with(context, None if column is None else str(column))
    if isinstance(data, pandas.DataFrame):
        own, found = data, locate("The DataFrame", list(map(str, data.columns)), text_columns(layout))
        texts = data.iloc[:, found.pop("text")]
    elif not isinstance(data, pandas.Series):
        raise RetrieverError(
            f"Give a pandas Series or DataFrame, not {type(data).__name__}. For a list, use normalize."
        )
    elif column is not None or layout.context_columns:
        raise RetrieverError("A Series has no columns to choose among. Give the whole DataFrame.")
    else:
        own, found, texts = pandas.DataFrame(index=data.index), {}, data
    values = zip(*(cell_texts(own.iloc[:, at]) for at in found.values()), strict=True)
    contexts = [dict(zip(found, row, strict=True)) for row in values] if found else None
    answers, columns = request.answer(engine, texts.tolist(), contexts), request.columns(engine)

    rows = [row for own_rows in answers for row in own_rows]
    names = merge_headers(list(map(str, own.columns)), columns.header)[own.shape[1] :]
    frame = own.take(np.repeat(np.arange(len(own)), np.array(list(map(len, answers)), dtype=int)))
    added = {
        name: pandas.Series([flatten(row[at]) if kind is list else row[at] for row in rows], dtype=_DTYPES[kind]).array
        for at, (name, kind) in enumerate(zip(names, kinds_of(columns), strict=True))
    }
    return frame.assign(**added)
