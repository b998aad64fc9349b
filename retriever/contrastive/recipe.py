"""Every setting of a training run, and the presets."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from retriever.errors import RetrieverError

CHOICES = {
    "sampler": ("triplet", "sapbert", "coder"),
    "negatives": ("mined", "hierarchy", "random", "none"),
    "loss": ("infonce", "multi-similarity", "triplet", "circle"),
    "miner": ("none", "triplet-margin", "multi-similarity"),
    "decay": ("linear", "constant"),
    "dtype": ("auto", "float32", "bfloat16", "float16"),
}
_SHARES = ("op_blend", "ft_blend", "warmup", "validation")
_POSITIVE = (
    "op_epochs",
    "ft_epochs",
    "op_batch_size",
    "ft_batch_size",
    "negatives_per_anchor",
    "patience",
    "learning_rate",
    "temperature",
    "alpha",
    "beta",
    "max_tokens",
)


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each field."""

    sampler: str = "triplet"
    negatives: str = "mined"
    negatives_per_anchor: int = 1
    parents: float = 0.5
    ft_fellows: float = 0.5
    noise: float = 0.2
    loss: str = "infonce"
    miner: str = "none"
    temperature: float = 0.07
    alpha: float = 2.0
    beta: float = 50.0
    op_epochs: int = 2
    ft_epochs: int = 4
    op_batch_size: int = 64
    ft_batch_size: int = 32
    learning_rate: float = 3e-4
    warmup: float = 0.06
    decay: str = "linear"
    weight_decay: float = 0.01
    clip: float = 1.0
    op_blend: float = 0.3
    ft_blend: float = 0.3
    max_tokens: int = 64
    dropout: bool = False
    freeze_words: bool = True
    dtype: str = "auto"
    validation: float = 0.1
    patience: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name in CHOICES and value not in CHOICES[name]:
                raise RetrieverError(f"Unknown {name} {value!r}. Choose {', '.join(CHOICES[name])}.")
            if isinstance(value, str):
                continue
            if not math.isfinite(value) or value < 0 or (value == 0 and name in _POSITIVE):
                least = "more than 0" if name in _POSITIVE else "0 or more"
                raise RetrieverError(f"{name} must be {least}, not {value}.")
            if name in _SHARES and value >= 1:
                raise RetrieverError(f"{name} is a share, so it must be below 1, not {value}.")
        if max(self.parents, self.ft_fellows, self.noise) > 1:
            raise RetrieverError("parents, ft_fellows and noise are probabilities, so none can be more than 1.")
        if self.parents and self.loss != "infonce":
            raise RetrieverError(f"The {self.loss} loss would pull siblings together with parent pairs. Set parents=0.")
        if self.loss == "infonce" and self.miner != "none":
            raise RetrieverError("The infonce loss takes no miner. Set miner=none, or choose another loss.")

    def epochs(self, stage: str) -> int:
        return self.op_epochs if stage == "op" else self.ft_epochs

    def batch_size(self, stage: str) -> int:
        return self.op_batch_size if stage == "op" else self.ft_batch_size

    def blend(self, stage: str) -> float:
        return self.op_blend if stage == "op" else self.ft_blend

    def settings(self, stages: Collection[str]) -> dict[str, Any]:
        """The fields, without those that only another stage reads."""
        others = tuple(f"{stage}_" for stage in ("op", "ft") if stage not in stages)
        return {name: value for name, value in asdict(self).items() if not name.startswith(others)}

    def changed(self, settings: Mapping[str, str | None]) -> "Recipe":
        """With settings as typed on a command line. `epochs`, `batch_size` and `blend` set both stages."""
        kinds = {field.name: type(field.default) for field in fields(self)}
        values: dict[str, Any] = {}
        for typed, text in settings.items():
            name = typed.strip().replace("-", "_")
            for field in (f"op_{name}", f"ft_{name}") if f"op_{name}" in kinds else (name,):
                if field not in kinds:
                    raise RetrieverError(f"Unknown setting {typed!r}. Choose among {', '.join(kinds)}.")
                if text is not None:
                    values[field] = _parse(field, kinds[field], text.strip())
        if values.get("loss", self.loss) != "infonce":
            values.setdefault("parents", 0.0)
        # A sampler brings its own kinds of sample: the originals have no drawn negatives, parents, fellows or noise.
        if values.get("sampler", self.sampler) != self.sampler:
            home = PRESETS.get(values["sampler"], PRESETS["default"])
            values = {name: getattr(home, name) for name in ("negatives", "parents", "ft_fellows", "noise")} | values
        if values.get("loss") == "infonce":
            values.setdefault("miner", "none")
        return replace(self, **values)


_ORIGINAL = Recipe(
    negatives="none",
    noise=0.0,
    parents=0.0,
    ft_fellows=0.0,
    op_blend=0.0,
    ft_blend=0.0,
    loss="multi-similarity",
    learning_rate=2e-5,
    dropout=True,
    freeze_words=False,
)
PRESETS = {
    "default": Recipe(),
    "sapbert": replace(
        _ORIGINAL,
        sampler="sapbert",
        miner="triplet-margin",
        alpha=1.0,
        beta=60.0,
        op_epochs=1,
        op_batch_size=256,
        ft_batch_size=256,
        decay="constant",
        clip=0.0,
        max_tokens=25,
    ),
    # 85 triples are CODER's 256 strings, and 8% is its 10,000 warm-up updates of 125,000.
    "coder": replace(
        _ORIGINAL,
        sampler="coder",
        miner="multi-similarity",
        op_epochs=1,
        op_batch_size=85,
        ft_batch_size=85,
        warmup=0.08,
        max_tokens=32,
    ),
}


def parse_recipe(words: Iterable[str]) -> Recipe:
    """A preset's name, if any, and then settings.

    >>> parse_recipe("sapbert,epochs=2".split(",")).ft_epochs
    2
    """
    rest = [word.strip() for word in words]
    recipe = PRESETS[rest.pop(0)] if rest and rest[0] in PRESETS else PRESETS["default"]
    for word in rest:
        if "=" not in word:
            raise RetrieverError(f"{word!r} is neither a preset ({', '.join(PRESETS)}) in first place nor KEY=VALUE.")
    return recipe.changed(dict(word.split("=", 1) for word in rest))


def _parse(name: str, kind: type, text: str) -> object:
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise RetrieverError(f"{name} must be {wanted}, not {text!r}.") from None
