"""`retriever split`"""

import json
from pathlib import Path

import click

from retriever.commands import ontology_options, options
from retriever.datasets.coding import concepts_of
from retriever.datasets.splits import DISJOINT, SplitPlan, figures, split_rows
from retriever.datasets.table import Layout, examples_of, read_coded
from retriever.errors import RetrieverError
from retriever.eval.split_files import check_empty, warn_of_leakage, write_splits
from retriever.io.tables import Output, write_table
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import read_ontology
from retriever.ontology.readers.options import ReaderOptions

_PLAN = SplitPlan()


@click.command("split")
@click.argument("file")
@click.option("-o", "--output", required=True, type=options.FOLDER, metavar="DIR", help="A new or empty folder.")
@click.option("--splits", type=click.IntRange(min=1), default=_PLAN.count, show_default=True, metavar="N")
@click.option(
    "--test-share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=_PLAN.test_share,
    show_default=True,
    metavar="P",
    help="The share of the rows for testing.",
)
@click.option(
    "--disjoint",
    type=click.Choice(DISJOINT),
    default=_PLAN.disjoint,
    show_default=True,
    help="What the two sides must not share. They never share a document.",
)
@click.option("--seed", type=int, default=_PLAN.seed, show_default=True)
@click.option("--ontology", metavar="ONTOLOGY", help="Take labels as its concepts, so that an LLT counts as its PT.")
@options.as_json
@options.layout("text", "label", "document")
@ontology_options.reader_options
def command(
    file: str,
    output: Path,
    splits: int,
    test_share: float,
    disjoint: str,
    seed: int,
    ontology: str | None,
    as_json: bool,
    layout: Layout,
    reader_options: ReaderOptions,
) -> None:
    """Split a table of coded texts for training and testing.

    It writes DIR/run_0/train.csv, test.csv and so on, which cross-eval reads.
    """
    check_empty(output)
    table = read_coded(file, layout)
    if not table.rows:
        raise RetrieverError(f"{table.name} has a header but no rows.")
    examples, plan = examples_of(table), SplitPlan(splits, test_share, disjoint, seed)
    concepts = concepts_of(examples, Labels(read_ontology(ontology, reader_options)) if ontology else None)
    drawn = split_rows(examples, concepts, plan)
    write_splits(table, drawn, output)
    counts = {name: figures(examples, concepts, sides) for name, sides in drawn.items()}
    if as_json:
        click.echo(json.dumps(counts, indent=2))
    else:
        rows = [
            [name, *(f"{value:.1%}" if key.endswith("share") else value for key, value in own.items())]
            for name, own in counts.items()
        ]
        write_table(Output(None, "table"), ["split", *counts["run_0"]], rows)
    warn_of_leakage(examples, list(counts.values()), plan)
