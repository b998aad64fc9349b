"""The report as one HTML page. It runs no script and loads nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from retriever.eval.report import charts
from retriever.eval.report.confusions import commonest
from retriever.eval.report.findings import Dataset, Findings, Series
from retriever.io.files import replacing
from retriever.runtime.messages import counted

_MOST_CONFUSIONS = 15
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 1040px; margin: 2em auto;
  padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc }
nav a { margin-right: 1em; display: inline-block }
svg { max-width: 100%; height: auto }
.table { overflow-x: auto; margin: .7em 0 }
table { border-collapse: collapse; font-size: 14px }
th, td { padding: .2em .7em; text-align: left; border-bottom: 1px solid #e4e4e4; vertical-align: top }
td { overflow-wrap: break-word; max-width: 44em }
.number { text-align: right; font-variant-numeric: tabular-nums }
summary { cursor: pointer }
</style>
"""


@dataclass(frozen=True)
class _Number:
    text: str
    shade: float = 0.0


def write_report(findings: Findings, path: Path) -> None:
    sections = {
        "Accuracy": _accuracy,
        "Across datasets": _matrix,
        "The long tail": _long_tail,
        "Concept overlap": _overlap,
        "By training frequency": _frequency,
        "Precision and coverage": _coverage,
        "Confusions": _confusions,
    }
    with charts.drawing():
        bodies = {title: body for title, section in sections.items() if (body := "\n".join(section(findings)))}
    origin = findings.ontology.origin
    title = escape(
        f"{' and '.join(d.name for d in findings.datasets)}, coded to {origin.name} {origin.release}".strip()
    )
    page = [
        f"{_HEAD}<title>{title}</title>\n<h1>{title}</h1>",
        f"<nav>{''.join(f'<a href=#s{n}>{name}</a>' for n, name in enumerate(bodies))}</nav>",
        _table(("Model", "Stands for"), findings.models.items()),
        *(f"<h2 id=s{n}>{name}</h2>\n{body}" for n, (name, body) in enumerate(bodies.items())),
    ]
    with replacing(path) as stream:
        stream.write("\n".join([*page, "</html>\n"]).encode(errors="replace"))


def _accuracy(findings: Findings) -> Iterator[str]:
    yield "<p>IN rows have a concept that training had, and OUT rows do not. Figures are means over the splits.</p>"
    if any(row["weight"] > 1 for series in findings.series for row in series.rows):
        yield "<p>Generators answered every OUT row and a sample of the IN rows, which is weighted back.</p>"
    for dataset in findings.datasets:
        series = findings.at_home(dataset)
        rows, splits = series[0].rows, len(series[0].splits)
        out, total = sum(row["subset"] == "out" for row in rows), round(sum(row["weight"] for row in rows))
        yield _heading(f"{dataset.name}: {counted(total, 'test row')}, {out:,} OUT, in {counted(splits, 'split')}")
        yield charts.accuracy_bars(series)


def _matrix(findings: Findings) -> Iterator[str]:
    if len(findings.datasets) < 2:
        return
    yield "<p>Overall accuracy (%), trained on the first dataset and tested on the second. In brackets: OUT.</p>"
    pairs = [(train.name, test.name) for train in findings.datasets for test in findings.datasets]
    rows: dict[tuple[str, str], dict[tuple[str, str], _Number]] = {}
    for one in findings.series:
        overall, out = one.accuracy_on("overall") or 0.0, one.accuracy_on("out")
        text = f"{100 * overall:.1f} ({'–' if out is None else format(100 * out, '.1f')})"
        rows.setdefault((one.model, one.strategy), {})[one.train, one.test] = _Number(text, overall)
    models = list(dict.fromkeys(model for model, _ in rows))
    yield _table(
        ("Model", "Strategy", *(f"{train} → {test}" for train, test in pairs)),
        ([*key, *(rows[key][pair] for pair in pairs)] for key in sorted(rows, key=lambda key: models.index(key[0]))),
    )


