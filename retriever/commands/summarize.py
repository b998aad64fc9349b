"""`retriever summarize`"""

import json
import logging
from pathlib import Path

import click

from retriever.align import require_extra
from retriever.align.summarize.pairs import read_pairs
from retriever.align.summarize.settings import DECODING, PRESETS
from retriever.commands import options, recipe_options
from retriever.encoders.stored import resolve_device
from retriever.io.tables import FORMATS, plan_output
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

_model = click.option("--model", required=True, type=options.FOLDER, metavar="DIR", help="A summarizer's folder.")
_decoding = click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help=f"Change one of {', '.join(DECODING)}."
)


@click.group("summarize")
def command() -> None:
    """Draft plain-language sections (experimental).

    A pointer-generator network learns from the pairs that `retriever align` writes.
    """


@command.command("train")
@click.argument("files", metavar="PAIRS...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, type=options.FOLDER, metavar="DIR", help="The folder to write.")
@click.option(
    "--preset", type=click.Choice(list(PRESETS)), default="small", show_default=True, help="The settings to start from."
)
@click.option("--epochs", type=click.INT, help="Epochs before any with coverage.")
@click.option("--batch-size", type=click.INT, help="Pairs in a step.")
@click.option("--seed", type=click.INT, help="Seeds the split, the first weights, the batches and dropout.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Any other setting. May be repeated.")
@click.option(
    "--max-minutes",
    type=click.FloatRange(min=0, min_open=True),
    metavar="M",
    help="Stop then, and keep the best weights.",
)
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of the same command.")
@recipe_options.device
@click.option("--overwrite", is_flag=True, help="Replace the summarizer that is there.")
@options.encoding
def _train(
    files: tuple[str, ...],
    output: Path,
    preset: str,
    changes: tuple[str, ...],
    max_minutes: float | None,
    resume: bool,
    device: str,
    overwrite: bool,
    encoding: str | None,
    **shortcuts: int | None,
) -> None:
    """Train a summarizer on aligned pairs.

    Some documents are held out for validation, and some for `evaluate`. Near-identical guides stay together.
    """
    given = [f"{name}={value}" for name, value in shortcuts.items() if value is not None]
    settings = PRESETS[preset].changed([*given, *changes])
    require_extra("Summarizing")
    pairs = read_pairs(files, encoding)

    from retriever.align.summarize.training import train
    from retriever.training.settings import RunOptions

    train(pairs, settings, output, RunOptions(device, max_minutes=max_minutes, resume=resume, overwrite=overwrite))
    logger.info("Wrote %s.", output)


@command.command("draft")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@_model
@options.table_output
@click.option("--format", "format_", type=click.Choice(["text", *FORMATS[1:]]), help="[default: by -o, or else text]")
@_decoding
@options.device
@options.encoding
def _draft(
    files: tuple[str, ...],
    model: Path,
    output: str | None,
    format_: str | None,
    changes: tuple[str, ...],
    device: str,
    encoding: str | None,
) -> None:
    """Draft a guide for each label, or a section for each row of a table.

    FILE is openFDA JSON, SPL XML, or pairs as `retriever align` writes them. A label needs no guide.
    """
    require_extra("Summarizing")

    from retriever.align.reading import members
    from retriever.align.summarize.drafting import make_drafts
    from retriever.align.summarize.outline import sections_to_draft
    from retriever.align.summarize.output import write_drafts
    from retriever.align.summarize.stored import load

    summarizer = load(model, resolve_device(device))
    settings = summarizer.settings.changed(changes, DECODING)
    text = format_ == "text" or (format_ is None and (output in (None, "-") or str(output).lower().endswith(".txt")))
    found = members(files)
    inputs: list[str | Path] = [*files, *(file.name for file in found), *model.iterdir()]
    destination = plan_output(output, "table" if text else format_, inputs)
    drafts = make_drafts(summarizer, sections_to_draft(found, summarizer.train, encoding), settings)
    write_drafts(destination, drafts)
    flagged = sum(bool(draft.unsupported_numbers) for draft in drafts)
    logger.info("Drafted %s, %s with numbers that the source lacks.", counted(len(drafts), "section"), f"{flagged:,}")


@command.command("evaluate")
@click.argument("files", metavar="[PAIRS]...", nargs=-1)
@_model
@click.option("--validation", is_flag=True, help="Score the model's validation documents, to choose settings by.")
@options.as_json
@_decoding
@options.device
@options.encoding
def _evaluate(
    files: tuple[str, ...],
    model: Path,
    validation: bool,
    as_json: bool,
    changes: tuple[str, ...],
    device: str,
    encoding: str | None,
) -> None:
    """Score drafts with ROUGE, beside two baselines.

    Documents that the model has seen, or whose guide is near-identical to one that it has, are left out. So PAIRS
    can be the file that it was trained on.
    """
    if bool(files) == validation:
        raise click.UsageError("Give either a file of pairs or --validation.")
    require_extra("Summarizing")

    from retriever.align.summarize.evaluation import evaluate, held_out
    from retriever.align.summarize.output import score_lines
    from retriever.align.summarize.stored import load

    summarizer = load(model, resolve_device(device))
    settings = summarizer.settings.changed(changes, DECODING)
    pairs = summarizer.validation if validation else held_out(summarizer, read_pairs(files, encoding))
    scores = evaluate(summarizer, pairs, settings)
    click.echo(json.dumps(scores, indent=2) if as_json else "\n".join(score_lines(scores)))
