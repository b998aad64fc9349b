"""Compare the systems of a grid: means and deviations over the splits, and differences from a baseline."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from retriever.eval.grid import Cell
from retriever.eval.systems import VIEWS
from retriever.ranking.metrics import paired_bootstrap

SUBSETS = ("in", "out", "overall", "new_text")
_CONFIDENCE_MEASURES = {
    "auto_coverage": ("auto", "coverage"),
    "auto_precision": ("auto", "precision"),
    "calibration_error": ("calibration", "error"),
}

Run = dict[str, Any]  # The scores and predictions of one cell on one test file in one view.


def runs_by_system(cells: Sequence[Cell]) -> dict[tuple[str, str, str], dict[int, list[Run]]]:
    """Group the cells' runs by view, training set and test set, and then by system. Each split gives one run."""
    runs: dict[tuple[str, str, str], dict[int, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        for test in cell.results:
            result = cell.read(test)
            assert result is not None
            about = {"undone": not all(stage["kept"] for stage in result["stages"]), "split": cell.split}
            for view, run in result["views"].items():
                runs[view, cell.split.dataset, test.dataset][cell.system.number].append(run | about)
    return {key: dict(runs[key]) for key in sorted(runs, key=lambda key: VIEWS.index(key[0]))}


def compare(cells: Sequence[Cell], baseline: int) -> list[dict[str, Any]]:
    """One row for each view, training set, test set and system. Measures are fractions."""
    systems, rows = {cell.system.number: cell.system for cell in cells}, []
    for (view, train, test_name), by_system in runs_by_system(cells).items():
        for number, own in by_system.items():
            system = systems[number]
            row: dict[str, Any] = {"ranking": view, "train": train, "test": test_name, "system": number}
            row |= {
                "model": system.model,
                "head": system.recipe.head,
                "recipe": system.recipe_name,
                "strategy": system.strategy,
                "splits": len(own),
            }
            row["sampled"] = any(line["weight"] > 1 for run in own for line in run["predictions"])
            row["undone"] = sum(run["undone"] for run in own)
            for subset in SUBSETS:
                row[subset] = _spread([run["scores"][subset] for run in own])
                if subset != "new_text":
                    comparable = number != baseline and baseline in by_system
                    row[subset]["difference"] = _difference(own, by_system[baseline], subset) if comparable else None
            row["not_a_concept"] = fmean(run["scores"]["not_a_concept"] for run in own)
            rows.append(row | {name: _mean(own, *path) for name, path in _CONFIDENCE_MEASURES.items()})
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
