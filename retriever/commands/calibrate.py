"""`retriever calibrate`"""

import logging
from pathlib import Path

import click

from retriever.commands import options
from retriever.datasets.table import Layout, read_examples
from retriever.engine.engine import Engine
from retriever.engine.summary import auto_line, describe_ranker

logger = logging.getLogger(__name__)


@click.command("calibrate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.own_index
@options.device
@options.layout("text", "label", "document")
def command(files: tuple[str, ...], index: Path, device: str, layout: Layout) -> None:
    """Set an index's confidence by a labelled sample.

    Draw the sample at random from the texts that you will code, and keep it apart from the examples.
    """
    sample = read_examples(files, layout)

    def calibrate(engine: Engine) -> dict[str, object]:
        engine.calibrate(sample)
        return describe_ranker(engine.bundle.ranker)

    now = Engine.update(index, device, calibrate)
    logger.info("Calibrated %s on %s.\nauto: %s.", index, now["calibrated"], auto_line(now))
