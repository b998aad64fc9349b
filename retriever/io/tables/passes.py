"""Go through a file as often as need be, and never hold it. A pipe can be gone through only once."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

logger = logging.getLogger(__name__)

T = TypeVar("T")
U = TypeVar("U")

_LINES_SHOWN = 5


class PausedError(Exception):
    """A survey has seen all that a pipe has given. It is not the end, so a half line or an open quote is no fault."""


class Tally:
    """A count of lines, and the first few."""

    def __init__(self, lines: Sequence[int] = ()) -> None:
        self.first, self.count = list(lines[:_LINES_SHOWN]), len(lines)

    def add(self, line: int) -> None:
        self.count += 1
        if self.count <= _LINES_SHOWN:
            self.first.append(line)

    def __str__(self) -> str:
        shown = ", ".join(map(str, self.first)) + (", ..." if self.count > _LINES_SHOWN else "")
        return f"1 row (line {shown})" if self.count == 1 else f"{self.count} rows (lines {shown})"


@dataclass(frozen=True)
class Passes(Generic[T]):
    """A file's blocks, lines or rows. If it is `live`, a pipe that has not ended, it can be iterated just once."""

    name: str
    read: Callable[[bool], Iterator[T]]  # Its argument says whether this pass is a survey.
    live: bool = False
    _said: set[str] = field(default_factory=set)

    @staticmethod
    def of(name: str, items: Iterable[U]) -> "Passes[U]":
        return Passes(name, lambda _: iter(items))

    def __iter__(self) -> Iterator[T]:
        return self.read(False)

    def survey(self) -> Iterator[T]:
        """What can be seen without using anything up: all of a file, or what had come from a pipe at its opening."""
        with suppress(PausedError):
            yield from self.read(True)

    def through(self, step: Callable[[Iterator[T]], Iterator[U]]) -> "Passes[U]":
        return Passes(self.name, lambda surveying: step(self.read(surveying)), self.live, self._said)

    def warn(self, message: str) -> None:
        """Once, however many passes come upon it."""
        if message not in self._said:
            self._said.add(message)
            logger.warning("%s", message)

    def report(self, message: str, lines: Tally) -> None:
        """Warn with the %s of `message` filled by the rows' count and lines. Never cells, which are patients' words."""
        if lines.count:
            self.warn(f"{self.name}: {message % lines}.")
