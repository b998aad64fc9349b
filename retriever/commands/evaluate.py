"""`retriever evaluate`"""

import json
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.table import Layout, examples_of, read_coded, read_examples
from retriever.errors import RetrieverError
from retriever.eval.evaluation import DEPTH, MEASURES, judge, score
from retriever.eval.predictions import COLUMNS, prediction_cells
from retriever.tables import merge_headers, plan_output, write_table

_TITLES = {"overall": "overall", "in": "IN", "out": "OUT", "new_text": "new text"}


@click.command("evaluate")
@click.argument("file")
@options.index
@click.option(
    "--train", multiple=True, metavar="FILE", help="Count the concepts of this coded file as IN. May be repeated."
)
@click.option("--predictions", metavar="FILE", help="Write every row with its gold label, answer and subset.")
@options.as_json
@options.ranker
@options.sources
@options.device
@options.layout("text", "label", "document")
def command(
    file: str,
    index: Path | None,
    train: tuple[str, ...],
    predictions: str | None,
    as_json: bool,
    ranker: str | None,
    sources: frozenset[str],
    device: str,
    layout: Layout,
) -> None:
    """Score an index on a table of coded texts.

    IN rows have a concept that the index's examples or its encoder's training had, and OUT rows do not.
    New text matches no entry of the index.
    """
    destination = plan_output(predictions, None, [file, *train, *options.index_files(index)]) if predictions else None
    if destination and destination.path is None:
        raise RetrieverError("--predictions needs a file, since the scores go to standard output.")
    table = read_coded(file, layout)
    seen = read_examples(train, layout) if train else None
    normalizer = options.open_index(index, device)
    judged = judge(normalizer, examples_of(table), train=seen, sources=sources, ranker=ranker)
    scores = score(judged)
    if as_json:
        click.echo(json.dumps({**scores, "unlabelled": sum(not row.gold for row in judged)}, indent=2))
    else:
        click.echo(
            f"{'':<8}{'n':>9}"
            + "".join(f"{name:>12}" for name in ("accuracy", "accuracy@5", f"MRR@{DEPTH}", "macro F1"))
        )
        for subset, title in _TITLES.items():
            shares = ("-" if (value := scores[subset][measure]) is None else f"{value:.1%}" for measure in MEASURES)
            click.echo(f"{title:<8}{scores[subset]['n']:>9,}" + "".join(f"{share:>12}" for share in shares))
    if destination:
        details = normalizer._detail_columns()
        rows = (
            [*row.cells, *prediction_cells(verdict, normalizer.ontology, details)]
            for row, verdict in zip(table.rows, judged, strict=True)
        )
        write_table(destination, merge_headers(table.header, [*COLUMNS, *details]), rows)
