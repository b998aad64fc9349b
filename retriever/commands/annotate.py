"""`retriever annotate`"""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from retriever.annotate.annotations import Mentions
from retriever.annotate.annotator import Annotator
from retriever.annotate.documents import documents_in_files, documents_in_table, files_of
from retriever.annotate.learning import learned_from
from retriever.annotate.outputs import MARKUP, Destination
from retriever.commands import options
from retriever.datasets.table import Layout
from retriever.engine.options import QueryOptions
from retriever.io.tables import FORMATS
from retriever.runtime.messages import counted
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

nested_option = click.option(
    "--nested", is_flag=True, help='Also give mentions inside others: "colitis" in "ulcerative colitis".'
)


@click.command("annotate")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.index
@click.option("-i", "--input", "table", metavar="TABLE", help="A table with a document in each row.")
@options.table_output
@click.option(
    "--format",
    "format_",
    type=click.Choice([*FORMATS, *MARKUP]),
    help="brat writes a folder.  [default: table on a terminal, tsv in a pipe]",
)
@click.option("--per-document", is_flag=True, help="Give a row for each document and concept, not for each mention.")
@nested_option
@click.option(
    "--train",
    multiple=True,
    metavar="CORPUS",
    help="Learn what counts as a mention from a PubTator or brat corpus. May be repeated.",
)
@options.query
@options.device
@options.layout("text", "document")
def command(
    files: tuple[str, ...],
    index: Path | None,
    table: str | None,
    output: str | None,
    format_: str | None,
    per_document: bool,
    nested: bool,
    train: tuple[str, ...],
    query: options.Values,
    device: str,
    layout: Layout,
) -> None:
    """Find the concepts that whole documents mention.

    Each FILE is a text file, a folder or zip archive of them, or a PubTator file. With none, standard input is read.
    """
    if files and table:
        raise click.UsageError("Give files as arguments or a table with --input, not both.")
    if not files and not table and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError(
            "Name a text file or a folder, as in: retriever annotate notes/, or a table with --input."
        )
    if layout.context_columns or (not table and (layout.text_column or layout.document_column)):
        raise click.UsageError(
            "Only --text-column and --document-column apply, and only to a table given with --input."
        )
    members, encoding = [] if table else files_of(files or ["-"]), layout.options.encoding
    inputs = [*([table] if table else files or ["-"]), *(member.name for member in members), *train]
    destination = Destination.plan(output, format_, [*inputs, *options.index_files(index)], per_document=per_document)
    documents = documents_in_table(table, layout) if table else documents_in_files(members, encoding)
    engine = options.open_index(index, device, fast=query["fast"])
    annotator = learned_from(Annotator(engine, QueryOptions.of(**query), nested=nested), train, encoding)
    tally: Counter[str] = Counter()
    found = _counted(annotator.annotate(documents), tally)
    destination.write(found, engine.detail_columns, engine.bundle.about["ontology"]["name"])
    logger.info(
        "%s %s in %s, %s of them with none.",
        f"Wrote {destination.output.path}:" if destination.output.path else "Found",
        *(counted(tally["mentions"], "mention"), counted(tally["documents"], "document"), f"{tally['bare']:,}"),
    )


def _counted(documents: Iterable[Mentions], tally: Counter[str]) -> Iterator[Mentions]:
    with progress("Annotating", None, "documents") as advance:
        for mentions in documents:
            tally.update(documents=1, mentions=len(mentions), bare=int(not mentions))
            advance(1)
            yield mentions
