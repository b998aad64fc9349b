"""Every setting of a summarizer, and the presets."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from retriever.contrastive.recipe import CHOICES
from retriever.errors import RetrieverError

_CHOICES = {
    "optimizer": ("adamw", "adagrad"),
    "init": ("torch", "published"),
    "decay": CHOICES["decay"],
    "dtype": CHOICES["dtype"],
}
_MAY_BE_ZERO = ("coverage_epochs", "coverage_weight", "dropout", "min_draft", "no_repeat", "test", "seed")
_SHARES = ("dropout", "validation", "test")
# These can change after training.
DECODING = ("beams", "min_draft", "max_draft", "no_repeat")


@dataclass(frozen=True)
class Settings:
    """docs/summarize.md explains each field. Lengths count words and punctuation marks."""

    embedding: int = 64
    hidden: int = 128
    attention: int = 32
    vocabulary: int = 3000
    min_groups: int = 3
    max_source: int = 200
    max_target: int = 100
    init: str = "torch"
    dropout: float = 0.1
    optimizer: str = "adamw"
    learning_rate: float = 0.006
    decay: str = "linear"
    clip: float = 2.0
    dtype: str = "auto"
    batch_size: int = 8
    epochs: int = 6
    coverage_epochs: int = 0
    coverage_weight: float = 1.0
    patience: int = 3
    beams: int = 4
    min_draft: int = 35
    max_draft: int = 100
    no_repeat: int = 3
    validation: float = 0.1
    test: float = 0.15
    near_identical: float = 0.4
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name in _CHOICES:
                if value not in _CHOICES[name]:
                    raise RetrieverError(f"Unknown {name} {value!r}. Choose {', '.join(_CHOICES[name])}.")
            elif not math.isfinite(value) or value < 0 or (value == 0 and name not in _MAY_BE_ZERO):
                least = "0 or more" if name in _MAY_BE_ZERO else "more than 0"
                raise RetrieverError(f"{name} must be {least}, not {value}.")
            elif (name in _SHARES and value >= 1) or (name == "near_identical" and value > 1):
                raise RetrieverError(f"{name} is a share, so {value} is too much.")
        if self.validation + self.test >= 1:
            raise RetrieverError("validation and test together leave no documents to train on. Lower one of them.")
        if self.min_draft > self.max_draft:
            raise RetrieverError(f"min_draft ({self.min_draft}) is more than max_draft ({self.max_draft}).")

    def changed(self, assignments: Iterable[str], allowed: Iterable[str] | None = None) -> "Settings":
        """A copy with these KEY=VALUE assignments applied. Only the `allowed` keys, if given, may be set.

        >>> Settings().changed(["max-source=80"]).max_source
        80
        """
        kinds: dict[str, Any] = {field.name: field.type for field in fields(self)}
        names, values = list(allowed or kinds), {}
        for assignment in assignments:
            typed, equals, text = (part.strip() for part in assignment.partition("="))
            name = typed.replace("-", "_")
            if name not in names or not equals:
                raise RetrieverError(f"Cannot set {assignment!r}. Give KEY=VALUE, with one of {', '.join(names)}.")
            try:
                values[name] = kinds[name](text)
            except ValueError:
                wanted = "a whole number" if kinds[name] is int else "a number"
                raise RetrieverError(f"{name} must be {wanted}, not {text!r}.") from None
        return replace(self, **values)


PRESETS = {
    "small": Settings(),
    # The defaults of See et al. (2017), with the lengths, batch and beam of Meyer et al. (2023).
    "published": Settings(
        embedding=128,
        hidden=256,
        attention=512,
        vocabulary=50_000,
        min_groups=1,
        max_source=1200,
        max_target=400,
        init="published",
        dropout=0.0,
        optimizer="adagrad",
        learning_rate=0.15,
        decay="constant",
        dtype="float32",
        batch_size=8,
        epochs=30,
        coverage_epochs=0,
        beams=4,
        min_draft=200,
        max_draft=400,
        no_repeat=0,
    ),
}
