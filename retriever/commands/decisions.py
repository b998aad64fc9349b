"""`retriever decisions`"""

from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.decisions import decision_table
from retriever.io.tables import plan_output, write_table


@click.command("decisions")
@click.argument("log", type=click.Path(path_type=Path))
@click.option("--history", is_flag=True, help="Every entry, with those that were changed or undone.")
@options.table_output
@options.table_format
def command(log: Path, history: bool, output: str | None, format_: str | None) -> None:
    """Write a decision log as a table."""
    destination = plan_output(output, format_, [log])
    header, rows = decision_table(log, history=history)
    write_table(destination, header, (row.cells for row in rows))
