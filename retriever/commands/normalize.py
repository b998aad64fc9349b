"""`retriever normalize`"""

import logging
import os
import sys
from collections import Counter
from pathlib import Path

import click

from retriever.commands import export_options, ontology_options, options
from retriever.datasets.example import as_text
from retriever.datasets.table import Layout, read_texts
from retriever.exchange.coded import coded_file
from retriever.exchange.export import STANDARDS, Export
from retriever.exchange.results import answered, result_table
from retriever.ranking.columns import ResultColumns
from retriever.tables import FORMATS, Row, Table, plan_output, write_table
from retriever.wording import counted

logger = logging.getLogger(__name__)


@click.command("normalize")
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@options.index
@click.option("-i", "--input", "source", metavar="FILE", help="A table or a list of texts; - is standard input.")
@options.table_output
@click.option(
    "--format",
    "format_",
    type=click.Choice([*FORMATS, *STANDARDS]),
    help="The last three are exports.  [default: table on a terminal, tsv in a pipe]",
)
@export_options.export
@click.option("--top-k", type=click.IntRange(min=1), metavar="K", help="List the K best concepts for each text.")
@options.precision
@click.option("--split-composites", is_flag=True, help='Give a numbered row for each finding of "nausea and vomiting".')
@options.ranker
@options.sources
@options.constrained
@ontology_options.restriction
@options.device
@options.layout("text")
def command(
    texts: tuple[str, ...],
    index: Path | None,
    source: str | None,
    output: str | None,
    format_: str | None,
    export: Export | None,
    top_k: int | None,
    precision: float,
    split_composites: bool,
    ranker: str | None,
    sources: frozenset[str],
    constrained: bool | None,
    restrict: dict[str, tuple[str, ...]],
    device: str,
    layout: Layout,
) -> None:
    """Find the concept that each text means."""
    if texts and source:
        raise click.UsageError("Give texts as arguments or with --input, not both.")
    if not texts and not source and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError('Give some text, as in: retriever normalize "weak knees", or a file with --input.')
    inputs: list[str | Path] = [*([] if texts else [source or "-"]), *options.index_files(index)]
    destination = export.plan(output, inputs) if export else plan_output(output, format_, inputs)
    table = _of_arguments(texts) if texts else read_texts(source or "-", layout, export.code_column if export else None)
    if export and export.code_column and texts:
        raise click.UsageError("--code-column needs a table. Give one with --input.")
    normalizer = options.open_index(index, device)
    if export:
        export.check(normalizer.ontology)
    texts = tuple(table.cell(row, "text") for row in table.rows)
    results = normalizer.normalize(
        texts,
        top_k=top_k or 1,
        sources=sources,
        ranker=ranker,
        precision=precision,
        split_composites=split_composites,
        constrained=constrained,
        restrict=restrict,
    )
    candidates = None if top_k is None or export else "nested" if destination.format == "jsonl" else "rows"
    columns = ResultColumns(normalizer._detail_columns(), candidates, split_composites)
    if export:
        export.write(coded_file(result_table(table, results, columns)), normalizer.ontology, destination)
        return
    write_table(destination, *answered(table, results, columns))
    if destination.path:
        decisions = Counter(part.decision for result in results for part in result.parts or [result])
        shares = ", ".join(f"{decisions[decision]:,} {decision}" for decision in ("auto", "review", "no_match"))
        logger.info("Wrote %s: %s (%s).", destination.path, counted(len(results), "text"), shares)


def _of_arguments(texts: tuple[str, ...]) -> Table:
    if len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113 (it never raises)
        logger.warning("The argument is taken as a text. To read the file of that name, put --input before it.")
    rows = [Row(number, (as_text(text, "A text"),)) for number, text in enumerate(texts, 1)]
    return Table("The arguments", ("text",), rows, {"text": 0})
