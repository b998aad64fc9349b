"""Results as the columns of an output table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from retriever.engine.result import Candidate, Result
from retriever.io.tables import Cell
from retriever.language.context import split_context

_ANSWER = ("concept_id", "concept_name", "score", "confidence", "decision", "matched_text", "matched_source", "flags")
_CANDIDATE = ("concept_id", "concept_name", "score", "matched_text", "matched_source")


@dataclass(frozen=True)
class ResultColumns:
    """`details` are the terminology's own columns. Candidates are left out, `"nested"` or given as `"rows"`."""

    details: Sequence[str]
    candidates: str | None
    parts: bool = False  # Whether each finding of a text gets a numbered row.

    @property
    def header(self) -> list[str]:
        last = {None: [], "nested": ["candidates"], "rows": ["rank"]}[self.candidates]
        return [*(("part", "part_text") if self.parts else ()), *_ANSWER, *self.details, *last]

    def rows(self, result: Result) -> Iterator[list[Cell]]:
        for number, part in enumerate(result.parts if self.parts and result.parts else [result], 1):
            yield from self._rows(part, {"part": number, "part_text": split_context(part.text)[0]})

    def _rows(self, result: Result, part: dict[str, Cell]) -> Iterator[list[Cell]]:
        first = part | {column: getattr(result, column) for column in _ANSWER}
        first |= {**result.details, "rank": 1 if result.candidates else None}
        if self.candidates == "nested":
            first["candidates"] = [_fields(candidate) for candidate in result.candidates]
        yield [first.get(column) for column in self.header]
        # The first row of an approved term has all of its concepts already.
        if self.candidates == "rows" and not result.parts:
            # The confidence, the decision and the flags speak of the answer, not of those behind it.
            for rank, candidate in enumerate(result.candidates[1:], 2):
                fields = part | _fields(candidate) | {"rank": rank}
                yield [fields.get(column) for column in self.header]


def _fields(candidate: Candidate) -> dict[str, Cell]:
    return {**{column: getattr(candidate, column) for column in _CANDIDATE}, **candidate.details}
