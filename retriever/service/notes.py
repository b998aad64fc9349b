"""Catch the messages that a piece of work logs, to show them to the person who asked for it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Catcher(logging.Handler):
    def __init__(self, notes: list[str]) -> None:
        super().__init__(logging.INFO)
        self._notes, self._thread = notes, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and record.getMessage() not in self._notes:
            self._notes.append(record.getMessage())


@contextmanager
def caught(notes: list[str]) -> Iterator[None]:
    """Add this thread's messages to `notes`."""
    logger, catcher = logging.getLogger("retriever"), _Catcher(notes)
    logger.addHandler(catcher)
    try:
        yield
    finally:
        logger.removeHandler(catcher)
