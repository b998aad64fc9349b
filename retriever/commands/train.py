"""`retriever train`"""

import logging
import os
from pathlib import Path

import click

from retriever.api.training import train
from retriever.commands import ontology_options, options, recipe_options
from retriever.contrastive.recipe import Recipe
from retriever.datasets.table import Layout, read_examples
from retriever.encoders.stored import StoredModel
from retriever.engine.summary import contents_line
from retriever.index.linking import LexiconChoice
from retriever.io.store import read_manifest
from retriever.ontology.readers.options import ReaderOptions
from retriever.training.job import STRATEGIES

logger = logging.getLogger(__name__)


@click.command("train")
@click.argument("ontology")
@options.output
@options.examples
@options.lexicon
@click.option("--strategy", type=click.Choice(STRATEGIES), help="[default: whatever the inputs allow]")
@recipe_options.pretrain_on
@recipe_options.recipe(
    "head",
    "model",
    "pooling",
    "sampler",
    "samples",
    "negatives",
    "miner",
    "loss",
    "init",
    "unconstrained",
    "epochs",
    "batch_size",
    "learning_rate",
    "seed",
)
@click.option(
    "--max-minutes",
    type=click.FloatRange(min=0, min_open=True),
    metavar="M",
    help="Stop training then, and keep the best weights so far.",
)
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of the same command.")
@recipe_options.folds
@options.search
@recipe_options.device
@options.overwrite
@options.layout("text", "label", "document")
@ontology_options.reader_options
def command(
    ontology: str,
    output: Path,
    example_files: tuple[str, ...],
    lexicon: LexiconChoice,
    strategy: str | None,
    pretrain_on: tuple[str, ...],
    recipe: Recipe,
    max_minutes: float | None,
    resume: bool,
    folds: int,
    search: str,
    device: str,
    overwrite: bool,
    layout: Layout,
    reader_options: ReaderOptions,
) -> None:
    """Train a model and build an index with it.

    It learns ONTOLOGY's synonyms and the lexicon's phrases first (op), then your coded examples (ft). Start it with
    torchrun for several processes or machines.
    """
    if os.environ.get("RANK", "0") != "0":
        logging.getLogger("retriever").setLevel(logging.ERROR)
    examples = read_examples(example_files, layout)
    main, further = ontology_options.read_ontologies(ontology, pretrain_on, reader_options)
    train(
        main,
        examples,
        output=output,
        strategy=strategy,
        preset=recipe,
        pretrain_on=further,
        lexicon=lexicon,
        folds=folds,
        max_minutes=max_minutes,
        resume=resume,
        search=search,
        device=device,
        overwrite=overwrite,
    )
    if logger.isEnabledFor(logging.INFO):
        manifest = read_manifest(output)
        card = output / StoredModel.of(manifest).weights.name / "README.md"
        logger.info("Wrote %s: %s. Its model card is %s.", output, contents_line(manifest.about), card)
