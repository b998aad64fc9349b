"""What the score stage asks of a trained head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Vectors


@dataclass(frozen=True, slots=True)
class Guesses:
    """A head's concepts for one text, the likeliest first. `other` is what it wrote instead, if that names none."""

    concepts: Sequence[int] = ()
    chances: Sequence[float] = ()
    other: str = ""


class Scorer(Protocol):
    """A classifier or a generator, which scores concepts in place of search and the learned ranker."""

    def guess(self, texts: Sequence[str], vectors: Vectors, top_k: int) -> list[Guesses]:
        """Up to `top_k` concepts for each folded text. The first depends neither on `top_k` nor on the other texts."""
        ...

    def cuts(self, text: str) -> bool:
        """Whether the head reads only the start of the text, whatever the encoder does."""
        ...

    def among(self, concepts: NDArray[np.bool_]) -> "Scorer":
        """A scorer that answers only with these concepts, and gives each the probability that it had among all."""
        ...
