"""The options that make a recipe."""

import functools
from typing import Any

import click

from retriever.commands.options import Command, Decorator
from retriever.contrastive.recipe import CHOICES, PRESETS, parse_recipe
from retriever.training.job import DEFAULT_FOLDS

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

_SHORTCUTS = {
    "sampler": (click.Choice(CHOICES["sampler"]), "Which pairs are drawn."),
    "negatives": (click.Choice(CHOICES["negatives"]), "Where each pair's negative comes from."),
    "loss": (click.Choice(CHOICES["loss"]), "The loss."),
    "epochs": (click.INT, "Epochs of each stage."),
    "batch_size": (click.INT, "Samples in a step, over all processes."),
    "learning_rate": (click.FLOAT, "The peak learning rate."),
    "seed": (click.INT, "Seeds sampling, the held-out data and dropout."),
}


def recipe(*shortcuts: str) -> Decorator:
    """Add --preset, --set and these settings' own options, and pass them on as one `recipe`."""
    added = [
        click.option(
            "--preset", type=click.Choice(list(PRESETS)), default="default", help="The settings to start from."
        ),
        *(
            click.option(f"--{name.replace('_', '-')}", type=_SHORTCUTS[name][0], help=_SHORTCUTS[name][1])
            for name in shortcuts
        ),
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

        return functools.reduce(lambda wrapped, option: option(wrapped), reversed(added), bundled)

    return decorate
