"""`retriever add-examples`"""

import logging
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.table import Layout, read_examples
from retriever.engine.engine import Engine
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)


@click.command("add-examples")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.own_index
@click.option("--examples", "more", multiple=True, metavar="FILE", help="The same as FILE.")
@click.option("--withdraw", is_flag=True, help="Take them out instead: from their document or, without one, from all.")
@options.device
@options.layout("text", "label", "document")
def command(
    files: tuple[str, ...], index: Path, more: tuple[str, ...], withdraw: bool, device: str, layout: Layout
) -> None:
    """Add coded texts to an index, or withdraw them.

    Nothing is trained or fitted again, and the next query uses them.
    """
    if not files and not more:
        raise click.UsageError("Give a table of coded texts.")
    examples = read_examples([*files, *more], layout)
    change = Engine.withdraw_examples if withdraw else Engine.add_examples
    count = Engine.update(index, device, lambda engine: change(engine, examples))
    withdrew = "Withdrew %s from %s. Their text stays in the folder until it is built again."
    logger.info(withdrew if withdraw else "Added %s to %s.", counted(count, "example"), index)
