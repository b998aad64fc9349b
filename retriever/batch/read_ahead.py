"""Read a slow source in a thread, so that its items can be used as they arrive."""

import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class ReadAhead(Generic[T]):
    """A buffer that a thread fills from `items`. The thread pauses while the waiting items weigh `most` or more."""

    def __init__(self, items: Iterable[T], weigh: Callable[[T], float], most: float) -> None:
        self._weigh, self._most = weigh, most
        self._changed = threading.Condition()
        self._ready: list[T] = []
        self._weight = 0.0
        self._finished = False
        self._error: Exception | None = None
        # A daemon, since a pipe may stay open and silent after the run has failed.
        threading.Thread(target=self._fill, args=(items,), daemon=True).start()

    @property
    def ended(self) -> bool:
        """Whether the source has ended and all its items have been taken."""
        with self._changed:
            return self._finished and not self._ready and self._error is None

    def take(self, patience: float) -> list[T]:
        """Wait for one item and then `patience` seconds for more, and return them. At the end, return an empty list.

        An error of the source is raised once all the items before it have been taken.
        """
        with self._changed:
            # In steps, because Windows lets no Ctrl-C into an endless wait.
            while not self._changed.wait_for(lambda: self._ready or self._finished, 1):
                pass
            self._changed.wait_for(lambda: self._weight >= self._most or self._finished, patience)
            if self._error and not self._ready:
                raise self._error
            taken, self._ready, self._weight = self._ready, [], 0
            self._changed.notify()
            return taken

    def _fill(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                with self._changed:
                    self._ready.append(item)
                    self._weight += self._weigh(item)
                    if len(self._ready) == 1 or self._weight >= self._most:
                        self._changed.notify()
                    self._changed.wait_for(lambda: self._weight < self._most)
        except Exception as error:  # noqa: BLE001 (it is raised in the thread that takes)
            self._error = error
        finally:
            with self._changed:
                self._finished = True
                self._changed.notify()
