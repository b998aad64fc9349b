"""The interface of an encoder, which every back end implements."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    """Anything that turns texts into vectors."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return a unit vector for each of one or more texts. A text's vector does not depend on the other texts."""
        ...


class TextEncoder(Encoder, Protocol):
    """An encoder that can also tell when a text's vector is not to be trusted."""

    def can_read(self, text: str) -> bool:
        """False if half or more of the text's tokens are unknown, so that its vector says little about it."""
        ...

    def cuts(self, text: str) -> bool:
        """Whether the text has more tokens than the model reads, so that its end is ignored."""
        ...


class NoEncoder:
    """Stands in where an index has no encoder, as with a generative head. Every text gets the same zero."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.zeros((len(texts), 1), dtype=np.float32)

    def can_read(self, text: str) -> bool:
        return True

    def cuts(self, text: str) -> bool:
        return False


class LazyEncoder:
    """An encoder that is loaded when it is first used."""

    def __init__(self, load: Callable[[], TextEncoder]) -> None:
        self._loaded = cache(load)

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self._loaded().encode(texts)

    def can_read(self, text: str) -> bool:
        return self._loaded().can_read(text)

    def cuts(self, text: str) -> bool:
        return self._loaded().cuts(text)


def may_exceed(text: str, tokens: int) -> bool:
    """Whether a text could have more than `tokens` tokens, judged by its bytes so as to skip the tokenizer."""
    return len(text.encode()) + 4 > tokens


def mostly_known(tokens: Sequence[int], unknown: int | None) -> bool:
    """Whether fewer than half of the tokens are the unknown token."""
    return 2 * tokens.count(unknown) < len(tokens)
