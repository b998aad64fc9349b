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


class _ChoiceOrOwn(click.Choice[str]):
    """One of our parts by its name, or the user's own as module:name."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return value if ":" in value else super().convert(value, param, ctx)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"[{'|'.join(self.choices)}|MODULE:NAME]"

    def to_info_dict(self) -> Any:
        return click.Choice(self.choices).to_info_dict()


_SHORTCUTS: dict[str, dict[str, Any]] = {
    "head": {"type": click.Choice(CHOICES["head"]), "help": "What gives the answer.  [default: contrastive]"},
    "model": {
        "metavar": "NAME_OR_DIR",
        "help": f"A hub name, a model folder or an index folder.  [default: the preset's, or {DEFAULT_MODEL}]",
    },
    "pooling": {"type": click.Choice(POOLINGS), "help": "Override the model's own pooling."},
    "sampler": {"type": _ChoiceOrOwn(CHOICES["sampler"]), "help": "Which pairs are drawn."},
    "samples": {"metavar": "FILE", "help": "Train one stage on the samples of this table, as `sample` writes it."},
    "negatives": {"type": click.Choice(CHOICES["negatives"]), "help": "Where each pair's negative comes from."},
    "loss": {"type": _ChoiceOrOwn(CHOICES["loss"]), "help": "The contrastive loss."},
    "miner": {"type": _ChoiceOrOwn(CHOICES["miner"]), "help": "Which pairs of a batch the loss compares."},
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
