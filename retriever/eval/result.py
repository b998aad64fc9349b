"""The scores of one index on one test file, as `retriever.evaluate` returns them and the command prints them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retriever.datasets.example import Example
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError
from retriever.eval.evaluation import DEPTH, JudgedRow
from retriever.eval.predictions import COLUMNS, prediction_cells
from retriever.eval.provenance import describe_files, describe_lexicon, describe_model, provenance_lines
from retriever.eval.scores import MEASURES, full_scores
from retriever.io.tables import Cell
from retriever.io.tables.cells import flatten
from retriever.runtime.messages import counted

if TYPE_CHECKING:
    import pandas

_TITLES = {"overall": "overall", "in": "IN", "out": "OUT", "new_text": "new text"}


@dataclass(frozen=True)
class Scores:
    """The measures on one subset of the test rows, as fractions. They are NaN if it has no rows.

    Attributes:
        n: The number of rows.
        accuracy: The share whose first candidate is right.
        accuracy_interval: Its 95% interval, from resampling documents.
        accuracy_at_5: The share with a right one among the first five.
        mrr: The mean reciprocal rank, down to rank 10.
        f1: F1, averaged over the labels.
    """

    n: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    accuracy_at_5: float
    mrr: float
    f1: float


class Evaluation:
    """What `evaluate` returns. It prints as `retriever evaluate` does. A measure with no rows to rest on is NaN.

    Attributes:
        overall: The `Scores` of all rows that have a label.
        in_: Those of the rows whose concepts training had (IN).
        out: Those of the other rows (OUT).
        new_text: Those of the rows whose text is no entry of the index.
        auto_coverage: The share of the rows that are `auto`.
        auto_precision: The share of those that is right.
        calibration_error: The mean gap between confidence and accuracy.
    """

    def __init__(
        self,
        engine: Engine,
        judged: Sequence[JudgedRow],
        options: QueryOptions,
        train: Sequence[Example] | None,
        index: "pandas.Index[Any] | None",
    ) -> None:
        # Examples may be added to `engine` later, and the report must show the index that was scored.
        self._engine: Engine | None = copy(engine)
        self._judged, self._options = judged, options
        self._table: tuple[list[str], list[list[Cell]]] | None = None  # In a pickle, it stands in for the engine.
        self._train, self._index, bundle = train, index, engine.bundle
        scores = full_scores(judged, options.precision)
        self._values: dict[str, Any] = scores | {
            "model": describe_model(bundle.stored) | {"fast": options.fast},
            "ontology": bundle.about["ontology"],
            "lexicon": describe_lexicon(bundle.about.get("lexicon")),
            "test": describe_files([row.example for row in judged]),
        }
        self.overall = _scores(scores["overall"])
        self.in_ = _scores(scores["in"])
        self.out = _scores(scores["out"])
        self.new_text = _scores(scores["new_text"])
        self.auto_coverage = _number(scores["auto"]["coverage"])
        self.auto_precision = _number(scores["auto"]["precision"])
        self.calibration_error = _number(scores["calibration"] and scores["calibration"]["error"])

    def to_dict(self) -> dict[str, Any]:
        """Every figure, with the model, ontology, lexicon and test file, as `retriever evaluate --json` prints them."""
        return deepcopy(self._values)

    def to_frame(self) -> "pandas.DataFrame":
        """The scores, with a row for each subset."""
        import pandas

        rows = [asdict(_scores(self._values[subset])) for subset in _TITLES]
        for row in rows:
            row["accuracy_low"], row["accuracy_high"] = row.pop("accuracy_interval")
        return pandas.DataFrame(rows, index=pandas.Index(list(_TITLES), name="subset"))

    def predictions(self) -> "pandas.DataFrame":
        """Each test row with its gold concept, its answer and its subset. A test DataFrame's index is kept."""
        import pandas

        header, answers = prediction_table(self)
        rows = [
            [row.example.text, row.example.document, *(None if cell is None else flatten(cell) for cell in cells)]
            for row, cells in zip(self._judged, answers, strict=True)
        ]
        frame = pandas.DataFrame(rows, columns=["text", "document", *header], index=self._index)
        return frame.astype({"score": float, "confidence": float, "correct": "Int64", "gold_rank": "Int64"})

    def write_report(self, path: str | Path) -> None:
        """Write an HTML page of charts, which quotes some of the test texts."""
        from retriever.eval.report.content import report_of_evaluation
        from retriever.eval.report.page import write_report

        if self._engine is None:
            raise RetrieverError("A report needs the index, which a pickle leaves out. Write it before pickling.")
        options, name = self._options, Path(self._judged[0].example.file).name or "The test rows"
        shown = {"ranker": options.ranker, "sources": ", ".join(sorted(options.sources))}
        shown |= {kind: ", ".join(values) for kind, values in options.restriction}
        asked = {**shown, "constrained": options.constrained, "fast": options.fast or None}
        write_report(report_of_evaluation(self._engine, name, self._judged, self._train, asked), Path(path))

    def __getstate__(self) -> dict[str, Any]:
        header, rows = prediction_table(self)
        return vars(self) | {"_engine": None, "_table": (header, list(rows))}

    def __repr__(self) -> str:
        return "\n".join([*_subset_lines(self._values), *self._notes()])

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(float_format="{:.1%}".format, na_rep="-", index_names=False)
        return table + "<pre>{}</pre>".format(escape("\n".join(self._notes()).strip()))

    def _notes(self) -> list[str]:
        return [*_confidence_lines(self._values), "", *provenance_lines(self._values)]


