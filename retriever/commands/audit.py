"""`retriever audit`"""

import logging
from collections import Counter
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.decisions import is_log
from retriever.datasets.reviewed import accepted_only
from retriever.datasets.table import Layout, examples_of, read_coded
from retriever.errors import RetrieverError
from retriever.eval.audit import audit
from retriever.eval.audit_table import audit_table
from retriever.io.tables import plan_output, write_table
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)


@click.command("audit")
@click.argument("file")
@options.index
@options.table_output
@options.table_format
@options.device
@options.layout("text", "label", "document")
def command(
    file: str, index: Path | None, output: str | None, format_: str | None, device: str, layout: Layout
) -> None:
    """List the coded rows that are likely miscoded.

    FILE is a table of coded texts or a decision log. Each row is judged without its own document, and the most suspect
    come first, each with its reason and a proposal. Upload the output in the review page to decide on them.
    """
    destination = plan_output(output, format_, [file, *options.index_files(index)])
    table, from_log = accepted_only(read_coded(file, layout)), is_log(Path(file))
    if not table.rows:
        raise RetrieverError(f"{table.name} has no coded rows.")
    engine = options.open_index(index, device)
    approved = {row.line for row in table.rows if row.cells[table.header.index("approved")]} if from_log else set()
    suspects = audit(engine, examples_of(table), approved)
    write_table(destination, *audit_table(table, suspects, engine.ontology))
    reasons = Counter(suspect.doubt.reason for suspect in suspects).most_common()
    counts = ": " + ", ".join(f"{count:,} {reason}" for reason, count in reasons) if reasons else ""
    logger.info("Listed %s of %s%s.", f"{len(suspects):,}", counted(len(table.rows), "row"), counts)
