"""Write a comparison as JSON, CSV, a terminal table, Markdown or LaTeX."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas

from retriever.errors import RetrieverError
from retriever.io.files import replacing
from retriever.io.tables import Output, plan_output, write_table

FORMAT_SUFFIXES = {"table": ".txt", "json": ".json", "csv": ".csv", "markdown": ".md", "latex": ".tex"}
_NAME_COLUMNS = ("system", "ranking", "train", "test", "model", "recipe")
_TITLES = {"in": "IN", "out": "OUT", "overall": "overall"}

Rows = Sequence[dict[str, Any]]


def plan_comparison(output: str | None, format: str | None, inputs: Sequence[str]) -> tuple[Path | None, str]:
    """Check the output before any work is done, and return its path (None for standard output) and format."""
    implied = next(
        (name for name, suffix in FORMAT_SUFFIXES.items() if output and output.lower().endswith(suffix)), None
    )
    path = plan_output(output, "table", inputs).path
    if path and not (format or implied):
        raise RetrieverError(
            f"Cannot tell a format from {path}. End it in {', '.join(FORMAT_SUFFIXES.values())}, or give --format."
        )
    return path, format or implied or "table"


def write_comparison(rows: Rows, baseline: int, path: Path | None, format: str) -> None:
    if format in ("csv", "table"):
        frame = _flat(rows) if format == "csv" else _readable(rows, baseline)
        write_table(
            Output(path, format),
            list(frame.columns),
            frame.astype(object).where(frame.notna(), None).to_numpy().tolist(),
        )
        return
    if format == "json":
        text = json.dumps({"baseline": baseline, "rows": rows}, indent=2) + "\n"
    elif format == "latex":
        text = _readable(rows, baseline).to_latex(index=False, escape=True).replace("±", r"$\pm$")
    else:
        frame = _readable(rows, baseline)
        lines = [list(frame.columns), ["---"] * frame.shape[1], *frame.map(_escape_markdown).to_numpy().tolist()]
        text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    if path is None:
        sys.stdout.buffer.write(text.encode())
    else:
        with replacing(path) as stream:
            stream.write(text.encode())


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
