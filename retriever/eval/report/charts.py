"""The report's charts, each as an SVG element."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from retriever.eval.predictions import PREDICTIONS
from retriever.eval.report.content import Dataset, Row, Series, SplitAnswers

SUBSETS = {"in": "IN", "out": "OUT", "overall": "overall"}
# The least training examples of each bin.
FREQUENCIES = {0: "0", 1: "1", 2: "2–4", 5: "5–19", 20: "20–99", 100: "100+"}
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = {"untrained": "#999999", "op": "#009e73", "ft": "#e69f00", "op+ft": "#0072b2", "": "#0072b2"}
_COLOURS[PREDICTIONS] = "#cc79a7"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "retriever",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_WIDTH = 10.5
_PANELS_IN_A_ROW = 4
# Precision over fewer rows is mostly noise.
_LEAST_COVERED = 10


@contextmanager
def drawing() -> Iterator[None]:
    """Apply the report's style to the charts that are drawn within."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        yield


def long_tail(datasets: Sequence[Dataset]) -> str:
    """Each dataset's concepts by their number of rows, with those that training lacks set apart."""
    figure, panels = _panels(len(datasets), columns=min(2, len(datasets)), height=3)
    for dataset, panel in zip(datasets, panels, strict=True):
        total = dataset.train + dataset.test
        order = sorted(total, key=lambda concept: (-total[concept], -dataset.train[concept]))
        for seen, colour in ((True, "#0072b2"), (False, "#d55e00")):
            counts = [total[concept] * ((concept in dataset.train) == seen) for concept in order]
            label = f"{'in training' if seen else 'only in the test file (OUT)'}: {sum(map(bool, counts)):,} concepts"
            panel.stairs(np.maximum(counts, 0.7), fill=True, baseline=0.7, color=colour, label=label)
        panel.set(title=dataset.name, xlabel="Concepts, the commonest first", ylabel="Rows", yscale="log")
        panel.set_ylim(0.7, max(10, 1.2 * max(total.values())))
        panel.yaxis.set_major_formatter("{x:,.0f}")
        panel.yaxis.set_minor_formatter("")
        panel.legend(frameon=False)
    return _svg(figure)


def accuracy_bars(series: Sequence[Series]) -> str:
    """Each system's accuracy on IN, OUT and all rows."""
    places, labels, at = [], {}, 0.0
    for model, own in _by_model(series).items():
        places += [(at + n, one) for n, one in enumerate(own)]
        labels[at + (len(own) - 1) / 2] = textwrap.fill(model, 34)
        at += max(len(own), 1.5) + 0.7
    figure = Figure(figsize=(_WIDTH, 1.3 + 0.16 * at), layout="constrained")
    for panel, (subset, title) in zip(figure.subplots(1, 3, sharey=True), SUBSETS.items(), strict=True):
        for place, one in places:
            if (share := one.accuracy_on(subset)) is not None:
                panel.bar_label(panel.barh(place, 100 * share, color=_COLOURS[one.strategy]), fmt=" %.1f", fontsize=8)
        panel.set(title=title, xlim=(0, 112), xlabel="Accuracy (%)", ylim=(at - 0.7, -1))
        panel.set_yticks(list(labels), list(labels.values()))
    return _svg(_with_legend(figure, series))


def by_frequency(series: Sequence[Series]) -> str:
    """Accuracy by the number of training examples that a row's concept has."""

    def draw(panel: Axes, one: Series) -> None:
        shares = (one.accuracy(in_bin(least)) for least in FREQUENCIES)
        points = [np.nan if share is None else 100 * share for share in shares]
        panel.plot(points, "o-", markersize=3, color=_COLOURS[one.strategy], clip_on=False)
        panel.set_xticks(range(len(FREQUENCIES)), list(FREQUENCIES.values()), fontsize=8)

    return _by_panel(series, draw, "Training examples of the concept", "Accuracy (%)")


def in_bin(least: int) -> Callable[[SplitAnswers, Row], bool]:
    """A test of whether a row falls into the bin of `FREQUENCIES` that starts at `least`."""
    return lambda answers, row: least == max(edge for edge in FREQUENCIES if edge <= answers.frequency(row))


def precision_and_coverage(series: Sequence[Series]) -> str:
    def draw(panel: Axes, one: Series) -> None:
        coverage, precision = trade_off(one.rows)
        panel.plot(100 * coverage, 100 * precision, color=_COLOURS[one.strategy], marker="o" * (len(coverage) < 5))
        panel.set_xlim(0, 102)

    return _by_panel(series, draw, "Coverage: the surest share of the rows (%)", "Precision (%)")


def trade_off(rows: Sequence[Row]) -> tuple[Any, Any]:
    """Coverage and precision at about a hundred thresholds. Rows of equal confidence are counted together."""
    confidence = np.array([row["score"] if row["confidence"] is None else row["confidence"] for row in rows])
    order = np.argsort(-confidence, kind="stable")
    weights, right = np.array([(row["weight"], row["rank"] == 1) for row in rows])[order].T
    covered, hits = np.cumsum(weights), np.cumsum(weights * right)
    ends = np.flatnonzero(np.diff(confidence[order], append=-np.inf))
    ends = ends[ends >= min(_LEAST_COVERED, len(rows)) - 1]
    ends = ends[np.unique(np.linspace(0, len(ends) - 1, 100).round().astype(int))]
    return covered[ends] / covered[-1], hits[ends] / covered[ends]


def _by_panel(series: Sequence[Series], draw: Callable[[Axes, Series], None], x_label: str, y_label: str) -> str:
    """A chart with a panel for each model, in which `draw` adds each of its series."""
    models = _by_model(series)
    figure, panels = _panels(len(models), columns=min(_PANELS_IN_A_ROW, len(models)), height=2.3)
    for panel, (model, own) in zip(panels, models.items(), strict=True):
        for one in own:
            draw(panel, one)
        panel.set(title=textwrap.fill(model, 36), ylim=(0, 102))
        panel.grid(axis="y", color="0.9")
    figure.supxlabel(x_label, fontsize=9)
    figure.supylabel(y_label, fontsize=9)
    return _svg(_with_legend(figure, series))


def _by_model(series: Sequence[Series]) -> dict[str, list[Series]]:
    return {model: [one for one in series if one.model == model] for model in dict.fromkeys(s.model for s in series)}


def _panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    rows = -(-count // columns)
    figure = Figure(figsize=(_WIDTH if columns > 1 else 6, 0.7 + height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _with_legend(figure: Figure, series: Sequence[Series]) -> Figure:
    strategies = [name for name in _COLOURS if name and any(one.strategy == name for one in series)]
    if strategies:
        patches = [Patch(color=_COLOURS[name], label=name) for name in strategies]
        figure.legend(handles=patches, loc="outside upper right", ncols=len(patches), frameon=False)
    return figure


def _svg(figure: Figure) -> str:
    picture = io.StringIO()
    figure.savefig(picture, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    element = picture.getvalue()[picture.getvalue().index("<svg") :]
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", element, count=2)
