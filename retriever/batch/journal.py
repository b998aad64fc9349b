"""The work folder beside an output, which holds a run's unfinished file and a journal of its finished answers."""

import errno
import hashlib
import json
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.files import write_error
from retriever.io.tables import Cell

logger = logging.getLogger(__name__)

Answers = list[list[list[Cell]]]  # For each text, the rows of cells that are added to it.

_LOCK, _JOURNAL = "lock", "answers"
# SQLite needs its second file to undo a write that a kill cut short.
_JOURNAL_FILES = (_JOURNAL, f"{_JOURNAL}-journal")


class Journal:
    """The finished chunks of a run, in SQLite, so that a second attempt need not answer them again.

    A chunk is filed under a hash of its texts, so after a row is edited or added the other chunks still count. `basis`
    is all else that the answers depend on. A journal with another basis, or one that cannot be read, is discarded.
    """

    def __init__(self, path: Path, basis: object) -> None:
        self._basis, earlier, last = _digest(basis), None, 0
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as old:
            if old.execute("PRAGMA quick_check").fetchone() == ("ok",):
                earlier, last = old.execute("SELECT basis, max(rowid) FROM chunks").fetchone()
        if earlier != self._basis:
            path.unlink(missing_ok=True)
            if earlier:
                logger.info("The work in %s was for another index or other options, so it is done anew.", path.parent)
        self.found = self.chunks = last if earlier == self._basis else 0
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.execute("CREATE TABLE IF NOT EXISTS chunks (texts BLOB PRIMARY KEY, basis BLOB, answers BLOB)")

    def get(self, texts: Sequence[str]) -> Answers | None:
        """Return the answers that an earlier attempt gave for this chunk, if it got that far."""
        query = "SELECT answers FROM chunks WHERE texts = ? AND rowid <= ?"
        for (packed,) in self._database.execute(query, (_digest(texts), self.found)).fetchall():
            with suppress(zlib.error):
                return list(json.loads(zlib.decompress(packed)))
        return None

    def put(self, texts: Sequence[str], answers: Answers) -> None:
        packed = zlib.compress(json.dumps(answers).encode(), 1)
        self._database.execute("REPLACE INTO chunks VALUES (?, ?, ?)", (_digest(texts), self._basis, packed))
        self.chunks += 1

    def close(self) -> None:
        self._database.close()


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()


@contextmanager
def workspace(output: Path, basis: object) -> Iterator[tuple[Path, Journal]]:
    """Yield the work folder of `output` and its journal. The folder is kept only if the block fails after some work."""
    folder, journal = Path(f"{output}.retriever-work"), None
    try:
        with _claimed(folder, output):
            _clear(folder, keep=_JOURNAL_FILES)
            try:
                with closing(journal := Journal(folder / _JOURNAL, basis)):
                    yield folder, journal
                journal = None
            finally:
                _clear(folder, keep=_JOURNAL_FILES if journal and journal.chunks else ())
                if journal and journal.chunks:
                    logger.info("%s keeps what is done, texts included. Run this again to go on, or delete it.", folder)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(output, error) from error
    except sqlite3.OperationalError as error:
        code = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        raise write_error(output, OSError(code, str(error))) from error


@contextmanager
def _claimed(folder: Path, output: Path) -> Iterator[None]:
    """Create and lock the work folder, and remove it at the end if it is empty."""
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
        # Deleted while it is held, since afterwards it might be the next run's. Windows deletes it on release instead.
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()


def _clear(folder: Path, keep: tuple[str, ...]) -> None:
    for path in folder.glob("*"):
        if path.name not in (_LOCK, *keep):
            with suppress(OSError):
                path.unlink()
