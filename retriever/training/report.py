"""What a run tells its user: messages, and the model card with its files."""

import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from retriever.contrastive.recipe import Recipe, current_name
from retriever.encoders.stored import HISTORY, METRICS
from retriever.runtime.messages import counted
from retriever.training import curve
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData
from retriever.training.settings import OUT_OF_TIME
from retriever.training.workspace import json_lines

logger = logging.getLogger(__name__)

Record = Mapping[str, Any]

_STAGES = {"op": "Ontology pretraining (OP)", "ft": "Fine-tuning (FT)"}
_HELD_OUT = {"op": "held-out synonyms", "ft": "the mentions of held-out documents"}
_HOW_SCORED = {
    ("contrastive", "op"): ", searched for among the other terms",
    ("contrastive", "ft"): ", by cosine over preferred names",
    **{("generative", stage): ", by greedy decoding with no constraint" for stage in _STAGES},
}
_SUBSETS = {"overall": "overall", "in": "IN", "out": "OUT"}


def opening(data: StageData, recipe: Recipe, hardware: Hardware) -> str:
    """The message that starts a stage: its data, its epochs and the hardware."""
    if recipe.samples:
        material = f"the samples of {recipe.samples.name}"
    elif data.stage == "op":
        material = counted(data.pretraining_size(recipe), "synonym" if recipe.head == "contrastive" else "term")
    else:
        material = counted(len(data.corpora[0].mentions), "example")
    held = len(data.held_out)
    validation = f"{held:,} more are held out" if held else "none are held out, so the last weights are kept"
    where = f"{hardware.device} in {hardware.dtype_name(recipe.dtype)}"
    where += f", {hardware.processes} processes" if hardware.processes > 1 else ""
    return (
        f"{_STAGES[data.stage]}: {counted(recipe.epochs(data.stage), 'epoch')} on {material} ({where}); {validation}."
    )


def accuracies(record: Record) -> str:
    """Format a validation's accuracies on one line."""
    return ", ".join(f"{title} {_share(record[key])}" for key, title in _SUBSETS.items())


def announce(summary: Record) -> None:
    """Log how a stage ended, and warn if held-out accuracy fell."""
    stage, start, best = summary["stage"].upper(), summary["start"], summary["best"]
    if best is None:
        logger.info("%s ended after %s: %s.", stage, counted(summary["steps"], "step"), summary["ending"])
    elif not summary["kept"]:
        logger.warning(
            "%s made things worse on held-out data, or no better, so the weights from before it are kept (%s). Try %s.",
            stage,
            summary["ending"],
            "a higher --max-minutes" if summary["ending"] == OUT_OF_TIME else "a lower --learning-rate, or more data",
        )
    else:
        logger.info("%s ended: %s. Keeping epoch %g.", stage, summary["ending"], best["epoch"])
        for key, title in _SUBSETS.items():
            if best[key]["n"] and best[key]["accuracy"] < start[key]["accuracy"]:
                logger.warning(
                    "%s lowered held-out %s accuracy from %.1f%% to %s.",
                    stage,
                    title,
                    100 * start[key]["accuracy"],
                    _share(best[key]),
                )


def files(history: Record, records: Sequence[Record]) -> dict[str, bytes]:
    """Make the report files for the model's folder, by path."""
    return {
        "README.md": _card(history).encode(),
        HISTORY: json.dumps(history, indent=2).encode(),
        f"training/{METRICS}": json_lines(records),
        "training/learning-curve.png": curve.learning_curve(records),
    }


def _share(scores: Record) -> str:
    return f"{scores['accuracy']:.1%} of {scores['n']:,}" if scores["n"] else "-"


def _card(history: Record) -> str:
    head, base = _head(history["stages"][-1]), _code(history["base"])
    if head == "generative":
        lines = [
            "---\nlibrary_name: transformers\n---\n",
            f"# A term generator, trained from {base}\n",
            "Trained with `retriever` to write the lower-case name of a text's concept. A causal model was given",
            "`INPUT: {mention}\\nMEANING:`, and a sequence-to-sequence model `normalize: {mention}`, in lower case.\n",
        ]
    else:
        aim = "under a classifier" if head == "classifier" else "to put texts near the terms of their concept"
        lines = [
            "---\nlibrary_name: sentence-transformers\npipeline_tag: sentence-similarity\n---\n",
            f"# A term encoder, trained from {base}\n",
            f"Trained with `retriever` {aim}. It was given lower-case text:\n",
            "```python\nfrom sentence_transformers import SentenceTransformer\n",
            'SentenceTransformer("path/to/this/folder").encode(["weak knees"])\n```\n',
        ]
    lines += [
        "The licences of the starting model and the data apply. The weights may reveal something of the examples."
    ]
    for number, stage in enumerate(history["stages"], 1):
        lines += ["", f"## {number}. {_STAGES[stage['stage']]}", "", *_stage_section(stage)]
    return "\n".join([*lines, "", "## The last run", "", "![Learning curve](training/learning-curve.png)", ""])


def _stage_section(stage: Record) -> list[str]:
    lines = [
        f"- Ontology {_code(o['name'])} {o['release']}".rstrip() + f", SHA-256 `{o['sha256'][:12]}`"
        for o in stage["ontologies"]
    ]
    lines += [
        f"- Examples {_code(f['file'])}, {counted(f['rows'], 'row')}, SHA-256 `{f['sha256'][:12]}`"
        for f in stage["examples"]
    ]
    settings = ", ".join(f"`{current_name(key)}={value}`" for key, value in stage["recipe"].items())
    lines += [f"- Settings: {settings}", f"- {counted(stage['steps'], 'step')}; {stage['ending']}", ""]
    if stage["best"] is None:
        return [*lines, "Nothing was held out, so there are no scores."]
    rows = _HELD_OUT[stage["stage"]] + _HOW_SCORED.get((_head(stage), stage["stage"]), "")
    lines += [f"Accuracy on {rows}. The kept weights were chosen on these rows.", ""]
    lines += ["| Weights | Overall | IN | OUT |", "|---|---|---|---|"]
    for title, record in (("Before", stage["start"]), (f"Kept (epoch {stage['best']['epoch']:g})", stage["best"])):
        lines.append(f"| {' | '.join([title, *(_share(record[key]) for key in _SUBSETS)])} |")
    return lines


def _head(stage: Record) -> str:
    return str(stage["recipe"].get("head", "contrastive"))


def _code(text: str) -> str:
    """Quote a user's file or model name so that Markdown shows it literally."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
