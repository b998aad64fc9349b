"""`retriever info`"""

import json
from pathlib import Path

import click

from retriever.commands import options
from retriever.engine.builtin import builtin_folder
from retriever.engine.engine import Engine
from retriever.engine.summary import summarize, summary_lines
from retriever.errors import RetrieverError
from retriever.exchange.approved import index_list
from retriever.io.store import read_consistently
from retriever.io.tables import plan_output, write_table


@click.command("info")
@click.argument("folder", required=False, type=options.FOLDER, metavar="[DIR]")
@options.index
@options.as_json
@click.option("--approved", is_flag=True, help="List its approved terms instead, as a table that --approved reads.")
@options.table_output
def command(folder: Path | None, index: Path | None, as_json: bool, approved: bool, output: str | None) -> None:
    """Say what an index holds, and check its files."""
    if folder and index:
        raise click.UsageError("Name the index once: as DIR or with --index.")
    if not (folder or index or builtin_folder().exists()):
        raise RetrieverError(
            "Name an index folder. The built-in HPO index is built by the first `retriever normalize`."
        )
    folder = folder or index or builtin_folder()
    if approved:
        destination = plan_output(output, "jsonl" if as_json else None, options.index_files(folder))
        header, rows = index_list(Engine.load(folder))
        write_table(destination, header, (row.cells for row in rows))
        return
    if output:
        raise click.UsageError("--output belongs to --approved.")
    summary = read_consistently(folder, summarize)
    if as_json:
        click.echo(json.dumps(summary, indent=2))
    else:
        for label, value in summary_lines(summary).items():
            # As bytes, since a pipe on Windows has a code page that lacks most letters.
            click.echo(f"{label:<12}{value}".encode(errors="replace"))
