"""A random sample of an upload's rows. Once it is reviewed, it shows the precision of `auto` and can calibrate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from pydantic import BaseModel

from retriever.datasets.decision_log import Decision
from retriever.datasets.decisions import as_example
from retriever.datasets.example import Example
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.io.files import replacing
from retriever.service.choices import has_concepts
from retriever.service.session import ReviewSession
from retriever.service.uploads import Upload

_FILE = "sample.json"


class Draw(BaseModel):
    """A text of the sample, with how many of its rows were drawn, and its concept if it was `auto` at the time."""

    line: int
    rows: int
    auto: str | None


class _Saved(BaseModel):
    draws: list[Draw]


@dataclass(frozen=True)
class Sample:
    """The texts of the rows that were drawn, by item number, with what reviewers have decided on them one by one."""

    draws: dict[int, Draw]
    decisions: dict[int, Decision]

    @staticmethod
    def draw(upload: Upload, proposals: Sequence[Result], statuses: Sequence[str], rows: int, among: str) -> None:
        """Draw rows from the "auto" ones or from "all", and keep them as the upload's sample.

        Precision is a share of rows, so every row has the same chance, and a common text may be drawn several times.
        """
        if upload.items[0].audit:
            raise RetrieverError("An audit holds only suspect rows, so a sample of it would show nothing.")
        counts = {n: item.count for n, item in enumerate(upload.items) if item.count and among in ("all", statuses[n])}
        if not counts:
            raise RetrieverError("This file has no auto rows to draw from.")
        drawn = Counter(Random().sample(list(counts), min(rows, sum(counts.values())), counts=counts.values()))
        draws = [
            Draw(line=upload.items[n].line, rows=times, auto=proposals[n].concept_id if statuses[n] == "auto" else None)
            for n, times in drawn.items()
        ]
        with replacing(upload.folder / _FILE) as stream:
            stream.write(_Saved(draws=draws).model_dump_json().encode())
        upload.samples += 1

    @classmethod
    def load(cls, session: ReviewSession, upload: Upload) -> "Sample | None":
        """Read an upload's sample, if one was drawn."""
        if not (path := upload.folder / _FILE).exists():
            return None
        numbers = {item.line: number for number, item in enumerate(upload.items)}
        saved = _Saved.model_validate_json(path.read_bytes())
        draws = {numbers[draw.line]: draw for draw in saved.draws if draw.line in numbers}
        decisions = zip(draws, session.decisions_on(upload.items[number].key for number in draws), strict=True)
        # Nobody looked at the texts of a batch one by one, so it says nothing of precision.
        return cls(draws, {number: decision for number, decision in decisions if decision and not decision.batch})

    def summary(self) -> dict[str, Any]:
        """Count the sample's rows. When all are reviewed, give the 95% Wilson interval of the precision too."""
        judged = [(self.draws[number], decision) for number, decision in self.decisions.items()]
        auto = sum(draw.rows for draw, _ in judged if draw.auto)
        right = sum(draw.rows for draw, decision in judged if draw.auto and has_concepts(decision, draw.auto))
        left = len(self.draws) - len(judged)
        return {
            "rows": sum(draw.rows for draw in self.draws.values()),
            "texts_left": left,
            "auto": auto,
            "right": right,
            "interval": _interval(right, auto) if auto and not left else None,
        }

    def labelled(self) -> list[tuple[Decision, Example]]:
        """Give an example for each row that has a concept. Each was drawn on its own, and so is a document."""
        if len(self.decisions) < len(self.draws):
            raise RetrieverError("Review all of the sample first.")
        return [
            (decision, replace(example, document=f"{example.document}, row {row + 1}"))
            for number, decision in self.decisions.items()
            if (example := as_example(decision)).label
            for row in range(self.draws[number].rows)
        ]


def _interval(right: int, rows: int) -> tuple[float, float]:
    from scipy.stats import binomtest

    low, high = binomtest(right, rows).proportion_ci(method="wilson")
    return float(low), float(high)
