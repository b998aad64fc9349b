"""The options that make a recipe."""

import functools
from typing import Any

import click

from retriever.commands.options import Command, Decorator, with_options
from retriever.contrastive.presets import PRESETS, parse_recipe
from retriever.contrastive.recipe import CHOICES
from retriever.encoders.checkpoints import DEFAULT_MODEL, POOLINGS
from retriever.training.settings import DEFAULT_FOLDS

folds = click.option(
    "--folds",
    type=click.IntRange(min=0),
    default=DEFAULT_FOLDS,
    show_default=True,
    metavar="K",
    help="Calibrate by fine-tuning K more times. 0 or 1 is quicker, and uses only the validation documents.",
)
pretrain_on = click.option(
    "--pretrain-on", multiple=True, metavar="ONTOLOGY", help="A further ontology for OP, such as hpo. May be repeated."
)
device = click.option(
    "--device", default="auto", show_default=True, metavar="DEVICE", help="auto, cpu, cuda, cuda:N or mps."
)

_SHORTCUTS: dict[str, dict[str, Any]] = {
    "head": {"type": click.Choice(CHOICES["head"]), "help": "What gives the answer.  [default: contrastive]"},
    "model": {
        "metavar": "NAME_OR_DIR",
        "help": f"A hub name, a model folder or an index folder.  [default: the preset's, or {DEFAULT_MODEL}]",
    },
    "pooling": {"type": click.Choice(POOLINGS), "help": "Override the model's own pooling."},
    "sampler": {"type": click.Choice(CHOICES["sampler"]), "help": "Which pairs are drawn."},
    "negatives": {"type": click.Choice(CHOICES["negatives"]), "help": "Where each pair's negative comes from."},
    "loss": {"type": click.Choice(CHOICES["loss"]), "help": "The contrastive loss."},
    "init": {"type": click.Choice(CHOICES["init"]), "help": "How a classifier's layer starts.  [default: names]"},
    "unconstrained": {"is_flag": True, "default": None, "help": "Let a generator write any text, as in the paper."},
    "epochs": {"type": click.INT, "help": "Epochs of each stage."},
    "batch_size": {"type": click.INT, "help": "Samples in a step, over all processes."},
    "learning_rate": {"type": click.FLOAT, "help": "The peak learning rate."},
    "seed": {"type": click.INT, "help": "Seeds sampling, the held-out data and dropout."},
}


def recipe(*shortcuts: str) -> Decorator:
    """Add --preset, --set and these settings' own options, and pass them on as one `recipe`."""
    added = [
        click.option(
            "--preset", type=click.Choice(list(PRESETS)), default="default", help="The settings to start from."
        ),
        *(click.option(f"--{name.replace('_', '-')}", **_SHORTCUTS[name]) for name in shortcuts),
        click.option(
            "--set",
            "settings",
            multiple=True,
            metavar="KEY=VALUE",
            help="Any other setting of the recipe. May be repeated.",
        ),
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(*, preset: str, settings: tuple[str, ...], **values: Any) -> Any:
            given = [f"{name}={value}" for name in shortcuts if (value := values.pop(name)) is not None]
            return command(recipe=parse_recipe([preset, *given, *settings]), **values)

        return with_options(added, bundled)

    return decorate
