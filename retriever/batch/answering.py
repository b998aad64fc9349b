"""Turn texts into the result cells that are added to their rows. Runs over files and Spark share this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from retriever.batch.journal import Answers
from retriever.engine.columns import ResultColumns
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.language.context import Context

_KINDS = {"part": int, "score": float, "confidence": float, "flags": list, "rank": int}


@dataclass(frozen=True)
class Request:
    """What to answer: the `options` of `normalize`, and how to list `candidates` (None, "nested" or "rows")."""

    options: Mapping[str, Any] = field(default_factory=dict)
    candidates: str | None = None

    def columns(self, engine: Engine) -> ResultColumns:
        return ResultColumns(engine.detail_columns, self.candidates, bool(self.options.get("split_composites")))

    def answer(
        self, engine: Engine, texts: Sequence[str | None], context: Sequence[Context | None] | None = None
    ) -> Answers:
        columns, options = self.columns(engine), QueryOptions.of(**self.options)
        return [list(columns.rows(result)) for result in engine.normalize(texts, options, context)]


def kinds_of(columns: ResultColumns) -> list[type]:
    """Return each result column's type, for formats such as Parquet that state it."""
    return [_KINDS.get(name, str) for name in columns.header]
