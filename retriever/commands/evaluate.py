"""`retriever evaluate`"""

import json
from pathlib import Path

import click

from retriever.annotate.annotator import Annotator
from retriever.annotate.corpora import read_annotated
from retriever.annotate.evaluation import evaluate_annotation
from retriever.annotate.learning import learned_from
from retriever.annotate.scoring import as_table
from retriever.api.evaluation import evaluate
from retriever.commands import options
from retriever.commands.annotate import nested_option
from retriever.datasets.table import Layout, examples_of, read_coded, read_examples
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError
from retriever.eval.result import prediction_table
from retriever.io.tables import TableOptions, merge_headers, plan_output, write_table
from retriever.normalizer import Normalizer


@click.command("evaluate")
@click.argument("file")
@options.index
@click.option(
    "--train",
    multiple=True,
    metavar="FILE",
    help="Count the concepts of this coded file as IN; with --annotate, learn from this corpus. May be repeated.",
)
@click.option(
    "--annotate", is_flag=True, help="Score the finding of mentions in a PubTator or brat corpus's documents."
)
@nested_option
@click.option("--predictions", metavar="FILE", help="Write every row with its gold label, answer and subset.")
@options.report
@options.as_json
@options.query
@options.device
@options.layout("text", "label", "document")
def command(
    file: str,
    index: Path | None,
    train: tuple[str, ...],
    annotate: bool,
    nested: bool,
    predictions: str | None,
    report: str | None,
    as_json: bool,
    query: options.Values,
    device: str,
    layout: Layout,
) -> None:
    """Score an index on a table of coded texts.

    IN rows have a concept that the index's examples or its encoder's training had, and OUT rows do not.
    New text matches no entry of the index.
    """
    if annotate:
        if predictions or report or layout != Layout(TableOptions(encoding=layout.options.encoding)):
            raise click.UsageError("--annotate takes no --predictions, --report or options for tables.")
        documents = read_annotated(file, layout.options.encoding)
        engine = options.open_index(index, device, fast=query["fast"])
        annotator = Annotator(engine, QueryOptions.of(**query), nested)
        scores = evaluate_annotation(learned_from(annotator, train, layout.options.encoding), documents)
        click.echo(json.dumps(scores, indent=2) if as_json else as_table(scores))
        return
    if nested:
        raise click.UsageError("--nested needs --annotate.")
    destination = plan_output(predictions, None, [file, *train, *options.index_files(index)]) if predictions else None
    if destination and destination.path is None:
        raise RetrieverError("--predictions needs a file, since the scores go to standard output.")
    page = options.plan_report(report, [file, *train], destination.path if destination else None)
    table = read_coded(file, layout)
    seen = read_examples(train, layout) if train else None
    query["restrict"] = {kind: values for kind, values in query["restrict"].items() if values} or None
    normalizer = Normalizer(options.open_index(index, device))
    evaluation = evaluate(normalizer, examples_of(table), train=seen, **query)
    click.echo(json.dumps(evaluation.to_dict(), indent=2) if as_json else repr(evaluation))
    if destination:
        header, answers = prediction_table(evaluation)
        rows = ([*row.cells, *cells] for row, cells in zip(table.rows, answers, strict=True))
        write_table(destination, merge_headers(table.header, header), rows)
    if page:
        evaluation.write_report(page)
