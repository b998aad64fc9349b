"""The settings of a run and of its loop. Commands import them without waiting for torch."""

from dataclasses import dataclass
from numbers import Integral, Real

from retriever.errors import RetrieverError
from retriever.index.index import SEARCHES

DEFAULT_FOLDS = 3
OUT_OF_TIME = "time ran out"  # How a stage's summary says that --max-minutes ended it.


@dataclass(frozen=True)
class RunOptions:
    """How a job is run, as opposed to what it learns."""

    device: str = "auto"
    search: str = "auto"
    max_minutes: float | None = None
    resume: bool = False
    overwrite: bool = False
    folds: int = DEFAULT_FOLDS
    fast: bool = True  # Whether the index gets a fast mode.

    def __post_init__(self) -> None:
        if self.search not in SEARCHES:
            raise RetrieverError(f"Unknown search {self.search!r}. Choose {', '.join(SEARCHES)}.")
        if not isinstance(self.folds, Integral) or self.folds < 0:
            raise RetrieverError(f"folds must be a whole number from 0, not {self.folds!r}.")
        if self.max_minutes is not None and not (isinstance(self.max_minutes, Real) and self.max_minutes > 0):
            raise RetrieverError(f"max_minutes must be a number above 0, not {self.max_minutes!r}.")


@dataclass(frozen=True)
class LoopSettings:
    """How the loop optimizes a model through one stage, whatever the model and its loss."""

    epochs: int
    learning_rate: float  # The peak.
    warmup: float = 0.0  # The share of the stage over which the rate rises to its peak.
    warmup_steps: int = 0  # Overrides `warmup` unless it is 0.
    decay: str = "linear"  # Or "constant".
    weight_decay: float = 0.0
    clip: float = 0.0  # The greatest gradient norm, or 0 for no limit.
    blend: float = 0.0  # The share of the starting weights in the result.
    dropout: bool = True
    dtype: str = "auto"
    patience: int = 3  # Stop after this many epochs without a better validation score.
    seed: int = 0
