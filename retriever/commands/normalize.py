"""`retriever normalize`"""

import logging
import os
import sys
from collections import Counter
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.example import as_text
from retriever.datasets.table import Layout, read_texts
from retriever.ranking.columns import ResultColumns
from retriever.tables import merge_headers, plan_output, write_table
from retriever.wording import counted

logger = logging.getLogger(__name__)


@click.command("normalize")
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@options.index
@click.option("-i", "--input", "source", metavar="FILE", help="A table or a list of texts; - is standard input.")
@options.table_output
@options.table_format
@click.option("--top-k", type=click.IntRange(min=1), metavar="K", help="List the K best concepts for each text.")
@options.precision
@click.option("--split-composites", is_flag=True, help='Give a numbered row for each finding of "nausea and vomiting".')
@options.ranker
@options.sources
@options.constrained
@options.device
@options.layout("text")
def command(
    texts: tuple[str, ...],
    index: Path | None,
    source: str | None,
    output: str | None,
    format_: str | None,
    top_k: int | None,
    precision: float,
    split_composites: bool,
    ranker: str | None,
    sources: frozenset[str],
    constrained: bool | None,
    device: str,
    layout: Layout,
) -> None:
    """Find the concept that each text means."""
    if texts and source:
        raise click.UsageError("Give texts as arguments or with --input, not both.")
    if not texts and not source and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError('Give some text, as in: retriever normalize "weak knees", or a file with --input.')
    destination = plan_output(output, format_, [*([] if texts else [source or "-"]), *options.index_files(index)])
    if texts:
        if len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113 (it never raises)
            logger.warning("The argument is taken as a text. To read the file of that name, put --input before it.")
        texts = tuple(as_text(text, "A text") for text in texts)
        header, given = ["text"], [[text] for text in texts]
    else:
        table = read_texts(source or "-", layout)
        header, given = list(table.header), [list(row.cells) for row in table.rows]
        texts = tuple(table.cell(row, "text") for row in table.rows)

    normalizer = options.open_index(index, device)
    results = normalizer.normalize(
        texts,
        top_k=top_k or 1,
        sources=sources,
        ranker=ranker,
        precision=precision,
        split_composites=split_composites,
        constrained=constrained,
    )
    candidates = None if top_k is None else "nested" if destination.format == "jsonl" else "rows"
    columns = ResultColumns(normalizer._detail_columns(), candidates, split_composites)
    rows = ([*cells, *added] for cells, result in zip(given, results, strict=True) for added in columns.rows(result))
    write_table(destination, merge_headers(header, columns.header), rows)
    if destination.path:
        decisions = Counter(part.decision for result in results for part in result.parts or [result])
        shares = ", ".join(f"{decisions[decision]:,} {decision}" for decision in ("auto", "review", "no_match"))
        logger.info("Wrote %s: %s (%s).", destination.path, counted(len(results), "text"), shares)