def prediction_table(evaluation: Evaluation) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header and the cells that a predictions file adds to the test rows."""
    if evaluation._engine is None:
        assert evaluation._table is not None
        return evaluation._table[0], iter(evaluation._table[1])
    ontology, details = evaluation._engine.ontology, evaluation._engine.detail_columns
    return [*COLUMNS, *details], (prediction_cells(row, ontology, details) for row in evaluation._judged)


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _scores(values: Mapping[str, Any]) -> Scores:
    low, high = values["accuracy_interval"] or (math.nan, math.nan)
    return Scores(values["n"], accuracy_interval=(low, high), **{name: _number(values[name]) for name in MEASURES})


def _subset_lines(scores: Mapping[str, Any]) -> Iterator[str]:
    """Lay out the subsets' scores for a terminal."""
    titles = ("accuracy", "accuracy@5", f"MRR@{DEPTH}", "macro F1")
    yield f"{'':<8}{'n':>9}" + "".join(f"{title:>12}" for title in titles) + "   accuracy's 95% interval"
    for subset, title in _TITLES.items():
        own = scores[subset]
        shares = "".join(f"{'-' if own[measure] is None else format(own[measure], '.1%'):>12}" for measure in MEASURES)
        interval = "   {:.1%} to {:.1%}".format(*own["accuracy_interval"]) if own["n"] else ""
        yield f"{title:<8}{own['n']:>9,}{shares}{interval}"


def _confidence_lines(scores: Mapping[str, Any]) -> Iterator[str]:
    """Lay out the other scores, as far as they apply."""
    if scores["not_a_concept"]:
        yield f"{scores['not_a_concept']:.1%} of the answers name no concept, and count as wrong"
    auto, calibration, llt = scores["auto"], scores["calibration"], scores["llt"]
    if calibration:
        yield ""
        yield f"auto at --precision {auto['wanted_precision']:g}: {counted(auto['n'], 'row')}"
        yield f"  coverage           {_with_interval(auto, 'coverage')}"
        yield f"  precision          {_with_interval(auto, 'precision')}"
        if llt:
            yield f"  precision of LLTs  {_with_interval(llt, 'precision')}"
        yield f"calibration error    {_with_interval(calibration, 'error', '.3f')}"
    if llt:
        yield f"accuracy of LLTs     {_with_interval(llt, 'accuracy')}"


def _with_interval(scores: Mapping[str, Any], name: str, form: str = ".1%") -> str:
    """Format a score with its 95% interval."""
    if scores[name] is None:
        return "-"
    low, high = scores[f"{name}_interval"]
    return f"{scores[name]:{form}} ({low:{form}} to {high:{form}})"
