"""Every setting of a training run."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from retriever.contrastive.own import ARGUMENTS, OwnPart
from retriever.contrastive.sample_table import SampleTable
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.errors import RetrieverError

HEADS = ("contrastive", "classifier", "generative")
CHOICES = {
    "head": HEADS,
    "sampler": ("triplet", "sapbert", "coder"),
    "negatives": ("mined", "hierarchy", "random", "none"),
    "loss": ("infonce", "multi-similarity", "triplet", "circle"),
    "miner": ("none", "triplet-margin", "multi-similarity"),
    "init": ("names", "random"),
    "decay": ("linear", "constant"),
    "dtype": ("auto", "float32", "bfloat16", "float16"),
}
# Aliases that users may type. Stored records and checkpoints use them too, so a run keeps its identity.
_STORED_NAMES = {"parent_pairs": "parents", "ft_example_pairs": "ft_fellows", "freeze_word_embeddings": "freeze_words"}
# The settings that only some heads use.
_USED_BY = {
    **dict.fromkeys(("sampler", "negatives", "negatives_per_anchor", "parent_pairs"), ("contrastive",)),
    **dict.fromkeys(("ft_example_pairs", "loss", "miner", "alpha", "beta"), ("contrastive",)),
    **dict.fromkeys(("temperature", "pooling"), ("contrastive", "classifier")),
    "init": ("classifier",),
    **dict.fromkeys(("beams", "unconstrained"), ("generative",)),
}
_SHARES = ("op_blend", "ft_blend", "warmup", "validation")
_POSITIVE = (
    *("op_epochs", "ft_epochs", "op_batch_size", "ft_batch_size", "negatives_per_anchor", "patience", "max_tokens"),
    *("learning_rate", "temperature", "alpha", "beta", "beams"),
)


def current_name(setting: str) -> str:
    """The name of the `Recipe` field for a setting or its alias.

    >>> current_name("ft_fellows"), current_name("seed")
    ('ft_example_pairs', 'seed')
    """
    return next((name for name, stored in _STORED_NAMES.items() if stored == setting), setting)


@dataclass(frozen=True)
class Recipe:
    """The settings of a training run, checked on creation. docs/recipes.md explains each field."""

    head: str = "contrastive"
    model: str = DEFAULT_MODEL
    pooling: str = ""
    builtin_lexicon: bool = True
    sampler: str | OwnPart = "triplet"
    negatives: str = "mined"
    negatives_per_anchor: int = 1
    parent_pairs: float = 0.5
    ft_example_pairs: float = 0.5
    noise: float = 0.2
    loss: str | OwnPart = "infonce"
    miner: str | OwnPart = "none"
    temperature: float = 0.07
    alpha: float = 2.0
    beta: float = 50.0
    init: str = "names"
    beams: int = 10
    unconstrained: bool = False
    op_epochs: int = 2
    ft_epochs: int = 4
    ft_epochs_after_op: int = 0
    op_batch_size: int = 64
    ft_batch_size: int = 32
    learning_rate: float = 3e-4
    warmup: float = 0.06
    warmup_steps: int = 0
    decay: str = "linear"
    weight_decay: float = 0.01
    clip: float = 1.0
    op_blend: float = 0.3
    ft_blend: float = 0.3
    max_tokens: int = 64
    dropout: bool = False
    freeze_word_embeddings: bool = True
    dtype: str = "auto"
    validation: float = 0.1
    patience: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, OwnPart):
                continue
            if name in CHOICES and value not in CHOICES[name]:
                own = ", or module:name for your own" if name in ARGUMENTS else ""
                raise RetrieverError(f"Unknown {name} {value!r}. Choose {', '.join(CHOICES[name])}{own}.")
            if isinstance(value, str):
                continue
            if not math.isfinite(value) or value < 0 or (value == 0 and name in _POSITIVE):
                least = "more than 0" if name in _POSITIVE else "0 or more"
                raise RetrieverError(f"{name} must be {least}, not {value}.")
            if name in _SHARES and value >= 1:
                raise RetrieverError(f"{name} is a share, so it must be below 1, not {value}.")
        if max(self.parent_pairs, self.ft_example_pairs, self.noise) > 1:
            raise RetrieverError("parent_pairs, ft_example_pairs and noise are probabilities, so none can exceed 1.")
        if self.parent_pairs and self.loss != "infonce":
            raise RetrieverError(f"The {self.loss} loss would pull siblings together. Set parent_pairs=0.")
        if self.loss != "infonce" and self.samples and self.samples.has("parent"):
            raise RetrieverError(
                f"With the parent pairs in {self.samples.name}, the {self.loss} loss would pull siblings together. "
                "Write the samples with --set parent_pairs=0."
            )
        if self.loss == "infonce" and self.miner != "none":
            raise RetrieverError("The infonce loss takes no miner. Set miner=none, or choose another loss.")

    @property
    def samples(self) -> SampleTable | None:
        """The table of samples that stands in for the sampler, if there is one."""
        value = self.sampler.value if isinstance(self.sampler, OwnPart) else None
        return value if isinstance(value, SampleTable) else None

    @property
    def has_relations(self) -> bool:
        """Whether there are CODER's relation triples among the samples."""
        return self.samples.has("relation") if self.samples else self.sampler == "coder"

    def epochs(self, stage: str) -> int:
        return self.op_epochs if stage == "op" else self.ft_epochs

    def batch_size(self, stage: str) -> int:
        return self.op_batch_size if stage == "op" else self.ft_batch_size

    def uses(self, setting: str) -> bool:
        """Whether this recipe's head has a use for the setting."""
        return self.head in _USED_BY.get(setting, HEADS)

    def with_final_ft_epochs(self, *, after_op: bool) -> "Recipe":
        """Return a copy whose `ft_epochs` is `ft_epochs_after_op`, if that is set and the model has had OP."""
        return replace(self, ft_epochs=(after_op and self.ft_epochs_after_op) or self.ft_epochs, ft_epochs_after_op=0)

    def settings(self, stages: Collection[str]) -> dict[str, Any]:
        """The settings that these stages use, under their stored names.

        The model, its pooling and the lexicon are left out, because they are identified by their contents.
        """
        others = (
            "model",
            "pooling",
            "builtin_lexicon",
            *(f"{stage}_" for stage in ("op", "ft") if stage not in stages),
        )
        used = {name: value for name, value in vars(self).items() if self.uses(name) and not name.startswith(others)}
        return {_STORED_NAMES.get(name, name): str(v) if isinstance(v, OwnPart) else v for name, v in used.items()}
