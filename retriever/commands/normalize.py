"""`retriever normalize`"""

import logging
import os
import sys
from pathlib import Path

import click

from retriever.batch.answering import Request
from retriever.batch.chunks import Input
from retriever.batch.inputs import open_input
from retriever.batch.run import Run
from retriever.commands import options
from retriever.commands.export import export_options
from retriever.datasets.example import as_text
from retriever.datasets.table import Layout, text_columns
from retriever.exchange.export import STANDARDS, Export
from retriever.io.tables import FORMATS, Row, Stream, Table, plan_output
from retriever.runtime.limits import MAX_TOP_K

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
@export_options
@click.option("--top-k", type=click.IntRange(1, MAX_TOP_K), metavar="K", help="List the K best concepts for each text.")
@click.option("--split-composites", is_flag=True, help='Give a numbered row for each finding of "nausea and vomiting".')
@options.query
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
    split_composites: bool,
    query: options.Values,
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
    if export and export.code_column and texts:
        raise click.UsageError("--code-column needs a table. Give one with --input.")
    if layout.context_columns and texts:
        raise click.UsageError("--context-column needs a table. Give one with --input.")
    columns = text_columns(layout, export.code_column if export else None)
    rows = Input(_of_arguments(texts) if texts else open_input(source or "-", columns, layout.options, destination))
    engine, identity = options.open_index_with_state(index, device, fast=query["fast"])
    if export:
        export.check(engine.ontology)
    asked = query | {"top_k": top_k or 1, "split_composites": split_composites}
    candidates = None if top_k is None or export else "nested" if destination.format == "jsonl" else "rows"
    run = Run(rows, engine, Request(asked, candidates), identity)
    run.write(destination, export)
    if destination.path and not export:
        logger.info("Wrote %s: %s.", destination.path, run.summary())


def _of_arguments(texts: tuple[str, ...]) -> Stream:
    """Make a table of the texts that were given as arguments."""
    if len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113 (it never raises)
        logger.warning("The argument is taken as a text. To read the file of that name, put --input before it.")
    rows = [Row(number, (as_text(text, "A text"),)) for number, text in enumerate(texts, 1)]
    return Stream.of(Table("The arguments", ("text",), rows, {"text": 0}))
