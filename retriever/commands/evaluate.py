"""`retriever evaluate`"""

import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from retriever.commands import options
from retriever.datasets.table import Layout, examples_of, read_coded, read_examples
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError
from retriever.eval.evaluation import DEPTH, judge
from retriever.eval.predictions import COLUMNS, prediction_cells
from retriever.eval.scores import MEASURES, full_scores
from retriever.io.tables import merge_headers, plan_output, write_table
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

_TITLES = {"overall": "overall", "in": "IN", "out": "OUT", "new_text": "new text"}


@click.command("evaluate")
@click.argument("file")
@options.index
@click.option(
    "--train", multiple=True, metavar="FILE", help="Count the concepts of this coded file as IN. May be repeated."
)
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
    destination = plan_output(predictions, None, [file, *train, *options.index_files(index)]) if predictions else None
    if destination and destination.path is None:
        raise RetrieverError("--predictions needs a file, since the scores go to standard output.")
    page = options.plan_report(report, [file, *train], destination.path if destination else None)
    table = read_coded(file, layout)
    seen = read_examples(train, layout) if train else None
    engine = options.open_index(index, device)
    examples = examples_of(table)
    if engine.bundle.learned_from(examples):
        logger.warning("The index has learned from %s, so these scores say nothing of new texts.", table.name)
    judged = judge(engine, examples, QueryOptions.of(**query), train=seen)
    scores = full_scores(judged, query["precision"])
    click.echo(json.dumps(scores, indent=2) if as_json else "\n".join(_score_lines(scores)))
    if destination:
        details = engine.detail_columns
        rows = (
            [*row.cells, *prediction_cells(verdict, engine.ontology, details)]
            for row, verdict in zip(table.rows, judged, strict=True)
        )
        write_table(destination, merge_headers(table.header, [*COLUMNS, *details]), rows)
    if page:
        from retriever.eval.report.content import report_of_evaluation
        from retriever.eval.report.page import write_report

        shown = {"ranker": query["ranker"], "sources": ", ".join(query["sources"]), "constrained": query["constrained"]}
        shown |= {kind: ", ".join(values) for kind, values in query["restrict"].items() if values}
        write_report(report_of_evaluation(engine, Path(table.name).name, judged, seen, shown), page)


def _score_lines(scores: Mapping[str, Any]) -> Iterator[str]:
    """Lay out the scores for a terminal."""
    titles = ("accuracy", "accuracy@5", f"MRR@{DEPTH}", "macro F1")
    yield f"{'':<8}{'n':>9}" + "".join(f"{title:>12}" for title in titles) + "   accuracy's 95% interval"
    for subset, title in _TITLES.items():
        own = scores[subset]
        shares = "".join(f"{'-' if own[measure] is None else format(own[measure], '.1%'):>12}" for measure in MEASURES)
        interval = "   {:.1%} to {:.1%}".format(*own["accuracy_interval"]) if own["n"] else ""
        yield f"{title:<8}{own['n']:>9,}{shares}{interval}"
    if scores["not_a_concept"]:
        yield f"{scores['not_a_concept']:.1%} of the answers name no concept, and count as wrong"
    auto, calibration, llt = scores["auto"], scores["calibration"], scores["llt"]
    if calibration:
        yield ""
        yield f"auto at --precision {auto['wanted_precision']:g}: {counted(auto['n'], 'row')}"
        yield f"  coverage           {_with_interval(auto, 'coverage')}"
        yield f"  precision          {_with_interval(auto, 'precision')}"
        if llt:
            yield f"  precision of LLTs  {_with_interval(llt, 'precision')}"
        yield f"calibration error    {_with_interval(calibration, 'error', '.3f')}"
    if llt:
        yield f"accuracy of LLTs     {_with_interval(llt, 'accuracy')}"


def _with_interval(scores: Mapping[str, Any], name: str, form: str = ".1%") -> str:
    """Format a score with its 95% interval."""
    if scores[name] is None:
        return "-"
    low, high = scores[f"{name}_interval"]
    return f"{scores[name]:{form}} ({low:{form}} to {high:{form}})"
