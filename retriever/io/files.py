"""Write files safely: whole or not at all, one process at a time, and with errors in the user's terms."""

import errno
import logging
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from retriever.errors import RetrieverError

logger = logging.getLogger(__name__)

_REPLACE_ATTEMPTS = 10


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes take the place of `path` when the block ends without an error.

    Until then they lie beside it, or in `scratch`, a folder on the same disk.
    """
    draft = (scratch or path.parent) / f".{path.name}.{secrets.token_hex(4)}.tmp"
    try:
        with draft.open("x+b") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _replace(draft, path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _replace(draft: Path, path: Path) -> None:
    # Windows refuses while a reader or a virus scanner has the target open, which is usually brief.
    for _ in range(_REPLACE_ATTEMPTS - 1):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.1)
    draft.replace(path)


@contextmanager
def locked(path: Path, work: str) -> Iterator[None]:
    """Hold the lock file `path`, once any other process that is doing this `work` has let go of it."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.info("Waiting for another process that is %s.", work)
            lock.acquire()
    except OSError as error:
        raise write_error(path.parent, error) from error
    try:
        yield
    finally:
        lock.release()


def write_error(path: Path, error: OSError) -> RetrieverError:
    """Say in the user's terms why `path` could not be written."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = "the disk is full. Free some space and try again"
    elif isinstance(error, PermissionError):
        cause = "it is read-only or open in another program, such as Excel. Close it or choose another place"
    elif isinstance(error, FileNotFoundError):
        cause = f"the folder {path.parent} does not exist"
    else:
        cause = error.strerror or str(error)
    return RetrieverError(f"Cannot write {path}: {cause}.")
