"""Options that several commands share."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from retriever.datasets.table import Layout
from retriever.encoders.checkpoints import DEFAULT_MODEL, POOLINGS
from retriever.engine.builtin import builtin_folder, load_builtin
from retriever.engine.engine import Engine
from retriever.engine.options import RANKERS
from retriever.index.entries import check_sources
from retriever.index.index import SEARCHES
from retriever.index.linking import LexiconChoice
from retriever.io.store import MANIFEST, read_consistently, read_manifest
from retriever.io.tables import FORMATS, TableOptions, plan_output
from retriever.ranking.calibration import DEFAULT_PRECISION

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Values = dict[str, Any]  # The values of a command's options, by parameter name.

FOLDER = click.Path(path_type=Path)

index = click.option("--index", type=FOLDER, metavar="DIR", help="An index folder.  [default: the built-in HPO index]")
device = click.option(
    "--device",
    default="cpu",
    show_default=True,
    metavar="DEVICE",
    help="cpu, cuda, cuda:N, mps, or auto for a GPU if there is one.",
)
precision = click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=DEFAULT_PRECISION,
    show_default=True,
    metavar="P",
    help="The share of auto answers that must be right.",
)
own_index = click.option("--index", required=True, type=FOLDER, metavar="DIR", help="The index folder to change.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
examples = click.option(
    "--examples", "example_files", multiple=True, metavar="FILE", help="A table of coded texts. May be repeated."
)
approved = click.option(
    "--approved",
    "approved_files",
    multiple=True,
    metavar="FILE",
    help="A table of texts that are always coded to their concepts, or a decision log. May be repeated.",
)
lexicon = click.option(
    "--lexicon",
    multiple=True,
    metavar="FILE|none",
    callback=lambda _context, _parameter, values: LexiconChoice.of(values),
    help="Add your own phrases, shorthand or words; none leaves out the built-in medical lexicon. May be repeated.",
)
model = click.option(
    "--model",
    default=DEFAULT_MODEL,
    show_default=True,
    metavar="NAME_OR_DIR",
    help="A hub name, a model folder or an index folder.",
)
pooling = click.option("--pooling", type=click.Choice(POOLINGS), help="Override the model's own pooling.")
search = click.option(
    "--search",
    type=click.Choice(SEARCHES),
    default="auto",
    show_default=True,
    help="auto takes the ANN index from 200,000 entries.",
)
output = click.option("-o", "--output", required=True, type=FOLDER, metavar="DIR", help="The index folder to write.")
table_output = click.option("-o", "--output", metavar="FILE", help="Where to write; its extension sets the format.")
table_format = click.option(
    "--format", "format_", type=click.Choice(FORMATS), help="[default: table on a terminal, tsv in a pipe]"
)
report = click.option("--report", metavar="FILE.html", help="Also write a page of charts, which quotes some texts.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace the index that is there.")
encoding = click.option("--encoding", metavar="NAME", help="The files' encoding, if it is not UTF-8, UTF-16 or cp1252.")

_COLUMN_OPTIONS = {
    role: click.option(
        f"--{role}-column", multiple=role == "text", metavar="NAME", help=f"The column with {what}, or its number."
    )
    for role, what in {"text": "the texts", "label": "the gold labels", "document": "the documents' ids"}.items()
}
_CONTEXT_COLUMN = click.option(
    "--context-column",
    multiple=True,
    metavar="NAME",
    help="A column that helps to choose the concept, such as a specimen or a unit. May be repeated.",
)
_TABLE_OPTIONS = (
    click.option("--header/--no-header", default=None, help="Whether a table that is read by numbers has a header."),
    click.option("--sheet", metavar="NAME", help="The sheet to read in a workbook."),
    encoding,
    click.option(
        "--delimiter", metavar="CHAR", help="A character, 'tab', or 'none' for plain lines.  [default: detected]"
    ),
)
_RESTRICTIONS = {
    "subtree": "this term and those below it",
    "class": "this OMOP class, UMLS semantic type or primary SOC",
    "domain": "this OMOP domain",
    "vocabulary": "this OMOP vocabulary or UMLS source",
}


def layout(*roles: str) -> Decorator:
    """Add the options for reading tables with columns of these roles, and pass them on as one `layout`."""

    def build(values: Values) -> Layout:
        columns = {f"{role}_column": values.pop(f"{role}_column") for role in roles}
        columns["text_column"] = _only(columns["text_column"])
        table = TableOptions(*(values.pop(name) for name in ("sheet", "encoding", "delimiter", "header")))
        chosen = [*columns.values(), values.get("name_column")]
        if table.header is False and not any(column and column.isdecimal() for column in chosen):
            raise click.UsageError("With --no-header, choose the columns by number, as in --text-column 1.")
        return Layout(table, **columns, context_columns=tuple(dict.fromkeys(values.pop("context_column", ()))))

    # Exports and upgrades read rows that are coded already.
    context = [] if roles == ("text", "label") else [_CONTEXT_COLUMN]
    return option_group("layout", build, *(_COLUMN_OPTIONS[role] for role in roles), *context, *_TABLE_OPTIONS)


def _only(names: Sequence[str]) -> str | None:
    """The column of texts. Its option takes several values only so that a second one can be refused."""
    if len(set(names)) > 1:
        raise click.UsageError("--text-column takes one column. Give the others with --context-column.")
    return names[0] if names else None


def option_group(name: str, build: Callable[[Values], object], *options: Decorator) -> Decorator:
    """Make a decorator that adds several options to a command, which receives them as the one argument `name`.

    `build` makes that argument. It is given the values of all options, and pops those that it stands for.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def grouped(**values: Any) -> Any:
            values[name] = build(values)
            return command(**values)

        return with_options(options, grouped)

    return decorate


