"""A grid's cells as rows: means and deviations over the splits, and each system's difference from a baseline."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from retriever.eval.grid import VIEWS, Cell
from retriever.metrics import paired_bootstrap

SUBSETS = ("in", "out", "overall", "new_text")
_TRUST = {
    "auto_coverage": ("auto", "coverage"),
    "auto_precision": ("auto", "precision"),
    "calibration_error": ("calibration", "error"),
}

Run = dict[str, Any]  # The scores and predictions of one cell on one test file in one view.


def compare(cells: Sequence[Cell], baseline: int) -> list[dict[str, Any]]:
    """One row for each view, training set, test set and system. Measures are fractions."""
    runs: dict[tuple[str, str, str], dict[int, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        for test in cell.results:
            result = cell.read(test)
            assert result is not None
            undone = not all(stage["kept"] for stage in result["stages"])
            for view, run in result["views"].items():
                runs[view, cell.split.dataset, test.dataset][cell.system.number].append(run | {"undone": undone})
    systems = {cell.system.number: cell.system for cell in cells}
    rows = []
    for view, train, test_name in sorted(runs, key=lambda key: list(VIEWS).index(key[0])):
        by_system = runs[view, train, test_name]
        for number, own in by_system.items():
            system = systems[number]
            row: dict[str, Any] = {"ranking": view, "train": train, "test": test_name, "system": number}
            row |= {
                "model": system.model,
                "recipe": system.recipe_name,
                "strategy": system.strategy,
                "splits": len(own),
            }
            row["undone"] = sum(run["undone"] for run in own)
            for subset in SUBSETS:
                row[subset] = _spread([run["scores"][subset] for run in own])
                if subset != "new_text":
                    row[subset]["difference"] = (
                        None if number == baseline else _difference(own, by_system[baseline], subset)
                    )
            rows.append(row | {name: _mean(own, *path) for name, path in _TRUST.items()})
    return rows


def _mean(runs: list[Run], group: str, measure: str) -> float | None:
    values = [run["scores"][group][measure] for run in runs if run["scores"]["calibration"]]
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _spread(scores: list[dict[str, Any]]) -> dict[str, Any]:
    """The deviation divides by the number of splits, as in Portelli et al."""
    spread: dict[str, Any] = {"n": sum(each["n"] for each in scores)}
    for measure in ("accuracy", "f1"):
        values = [each[measure] for each in scores if each["n"]]
        spread[measure] = {"mean": fmean(values), "deviation": pstdev(values)} if values else None
    return spread


def _difference(own: list[Run], baseline: list[Run], subset: str) -> dict[str, float] | None:
    """Documents are resampled, each as one across the splits, since splits often share their rows."""
    tallies: dict[object, list[list[int]]] = defaultdict(lambda: [[0, 0] for _ in own])
    for split, (first, second) in enumerate(zip(own, baseline, strict=True)):
        for ours, theirs in zip(first["predictions"], second["predictions"], strict=True):
            if ours["gold"] and subset in ("overall", ours["subset"]):
                tally = tallies[ours["document"] or (ours["text"],)][split]
                tally[0] += (ours["rank"] == 1) - (theirs["rank"] == 1)
                tally[1] += 1
    if not tallies:
        return None
    gains, counts = np.array(list(tallies.values())).transpose(2, 0, 1)
    return dict(zip(("mean", "low", "high"), paired_bootstrap(gains, counts), strict=True))
