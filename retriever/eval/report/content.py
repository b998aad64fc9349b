"""The data that a report shows, and how to collect it from one evaluation."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from statistics import fmean
from typing import Any

from retriever.datasets.coding import label_keys
from retriever.datasets.example import Example
from retriever.engine.engine import Engine
from retriever.eval.evaluation import JudgedRow
from retriever.eval.predictions import prediction_record
from retriever.eval.provenance import describe_model
from retriever.heads.stored import describe
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology

Row = Mapping[str, Any]  # As `prediction_record` gives it.


@dataclass(frozen=True)
class SplitAnswers:
    """One test file's labelled rows, and how many examples of each concept the system had."""

    rows: Sequence[Row]
    trained: Counter[str]

    def frequency(self, row: Row) -> int:
        """The training examples of a row's rarest concept. An IN row has one at least, even if it was withdrawn."""
        return max(1, min(self.trained[concept] for concept in row["gold"])) if row["subset"] == "in" else 0


@dataclass(frozen=True)
class Series:
    """A model with one strategy, trained on one dataset and tested on one, with its answers in each split."""

    model: str
    strategy: str
    train: str
    test: str
    splits: Sequence[SplitAnswers]

    def accuracy(self, among: Callable[[SplitAnswers, Row], bool] = lambda *_: True) -> float | None:
        """The accuracy on the rows that `among` selects, as a mean over the splits that have any."""
        chosen = ([row for row in answers.rows if among(answers, row)] for answers in self.splits)
        shares = [fmean([r["rank"] == 1 for r in rows], [r["weight"] for r in rows]) for rows in chosen if rows]
        return fmean(shares) if shares else None

    def accuracy_on(self, subset: str) -> float | None:
        return self.accuracy(lambda _, row: subset in ("overall", row["subset"]))

    @property
    def rows(self) -> list[Row]:
        return [row for answers in self.splits for row in answers.rows]


@dataclass(frozen=True)
class Dataset:
    """How many rows each concept has in the training and test sets of a dataset's first split."""

    name: str
    train: Counter[str]
    test: Counter[str]


@dataclass(frozen=True)
class Report:
    """Everything that the page shows."""

    ontology: Ontology
    datasets: Sequence[Dataset]
    series: Sequence[Series]
    models: Mapping[str, str]  # What each short name stands for.

    @property
    def sampled(self) -> bool:
        """Whether any system answered only a sample of the rows."""
        return any(row["weight"] > 1 for series in self.series for row in series.rows)

    def series_within(self, dataset: Dataset) -> list[Series]:
        """The series that were both trained and tested on this dataset."""
        return [series for series in self.series if series.train == series.test == dataset.name]

    def best_of_each_model(self, dataset: Dataset) -> list[Series]:
        """Each model's most accurate series within this dataset, the best first."""
        best: dict[str, Series] = {}
        for series in sorted(self.series_within(dataset), key=lambda one: -(one.accuracy_on("overall") or 0)):
            best.setdefault(series.model, series)
        return list(best.values())


def concept_counts(examples: Sequence[Example], labels: Labels) -> Counter[str]:
    return Counter(key for example in examples for key in label_keys(example, labels))


def report_of_evaluation(
    engine: Engine,
    file: str,
    judged: Sequence[JudgedRow],
    train: Sequence[Example] | None,
    asked: Mapping[str, Any],
) -> Report:
    """The report on one index and one test file. `asked` holds the options to show beside the model's name."""
    ontology, bundle = engine.ontology, engine.bundle
    if train is None:
        trained = Counter(engine.learned_concepts()) | Counter(c.concept_id for c in bundle.index.examples())
    else:
        trained = concept_counts(train, Labels(ontology))
    rows = [prediction_record(row) for row in judged if row.gold]
    dataset = Dataset(file, trained, Counter(concept for row in rows for concept in row["gold"]))
    model, head = bundle.stored.weights.settings["name"], describe(bundle.head.part if bundle.head else None)
    stages = describe_model(bundle.stored)["training"]
    decoding = {"constrained": not head["unconstrained"]} if "unconstrained" in head else {}
    options = decoding | {name: value for name, value in asked.items() if value is not None}
    meaning = "; ".join(
        [f"{model}, {head['kind']} head, {stages}", *(f"{key}: {value}" for key, value in options.items())]
    )
    name = PurePath(model).name
    return Report(ontology, [dataset], [Series(name, "", file, file, [SplitAnswers(rows, trained)])], {name: meaning})
