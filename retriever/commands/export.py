"""`retriever export`"""

from pathlib import Path

import click

from retriever.commands import export_options, options
from retriever.datasets.table import Layout
from retriever.exchange.coded import read_coded_file
from retriever.exchange.export import STANDARDS, Export


@click.command("export")
@click.argument("file")
@options.index
@click.option("--format", "format_", required=True, type=click.Choice(STANDARDS), help="omop is SOURCE_TO_CONCEPT_MAP.")
@options.table_output
@export_options.export
@options.layout("text", "label")
def command(file: str, index: Path | None, format_: str, output: str | None, export: Export, layout: Layout) -> None:
    """Write a reviewed file as SSSOM, for OMOP or for SDTM.

    FILE is what normalize wrote, with "accepted" or "uncodable" as the decision of each reviewed row.
    """
    destination = export.plan(output, [file, *options.index_files(index)])
    coded = read_coded_file(file, layout, export.code_column)
    export.write(coded, options.open_index(index, "cpu").ontology, destination)