def with_options(options: Sequence[Decorator], command: Command) -> Command:
    """Apply option decorators so that the help lists them in this order."""
    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(options), command)


fast = click.option("--fast", is_flag=True, help="Use the static encoder: much faster, a little less accurate.")


def _query_arguments(values: Values) -> Values:
    restrict = {"restrict": {kind: values.pop(kind) for kind in _RESTRICTIONS}}
    return {name: values.pop(name) for name in ("sources", "ranker", "precision", "constrained", "fast")} | restrict


# The command receives `query`, which holds keyword arguments for `QueryOptions.of`.
query = option_group(
    "query",
    _query_arguments,
    precision,
    fast,
    click.option("--ranker", type=click.Choice(RANKERS), help="How candidates are ordered.  [default: learned]"),
    click.option(
        "--sources",
        metavar="LIST",
        callback=lambda _context, _parameter, value: sorted(check_sources(value)),
        help="Search only some entries: any of name,synonym,example,lexicon,approved.  [default: all]",
    ),
    click.option(
        "--constrained/--unconstrained",
        default=None,
        help="Whether a generative head can write only concepts' names.  [default: as it was trained]",
    ),
    *(
        click.option(f"--{kind}", multiple=True, metavar="NAME", help=f"Answer only with {text}. May be repeated.")
        for kind, text in _RESTRICTIONS.items()
    ),
)


def open_index(folder: Path | None, device: str, *, fast: bool = False) -> Engine:
    """Open an index folder, or the built-in HPO index if `folder` is None. `fast` spares loading the transformer."""
    return load_builtin(device, fast=fast) if folder is None else Engine.load(folder, device, fast=fast)


def open_index_with_state(folder: Path | None, device: str, *, fast: bool = False) -> tuple[Engine, object]:
    """Open an index, and give with it a value that changes whenever the index or the device does."""
    if folder is None:
        engine, manifest = load_builtin(device, fast=fast), read_manifest(builtin_folder())
    else:
        engine, manifest = read_consistently(folder, lambda manifest: (open_index(folder, device, fast=fast), manifest))
    return engine, [device, manifest.about, {name: part.record() for name, part in manifest.parts.items()}]


def plan_report(report: str | None, inputs: Sequence[str | Path], other_output: Path | None) -> Path | None:
    """Check the value of --report, and give its path. It may replace neither an input nor the other output."""
    if report is None:
        return None
    if not report.lower().endswith((".html", ".htm")):
        raise click.UsageError(f"--report writes an HTML page, so {report} must end in .html.")
    if other_output and other_output.resolve() == Path(report).resolve():
        raise click.UsageError(f"Two outputs are both named {report}.")
    return plan_output(report, "table", inputs).path


def index_files(folder: Path | None) -> list[Path]:
    """List an index's files, so that no output is allowed to replace one."""
    if folder is None:
        return []
    parts = read_manifest(folder).parts.values()
    return [folder / MANIFEST, *(part.folder / name for part in parts for name in part.files)]
