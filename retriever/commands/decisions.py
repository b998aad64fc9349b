"""`retriever decisions`"""

from contextlib import closing
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.decision_log import DecisionLog
from retriever.datasets.decisions import approved_in_log, decision_table
from retriever.errors import RetrieverError
from retriever.io.tables import plan_output, write_table


@click.command("decisions")
@click.argument("log", type=click.Path(path_type=Path))
@click.option("--history", is_flag=True, help="Every entry, with those that were changed or undone.")
@click.option("--approved", is_flag=True, help="Only the approved terms, as a list that --approved reads.")
@options.table_output
@options.table_format
@click.option("--import", "mappings", metavar="FILE", help="Add the approved rows of a Usagi or SSSOM file to the log.")
@options.index
@click.option(
    "--context-column", "context", multiple=True, metavar="NAME", help="With --import: an ADD_INFO column of Usagi."
)
def command(
    log: Path,
    history: bool,
    approved: bool,
    output: str | None,
    format_: str | None,
    mappings: str | None,
    index: Path | None,
    context: tuple[str, ...],
) -> None:
    """Write a decision log as a table, or import mappings into it."""
    if mappings:
        if history or approved or output or format_:
            raise click.UsageError("--import writes to the log. Write its table in a second command.")
        _import(mappings, log, index, [name.removeprefix("ADD_INFO:") for name in context])
        return
    if index or context:
        raise click.UsageError("--index and --context-column belong to --import.")
    if history and approved:
        raise click.UsageError("Give either --history or --approved.")
    destination = plan_output(output, format_, [log])
    header, rows = approved_in_log(log) if approved else decision_table(log, history=history)
    write_table(destination, header, (row.cells for row in rows))


def _import(file: str, log: Path, index: Path | None, context: list[str]) -> None:
    from retriever.datasets.mappings import read_mappings
    from retriever.service.importing import Source, import_mappings

    mappings = read_mappings(file)
    if missing := [name for name in context if any(name not in mapping.further for mapping in mappings)]:
        raise RetrieverError(f"{file} has no column 'ADD_INFO:{missing[0]}'.")
    source = Source(file, "imported", lambda one: {name: one.further[name] for name in context if one.further[name]})
    ontology = options.open_index(index, "cpu").ontology
    with closing(DecisionLog(log, create=True)) as opened:
        import_mappings(opened, ontology, mappings, source)
