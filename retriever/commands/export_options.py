"""The options of an export, which `export` and `normalize` share."""

import functools
from typing import Any

import click

from retriever.commands.options import Command, with_options
from retriever.exchange.export import STANDARDS, Export

_OPTIONS = (
    click.option("--include-auto", is_flag=True, help="Export the auto rows too, and no_match as unmappable."),
    click.option("--code-column", metavar="NAME", help="For sssom and omop: the column with the source codes."),
    click.option("--source-vocabulary", metavar="NAME", help="For sssom and omop: what those codes are called."),
)


def export(command: Command) -> Command:
    """Add the options, and pass them on as one `export`, which is None unless the format is a standard."""

    @functools.wraps(command)
    def bundled(*, include_auto: bool, code_column: str | None, source_vocabulary: str | None, **values: Any) -> Any:
        if values["format_"] in STANDARDS:
            return command(export=Export(values["format_"], include_auto, code_column, source_vocabulary), **values)
        if include_auto or code_column or source_vocabulary:
            raise click.UsageError(f"These options belong to an export. Give --format {' or '.join(STANDARDS)}.")
        return command(export=None, **values)

    return with_options(_OPTIONS, bundled)
