"""`retriever add-examples`"""

import logging
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.table import Layout, read_examples
from retriever.engine.engine import Engine
from retriever.exchange.approved import ApprovedList, approved_terms
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)


@click.command("add-examples")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.own_index
@click.option("--examples", "more", multiple=True, metavar="FILE", help="The same as FILE.")
@options.approved
@click.option("--withdraw", is_flag=True, help="Take them out instead: from their document or, without one, from all.")
@options.device
@options.layout("text", "label", "document")
def command(
    files: tuple[str, ...],
    index: Path,
    more: tuple[str, ...],
    approved_files: tuple[str, ...],
    withdraw: bool,
    device: str,
    layout: Layout,
) -> None:
    """Add coded texts or approved terms to an index, or withdraw them.

    Nothing is trained or fitted again, and the next query uses them.
    """
    if not (files or more or approved_files):
        raise click.UsageError("Give a table of coded texts, or one of approved terms with --approved.")
    examples = read_examples([*files, *more], layout)
    lists = [ApprovedList.read(file, layout, beside_examples=bool(examples)) for file in approved_files]

    def change(engine: Engine) -> str:
        counts = {}
        if examples:
            counts["example"] = engine.withdraw_examples(examples) if withdraw else engine.add_examples(examples)
        if lists and withdraw:
            counts["approved term"] = engine.withdraw_approved(text for each in lists for text in each.texts())
        elif lists:
            counts["approved term"] = engine.approve(approved_terms(lists, engine.ontology))
        return " and ".join(counted(count, noun) for noun, count in counts.items())

    changed = Engine.update(index, device, change)
    kept = " Their text stays in the folder until it is built again." if examples else ""
    logger.info(f"Withdrew %s from %s.{kept}" if withdraw else "Added %s to %s.", changed, index)
