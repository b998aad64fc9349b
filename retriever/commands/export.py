"""`retriever export`"""

from dataclasses import replace
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.table import Layout
from retriever.exchange.coded import read_coded_file
from retriever.exchange.export import STANDARDS, Export


def _export_of(values: options.Values) -> Export | None:
    chosen = [values.pop(name) for name in ("include_auto", "code_column", "source_vocabulary")]
    if values["format_"] in STANDARDS:
        return Export(values["format_"], *chosen)
    if any(chosen):
        raise click.UsageError(f"These options belong to an export. Give --format {' or '.join(STANDARDS)}.")
    return None


# `normalize` has these options too. The command receives `export`, which is None unless the format is a standard.
export_options = options.option_group(
    "export",
    _export_of,
    click.option("--include-auto", is_flag=True, help="Export the auto rows too, and no_match as unmappable."),
    click.option("--code-column", metavar="NAME", help="For sssom and omop: the column with the source codes."),
    click.option("--source-vocabulary", metavar="NAME", help="For sssom and omop: what those codes are called."),
)


@click.command("export")
@click.argument("file")
@options.index
@click.option("--format", "format_", required=True, type=click.Choice(STANDARDS), help="omop is SOURCE_TO_CONCEPT_MAP.")
@options.table_output
@export_options
@click.option(
    "--context-column", "context", multiple=True, metavar="NAME", help="A column that tells equal texts apart."
)
@options.layout("text", "label")
def command(
    file: str,
    index: Path | None,
    format_: str,
    output: str | None,
    export: Export,
    context: tuple[str, ...],
    layout: Layout,
) -> None:
    """Write a reviewed file as SSSOM, for OMOP or for SDTM.

    FILE is what normalize wrote, with "accepted" or "uncodable" as the decision of each reviewed row.
    """
    destination = export.plan(output, [file, *options.index_files(index)])
    coded = read_coded_file(file, replace(layout, context_columns=context), export.code_column)
    export.write(coded, options.open_index(index, "cpu").ontology, destination)
