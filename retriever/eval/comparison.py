"""Compare the systems of a grid: means and deviations over the splits, and differences from a baseline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from retriever.eval.corpora import Split
from retriever.eval.predictions import PREDICTIONS
from retriever.eval.systems import VIEWS
from retriever.ranking.metrics import paired_bootstrap

SUBSETS = ("in", "out", "overall", "new_text")
_CONFIDENCE_MEASURES = {
    "auto_coverage": ("auto", "coverage"),
    "auto_precision": ("auto", "precision"),
    "calibration_error": ("calibration", "error"),
}

Run = dict[str, Any]  # The scores and predictions of one cell on one test file in one view.


@dataclass(frozen=True)
class Contestant:
    """A system as a comparison names it. The defaults are for another system, of which we have only predictions."""

    number: int
    model: str
    head: str = "-"
    recipe: str = "-"
    strategy: str = PREDICTIONS
    pooling: str = ""
    lexicon: str | None = None


@dataclass(frozen=True)
class Outcome:
    """How a system that was trained on one split did on the test file of another, or of the same, in each view."""

    system: Contestant
    split: Split
    test: Split
    views: Mapping[str, Run]
    undone: bool = False  # Whether a stage of its training was undone.


def runs_by_system(outcomes: Sequence[Outcome]) -> dict[tuple[str, str, str], dict[Contestant, list[Run]]]:
    """Group the runs by view, training set and test set, and then by system. Each split gives one run."""
    runs: dict[tuple[str, str, str], dict[Contestant, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        about = {"undone": outcome.undone, "split": outcome.split, "test": outcome.test}
        for view, run in outcome.views.items():
            runs[view, outcome.split.dataset, outcome.test.dataset][outcome.system].append(run | about)
    return {key: dict(runs[key]) for key in sorted(runs, key=lambda key: VIEWS.index(key[0]))}


def compare(outcomes: Sequence[Outcome], baseline: int) -> list[dict[str, Any]]:
    """One row for each view, training set, test set and system. Measures are fractions."""
    rows = []
    for (view, train, test_name), by_system in runs_by_system(outcomes).items():
        theirs = next((own for system, own in by_system.items() if system.number == baseline), None)
        for system, own in by_system.items():
            row: dict[str, Any] = {"ranking": view, "train": train, "test": test_name, "system": system.number}
            row |= {key: getattr(system, key) for key in ("model", "head", "recipe", "strategy")} | {"splits": len(own)}
            row["sampled"] = any(line["weight"] > 1 for run in own for line in run["predictions"])
            row["undone"] = sum(run["undone"] for run in own)
            for subset in SUBSETS:
                row[subset] = _spread([run["scores"][subset] for run in own])
                if subset != "new_text":
                    row[subset]["difference"] = (
                        _difference(own, theirs, subset) if theirs and theirs is not own else None
                    )
            row["not_a_concept"] = fmean(run["scores"]["not_a_concept"] for run in own)
            row |= {name: _mean(own, *path) for name, path in _CONFIDENCE_MEASURES.items()}
            row["lexicon"] = system.lexicon
            rows.append(row | {"test_files": list(dict.fromkeys(run["test"].test[0].file for run in own))})
    return rows


def _mean(runs: list[Run], group: str, measure: str) -> float | None:
    values = [run["scores"][group][measure] for run in runs if run["scores"]["calibration"]]
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _spread(scores: list[dict[str, Any]]) -> dict[str, Any]:
    """The mean and standard deviation over splits. The variance divides by their number, as in Portelli et al."""
    spread: dict[str, Any] = {"n": sum(each["n"] for each in scores)}
    for measure in ("accuracy", "f1"):
        values = [each[measure] for each in scores if each[measure] is not None]
        spread[measure] = {"mean": fmean(values), "deviation": pstdev(values)} if values else None
    return spread


def _difference(own: list[Run], baseline: list[Run], subset: str) -> dict[str, float] | None:
    """The gain in accuracy over the baseline, with its 95% interval.

    Splits often share their rows, so a document is resampled in all of them at once.
    """
    tallies: dict[object, list[list[float]]] = defaultdict(lambda: [[0, 0] for _ in own])
    for split, (first, second) in enumerate(zip(own, baseline, strict=True)):
        others = {row["row"]: row for row in second["predictions"]}
        for ours in first["predictions"]:
            if ours["gold"] and subset in ("overall", ours["subset"]) and (theirs := others.get(ours["row"])):
                # Where either system answered only a sample, the two are compared on that.
                weight = max(ours["weight"], theirs["weight"])
                tally = tallies[ours["document"] or (ours["text"],)][split]
                tally[0] += weight * ((ours["rank"] == 1) - (theirs["rank"] == 1))
                tally[1] += weight
    if not tallies:
        return None
    gains, counts = np.array(list(tallies.values())).transpose(2, 0, 1)
    return dict(zip(("mean", "low", "high"), paired_bootstrap(gains, counts), strict=True))
