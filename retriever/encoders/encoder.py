"""What every back end does."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each of one or more texts. A text's vector does not depend on the others."""
        ...


class TextEncoder(Encoder, Protocol):
    def can_read(self, text: str) -> bool:
        """False if half or more of the text's tokens are unknown, so that its vector says little about it."""
        ...


class NoEncoder:
    """Stands in where an index has no encoder, as with a generative head. Every text gets the same zero."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.zeros((len(texts), 1), dtype=np.float32)

    def can_read(self, text: str) -> bool:
        return True


def mostly_known(tokens: Sequence[int], unknown: int | None) -> bool:
    return 2 * tokens.count(unknown) < len(tokens)
