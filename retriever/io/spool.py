"""Keep bytes to read again in a file with no name, which no crash can leave behind."""

import io
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from retriever.io.archives import BLOCK, Member
from retriever.io.files import write_error

_IN_MEMORY = 2**22


class Spool:
    """Bytes that are written once and then read many times. Past 4 MB they move from memory to `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        place = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=place)  # noqa: SIM115 (it lives as long as this)
        weakref.finalize(self, _discard, self._file)

    def write(self, data: bytes) -> None:
        with self._writing():
            self._file.write(data)

    def open(self) -> IO[bytes]:
        """Return a reader with a position of its own. Nothing may be written after this."""
        with self._writing():
            self._file.flush()
        return view(self._file, 0, owner=self)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise write_error((self._folder or Path(tempfile.gettempdir())) / "a copy of the input", error) from error


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries once more to write.
        file.close()


def view(file: IO[bytes], start: int, owner: object = None) -> IO[bytes]:
    """Return `file` from `start` on, as a stream that can be moved and closed by itself. It keeps `owner` alive."""
    return io.BufferedReader(_View(file, start, owner), BLOCK)


class _View(io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, owner: object) -> None:
        self._file, self._start, self._owner, self._position = file, start, owner, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self._file.seek(0, os.SEEK_END) - self._start
        self._position = max(0, offset + (self._position if whence == os.SEEK_CUR else 0))
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@contextmanager
def seekable(member: Member) -> Iterator[IO[bytes]]:
    """Open a file for a reader that seeks. A compressed file is unpacked first, since seeking in it is slow."""
    with member.open() as stream:
        if stream.seekable() and member.packed == 1:
            yield stream
            return
    spool = Spool()
    for block in member.blocks():
        spool.write(block)
    yield spool.open()
