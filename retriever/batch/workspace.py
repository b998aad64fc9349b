"""The folder beside an output in which a run keeps its unfinished file and its journal."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from retriever.batch.journal import Journal
from retriever.errors import RetrieverError
from retriever.io.files import write_error

logger = logging.getLogger(__name__)

SUFFIX = ".retriever-work"
_LOCK, _JOURNAL = "lock", "answers"


@contextmanager
def workspace(output: Path, basis: object) -> Iterator[tuple[Path, Journal]]:
    """The folder is removed at the end, unless the block fails and there is finished work to keep."""
    folder = Path(f"{output}{SUFFIX}")
    try:
        with _claimed(folder, output):
            _clear(folder, keep=(_LOCK, _JOURNAL))
            journal = None
            try:
                journal = Journal(folder / _JOURNAL, basis)
                if journal.outdated:
                    logger.info("The work in %s was for another index or other options, so it is done anew.", folder)
                yield folder, journal
                journal = None
            finally:
                worth_keeping = bool(journal and journal.chunks)
                _clear(folder, keep=(_LOCK, _JOURNAL) if worth_keeping else (_LOCK,))
                if worth_keeping:
                    logger.info("%s keeps what is done, texts included. Run this again to go on, or delete it.", folder)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(output, error) from error


@contextmanager
def _claimed(folder: Path, output: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or not os.access(folder, os.W_OK):
        raise RetrieverError(f"Cannot write {output}: {folder} is a link, or someone else's. Choose another name.")
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RetrieverError(f"Another run is writing {output}. Wait for it to end, or choose another name.") from None
    try:
        yield
    finally:
        # While it is held, or it might be the next run's. Windows refuses that, and deletes it on release.
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()


def _clear(folder: Path, keep: tuple[str, ...]) -> None:
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            if path.name not in keep:
                with suppress(OSError):
                    path.unlink()
