"""Read a file as often as needed without holding it in memory, and warn about its rows only once."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

logger = logging.getLogger(__name__)

T = TypeVar("T")
U = TypeVar("U")

_LINES_SHOWN = 5


class EndOfPreviewError(Exception):
    """A preview has seen all that a pipe has delivered. More may come, so half a line or an open quote is no fault."""


class LineTally:
    """A count of rows with the line numbers of the first few, printed as "2 rows (lines 4, 9)"."""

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
class Rereadable(Generic[T]):
    """A file's blocks, lines or rows. Each iteration reads the file again from its start.

    A `live` source is a pipe that has not ended. It can be previewed any number of times, but iterated only once.
    """

    name: str
    read: Callable[[bool], Iterator[T]]  # The argument says whether this is a preview.
    live: bool = False
    warned: set[str] = field(default_factory=set)

    @staticmethod
    def of(name: str, items: Iterable[U]) -> "Rereadable[U]":
        return Rereadable(name, lambda _: iter(items))

    def __iter__(self) -> Iterator[T]:
        return self.read(False)

    def preview(self) -> Iterator[T]:
        """Yield the items that can be seen without using any up: all of a file, or the start of a live pipe."""
        with suppress(EndOfPreviewError):
            yield from self.read(True)

    def through(self, step: Callable[[Iterator[T]], Iterator[U]]) -> "Rereadable[U]":
        """Return the same source with `step` applied to each reading of it."""
        return Rereadable(self.name, lambda previewing: step(self.read(previewing)), self.live, self.warned)

    def warn(self, message: str) -> None:
        """Log a warning, unless an earlier reading of the same source has logged it."""
        if message not in self.warned:
            self.warned.add(message)
            logger.warning("%s", message)

    def report(self, message: str, lines: LineTally) -> None:
        """Warn about any `lines`, which fill the %s of `message`. Cells are never logged: they are patients' words."""
        if lines.count:
            self.warn(f"{self.name}: {message % lines}.")
