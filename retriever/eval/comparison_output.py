"""A comparison of systems: as a DataFrame, and as JSON, CSV, a terminal table, Markdown or LaTeX."""

import json
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any

import pandas

from retriever.errors import RetrieverError
from retriever.eval.comparison import Outcome, compare
from retriever.eval.provenance import describe_files, file_words, ontology_words
from retriever.eval.report.from_grid import report_of_grid
from retriever.eval.report.page import write_report
from retriever.io.files import replacing
from retriever.io.tables import Output, plan_output, write_table
from retriever.io.tables.aligned import aligned_lines
from retriever.io.tables.cells import encode, flatten
from retriever.ontology.ontology import Ontology

FORMAT_SUFFIXES = {"table": ".txt", "json": ".json", "csv": ".csv", "markdown": ".md", "latex": ".tex"}
_NAME_COLUMNS = ("system", "ranking", "train", "test", "model", "recipe")
_TITLES = {"in": "IN", "out": "OUT", "overall": "overall"}

Rows = Sequence[dict[str, Any]]


def plan_comparison(output: str | None, format: str | None, inputs: Sequence[str | Path]) -> tuple[Path | None, str]:
    """Check the output before any work is done, and return its path (None for standard output) and format."""
    implied = next(
        (name for name, suffix in FORMAT_SUFFIXES.items() if output and output.lower().endswith(suffix)), None
    )
    if format not in (None, *FORMAT_SUFFIXES):
        raise RetrieverError(f"Unknown format {format!r}. Choose {', '.join(FORMAT_SUFFIXES)}.")
    path = plan_output(output, "table", inputs).path
    if path and not (format or implied):
        raise RetrieverError(
            f"Cannot tell a format from {path}. End it in {', '.join(FORMAT_SUFFIXES.values())}, or give --format."
        )
    return path, format or implied or "table"


class Comparison:
    """What `cross_evaluate` returns. It prints as `retriever cross-eval` does.

    Attributes:
        baseline: The number of the system that the others are compared with.
    """

    def __init__(self, ontology: Ontology, outcomes: Sequence[Outcome], baseline: int) -> None:
        self.baseline = baseline
        self._ontology, self._outcomes, self._rows = ontology, outcomes, compare(outcomes, baseline)

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as `retriever cross-eval --json` prints them."""
        return {"baseline": self.baseline, "ontology": asdict(self._ontology.origin), "rows": deepcopy(self._rows)}

    def to_frame(self) -> pandas.DataFrame:
        """A row for each ranking, training set, test set and system, with columns such as `out_accuracy_mean`."""
        ontology = ontology_words(asdict(self._ontology.origin))
        return _flat([row | {"test_files": flatten(row["test_files"]), "ontology": ontology} for row in self._rows])

    def write(self, path: str | Path | None, format: str | None = None) -> None:
        """Write the table to a file, in the format of its extension: .txt, .json, .csv, .md or .tex."""
        path, format = plan_comparison(None if path is None else str(path), format, [])
        if format == "csv":
            frame = self.to_frame()
            cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
            write_table(Output(path, format), list(frame.columns), cells)
        elif path:
            with replacing(path) as stream:
                stream.write(encode(self._text(format)))
        else:
            room = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
            sys.stdout.buffer.write(encode(self._text(format, room)))

    def write_report(self, path: str | Path) -> None:
        """Write an HTML page of charts, which quotes some of the test texts."""
        write_report(report_of_grid(self._ontology, self._outcomes), Path(path))

    def __repr__(self) -> str:
        return self._text("table").rstrip()

    def _repr_html_(self) -> str:
        notes = "".join(f"<br>{escape(label)}: {escape(words)}" for label, words in self._notes())
        return f"{_readable(self._rows, self.baseline).to_html(index=False)}<p>{notes.removeprefix('<br>')}</p>"

    def _text(self, format: str, room: int | None = None) -> str:
        if format == "json":
            return json.dumps(self.to_dict(), indent=2) + "\n"
        frame = _readable(self._rows, self.baseline)
        header, rows = list(frame.columns), frame.to_numpy().tolist()
        notes = [(label, " ".join(words.split())) for label, words in self._notes()]
        if format == "latex":
            table = frame.to_latex(index=False, escape=True).replace("±", r"$\pm$")
            return table + "".join(f"% {label}: {words}\n" for label, words in notes)
        if format == "markdown":
            lines = [header, ["---"] * len(header), *(map(_escape_markdown, row) for row in rows)]
            listed = (f"- {label}: {_escape_markdown(words)}\n" for label, words in notes)
            return "".join([*(f"| {' | '.join(line)} |\n" for line in lines), "\n", *listed])
        return "".join([*aligned_lines(header, rows, room), "\n", *(f"{label:<10}{words}\n" for label, words in notes)])

    def _notes(self) -> Iterator[tuple[str, str]]:
        """Name what the table has no columns for: the ontology, the lexicons and the test files."""
        yield "ontology", ontology_words(asdict(self._ontology.origin))
        lexicons = {row["system"]: row["lexicon"] for row in self._rows if row["lexicon"]}
        for lexicon in (distinct := dict.fromkeys(lexicons.values())):
            systems = ", ".join(str(number) for number, own in sorted(lexicons.items()) if own == lexicon)
            yield "lexicon", lexicon + f" (system {systems})" * (len(distinct) > 1)
        for test in dict.fromkeys(outcome.test for outcome in self._outcomes):
            yield "test", f"{test}: {', '.join(map(file_words, describe_files(test.test)))}"


def _flat(rows: Rows) -> pandas.DataFrame:
    """The rows with flat columns such as `out_accuracy_mean`. A measure that is missing still has its columns."""
    blank = {"accuracy": ("mean", "deviation"), "f1": ("mean", "deviation"), "difference": ("mean", "low", "high")}
    filled = [
        {
            key: {name: dict.fromkeys(blank[name]) if part is None else part for name, part in value.items()}
            if isinstance(value, dict)
            else value
            for key, value in row.items()
        }
        for row in rows
    ]
    return pandas.json_normalize(filled, sep="_")


def _readable(rows: Rows, baseline: int) -> pandas.DataFrame:
    """The rows as people read them, in percent: mean and deviation, and the difference with its 95% interval."""

    def spread(value: dict[str, float] | None, splits: int) -> str:
        if value is None:
            return "-"
        return f"{100 * value['mean']:.1f}" + (f" ±{100 * value['deviation']:.1f}" if splits > 1 else "")

    def interval(value: dict[str, float] | None) -> str:
        return "-" if value is None else "{:+.1f} ({:+.1f}, {:+.1f})".format(*(100 * v for v in value.values()))

    any_unconstrained = any(row["ranking"] == "unconstrained" for row in rows)
    return pandas.DataFrame(
        {
            **{key: str(row[key]) for key in _NAME_COLUMNS},
            "strategy": row["strategy"] + (f" (undone in {row['undone']})" if row["undone"] else ""),
            **{title: spread(row[key]["accuracy"], row["splits"]) for key, title in _TITLES.items()},
            **{f"F1 {title}": spread(row[key]["f1"], row["splits"]) for key, title in _TITLES.items()},
            **{f"{_TITLES[key]} vs {baseline}": interval(row[key]["difference"]) for key in ("out", "overall")},
            **({"no concept": f"{100 * row['not_a_concept']:.1f}"} if any_unconstrained else {}),
        }
        for row in rows
    )


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", " ".join(text.split()))
