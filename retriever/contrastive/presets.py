"""The preset recipes, and the parser for recipes that users type."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from retriever.contrastive.own import ARGUMENTS, OwnPart
from retriever.contrastive.recipe import Recipe, current_name
from retriever.contrastive.sample_table import SampleTable
from retriever.datasets.given import source_of
from retriever.encoders.resolve import locate
from retriever.errors import RetrieverError

# The published methods use none of our defences against overfitting, and train every weight with dropout.
_PLAIN = Recipe(noise=0.0, op_blend=0.0, ft_blend=0.0, dropout=True, freeze_word_embeddings=False)
_PAIRS_ONLY = replace(_PLAIN, negatives="none", parent_pairs=0.0, ft_example_pairs=0.0)
_ORIGINAL = replace(_PAIRS_ONLY, loss="multi-similarity", learning_rate=2e-5, op_epochs=1)
_SAPBERT = replace(
    _ORIGINAL,
    sampler="sapbert",
    miner="triplet-margin",
    alpha=1.0,
    beta=60.0,
    op_batch_size=256,
    ft_batch_size=256,
    decay="constant",
    clip=0.0,
    max_tokens=25,
)
# 85 triples are CODER's 256 strings, and 8% is its 10,000 warm-up updates of 125,000.
_CODER = replace(
    _ORIGINAL, sampler="coder", miner="multi-similarity", op_batch_size=85, ft_batch_size=85, warmup=0.08, max_tokens=32
)
_PAPER_HEAD = replace(_PLAIN, learning_rate=5e-5, warmup_steps=100, op_batch_size=128, ft_batch_size=16)


def _paper(base: Recipe, model: str, epochs: tuple[int, int, int], **settings: Any) -> Recipe:
    """A preset of Portelli et al., who keep the last checkpoint. `epochs` are for OP, FT alone, and FT after OP."""
    counts: dict[str, Any] = dict(zip(("op_epochs", "ft_epochs", "ft_epochs_after_op"), epochs, strict=True))
    return replace(base, model=model, builtin_lexicon=False, validation=0.0, **counts, **settings)


PRESETS = {
    "default": Recipe(),
    "sapbert": _SAPBERT,
    "coder": _CODER,
    "classifier": Recipe(head="classifier", learning_rate=1e-4),
    "generative": Recipe(
        head="generative", model="distilbert/distilgpt2", noise=0.0, op_batch_size=32, op_blend=0.0, ft_blend=0.0
    ),
    "paper-pubmedbert": _paper(
        _PAPER_HEAD,
        "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract",
        (30, 10, 5),
        head="classifier",
        pooling="pooler",
        init="random",
    ),
    "paper-gpt2": _paper(_PAPER_HEAD, "openai-community/gpt2", (30, 15, 10), head="generative", unconstrained=True),
    "paper-scifive": _paper(
        _PAPER_HEAD,
        "razent/SciFive-base-Pubmed",
        (40, 15, 8),
        head="generative",
        unconstrained=True,
        beams=5,
        ft_batch_size=64,
    ),
    "paper-sapbert": _paper(_SAPBERT, "cambridgeltl/SapBERT-from-PubMedBERT-fulltext", (30, 15, 10)),
    "paper-coder": _paper(_CODER, "GanjinZero/coder_eng", (50, 20, 15)),
}
_KINDS: dict[str, type] = {field.name: type(field.default) for field in fields(Recipe)}


def parse_recipe(words: Iterable[str]) -> Recipe:
    """Parse an optional preset name followed by KEY=VALUE settings. Without a preset, the head's default is used.

    >>> parse_recipe("sapbert,epochs=2".split(",")).ft_epochs
    2
    """
    rest = [word.strip() for word in words]
    preset = rest.pop(0) if rest and rest[0] in PRESETS else "default"
    for word in rest:
        if "=" not in word:
            raise RetrieverError(f"{word!r} is neither a preset ({', '.join(PRESETS)}) in first place nor KEY=VALUE.")
    return make_recipe(preset, dict(word.split("=", 1) for word in rest))


def make_recipe(preset: str | Recipe, settings: Mapping[str, object]) -> Recipe:
    """Change a preset's settings. A value is a text as it is typed, or a Python value; None leaves the preset's.

    >>> make_recipe("sapbert", {"epochs": 2, "loss": None}).ft_epochs
    2
    """
    if not isinstance(preset, Recipe) and preset not in list(PRESETS):
        raise RetrieverError(f"Unknown preset {preset!r}. Choose {', '.join(PRESETS)}.")
    values = _values({name: value for name, value in settings.items() if value is not None})
    if isinstance(preset, Recipe) and not values:
        return preset
    recipe = preset if isinstance(preset, Recipe) else PRESETS[preset]
    if (head := replace(recipe, head=values.get("head", recipe.head)).head) != recipe.head:
        if preset != "default":
            raise RetrieverError(f"The preset {preset} is for the {recipe.head} head, not the {head} one.")
        recipe = PRESETS[head]
    if foreign := [name for name in values if not recipe.uses(name)]:
        raise RetrieverError(f"The {head} head has no use for {' or '.join(foreign)}. Leave it out, or change --head.")
    return _changed(recipe, values)


def recipes_for(typed: Sequence[str], heads: Sequence[str]) -> dict[str, Recipe]:
    """Parse typed recipes for a comparison of heads, and return them by name.

    A recipe that names no preset or head is applied to each of `heads`. If there is none, each head gets its default.
    """
    free = [text for text in typed if heads and (text == "default" or _only_settings(text))]
    names = [text for text in typed if text not in free]
    for head in heads:
        preset = head if head in PRESETS else "default"
        names += [preset if text == "default" else f"{preset},{text}" for text in free or ["default"]]
    return {name: parse_recipe(name.split(",")) for name in names or ["default"]}


def _only_settings(text: str) -> bool:
    return all("=" in word and word.partition("=")[0].strip() != "head" for word in text.split(","))


def _values(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Parse settings into the values of fields. `epochs`, `batch_size` and `blend` set both stages."""
    values: dict[str, Any] = {}
    for typed, given in settings.items():
        name = current_name(typed.strip().replace("-", "_"))
        if name == "samples":
            if "sampler" in settings:
                raise RetrieverError("The samples take the place of a sampler. Give only one of the two.")
            table = SampleTable.read(source_of(given, "The samples"))
            values["sampler"] = OwnPart("samples", table.digest, table)
            continue
        for field in (f"op_{name}", f"ft_{name}") if f"op_{name}" in _KINDS else (name,):
            if field not in _KINDS:
                raise RetrieverError(f"Unknown setting {typed!r}. Choose among {', '.join(_KINDS)}.")
            values[field] = _parse(field, given.strip() if isinstance(given, str) else given)
    return values