def _long_tail(findings: Findings) -> Iterator[str]:
    for dataset in findings.datasets:
        total = dataset.train + dataset.test
        rare = sum(count < 5 for count in total.values())
        yield (
            f"<p>{escape(dataset.name)}: training and test together have {counted(len(total), 'concept')} of the "
            f"ontology's {len(findings.ontology):,}, and {rare / len(total):.0%} of them have fewer than five rows.</p>"
        )
    yield charts.long_tail(findings.datasets)


def _overlap(findings: Findings) -> Iterator[str]:
    yield "<p>The concepts that two sets share, and their share of those of the row. Of several splits, the first.</p>"
    several = len(findings.datasets) > 1
    sets = {
        f"{d.name} {side}" if several else side: set(own)
        for d in findings.datasets
        for side, own in _sides(d).items()
        if own
    }

    def shared(ours: set[str], theirs: set[str]) -> _Number:
        share = len(ours & theirs) / len(ours)
        return _Number(f"{len(ours & theirs):,} ({share:.0%})", share)

    yield _table(("", *sets), ([name, *(shared(own, other) for other in sets.values())] for name, own in sets.items()))


def _sides(dataset: Dataset) -> dict[str, Iterable[str]]:
    return {"training": dataset.train, "test": dataset.test}


def _frequency(findings: Findings) -> Iterator[str]:
    for dataset in findings.datasets:
        series = findings.at_home(dataset)
        rows = [(answers, row) for answers in max(series, key=lambda one: len(one.rows)).splits for row in answers.rows]
        sizes = (
            sum(row["weight"] for own, row in rows if charts.in_bin(least)(own, row)) for least in charts.FREQUENCIES
        )
        counts = [_Number(f"{size:,.0f}") for size in sizes]
        yield _heading(dataset.name)
        yield _table(("Training examples", *charts.FREQUENCIES.values()), [["Test rows", *counts]])
        yield charts.by_frequency(series)


def _coverage(findings: Findings) -> Iterator[str]:
    yield (
        "<p>The share of right answers among the surest rows, by confidence or, where there is none, by cosine. "
        "The thresholds are set in hindsight, and flags play no part, so <code>auto</code> covers less.</p>"
    )
    for dataset in findings.datasets:
        yield _heading(dataset.name) + charts.precision_and_coverage(findings.at_home(dataset))


def _confusions(findings: Findings) -> Iterator[str]:
    yield "<p>Steps are counted from the gold concept up to a common ancestor and down to the answer.</p>"
    for dataset in findings.datasets:
        best: dict[str, Series] = {}
        for one in sorted(findings.at_home(dataset), key=lambda one: -(one.accuracy_on("overall") or 0)):
            best.setdefault(one.model, one)
        yield _heading(dataset.name)
        for at, one in enumerate(best.values()):
            rows: list[Sequence[str | _Number]] = [
                [_Number(f"{found.rows:,.0f}"), found.gold, found.answer, found.distance, found.text]
                for found in commonest(one.rows, findings.ontology, _MOST_CONFUSIONS)
            ]
            header = ("Rows", "Gold", "Answer", "Steps apart", "Commonest text")
            name = escape(", ".join(filter(None, (one.model, one.strategy))))
            body = _table(header, rows) if rows else "<p>No answer was wrong.</p>"
            yield f"<details{' open' * (at == 0)}><summary>{name}</summary>{body}</details>"


def _heading(text: str) -> str:
    return f"<h3>{escape(text)}</h3>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str | _Number]]) -> str:
    def cell(value: str | _Number) -> str:
        if isinstance(value, str):
            return f"<td>{escape(value)}</td>"
        return f'<td class=number style="background: rgb(0 114 178 / {value.shade**2 / 2:.0%})">{value.text}</td>'

    rows = list(rows)
    kinds = [" class=number" * isinstance(value, _Number) for value in rows[0]]
    titles = "".join(f"<th{kind}>{escape(title)}</th>" for kind, title in zip(kinds, header, strict=True))
    lines = "\n".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f"<div class=table><table><tr>{titles}</tr>\n{lines}</table></div>"
