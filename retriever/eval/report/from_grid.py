"""Collect the data for a report from a cross-dataset run."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import PurePath

from retriever.eval.comparison import Contestant, Outcome, runs_by_system
from retriever.eval.corpora import Split
from retriever.eval.predictions import PREDICTIONS
from retriever.eval.report.content import Dataset, Report, Series, SplitAnswers, concept_counts
from retriever.eval.systems import VIEWS
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology

_VIEW_NOTES = {"names": "", "unconstrained": ", unconstrained", "full": ", with ranker and examples"}


def report_of_grid(ontology: Ontology, outcomes: Sequence[Outcome]) -> Report:
    labels, systems = Labels(ontology), list(dict.fromkeys(outcome.system for outcome in outcomes))
    names = _short_names(systems)

    @cache
    def trained(split: Split) -> Counter[str]:
        return concept_counts(split.train, labels)

    datasets: dict[str, Dataset] = {}
    for split in dict.fromkeys(outcome.split for outcome in outcomes):
        if split.dataset not in datasets:
            datasets[split.dataset] = Dataset(split.dataset, trained(split), concept_counts(split.test, labels))
    series = [
        Series(
            names[system.number] + ("" if system.strategy == PREDICTIONS else _VIEW_NOTES[view]),
            system.strategy,
            train,
            test,
            [SplitAnswers([row for row in run["predictions"] if row["gold"]], trained(run["split"])) for run in runs],
        )
        for (view, train, test), by_system in runs_by_system(outcomes).items()
        for system, runs in by_system.items()
        if system.strategy != PREDICTIONS or view == VIEWS[0]  # Its answers are the same in every view.
    ]
    models = {names[system.number]: _meaning(system) for system in systems}
    return Report(ontology, list(datasets.values()), series, models)


def _meaning(system: Contestant) -> str:
    if system.strategy == PREDICTIONS:
        return "the predictions of another system"
    return f"{system.model}, {system.head} head" + (f", recipe {system.recipe}" * (system.recipe != "-"))


def _short_names(systems: Sequence[Contestant]) -> dict[int, str]:
    """Name each system by its model and preset, with as many settings as it takes to tell the recipes apart."""
    keys = {system.number: (system.model, system.recipe, system.pooling) for system in systems}
    words = {
        key: [PurePath(key[0]).name, *filter(None, [key[2]] if key[1] == "-" else key[1].split(","))]
        for key in keys.values()
    }
    names: dict[tuple[str, str, str], str] = {}
    for key, own in words.items():
        others = [theirs for other, theirs in words.items() if other != key]
        depth = next((n for n in range(2, len(own)) if all(theirs[:n] != own[:n] for theirs in others)), len(own))
        name = " ".join(own[:depth])
        names[key] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return {number: names[key] for number, key in keys.items()}