def _changed(recipe: Recipe, values: dict[str, Any]) -> Recipe:
    """Apply typed values to a preset, and clear the preset's settings that would override or contradict them."""
    implied: dict[str, Any] = {}
    # A sampler brings its own kinds of sample: SapBERT's, CODER's and a user's have none of these four.
    if values.get("sampler", recipe.sampler) != recipe.sampler:
        sampler = values["sampler"]
        home = _PAIRS_ONLY if isinstance(sampler, OwnPart) else PRESETS.get(sampler, PRESETS["default"])
        implied |= {name: getattr(home, name) for name in ("negatives", "parent_pairs", "ft_example_pairs", "noise")}
    implied |= {"miner": "none"} if values.get("loss", recipe.loss) == "infonce" else {"parent_pairs": 0.0}
    for typed, overriding in (("ft_epochs", "ft_epochs_after_op"), ("warmup", "warmup_steps")):
        if typed in values:
            implied[overriding] = 0
    return replace(recipe, **implied | values)


def _parse(name: str, given: object) -> object:
    if name in ARGUMENTS and (not isinstance(given, str) or ":" in given):
        return OwnPart.of(name, given)
    if name == "model" and isinstance(given, Path):
        locate(given)  # As a text, the path of a missing folder would be taken for a hub name.
    kind, text = _KINDS[name], str(given)
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise RetrieverError(f"{name} must be {wanted}, not {text!r}.") from None
