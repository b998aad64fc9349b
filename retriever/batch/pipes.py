"""A pipe's bytes, gunzipped if need be, as they arrive."""

import io
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from retriever.batch.read_ahead import Gatherer
from retriever.io.archives import BLOCK, GZIP, ZIP, Member
from retriever.io.tables.decoding import PARQUET, row_size_error
from retriever.io.tables.passes import Passes, PausedError
from retriever.io.tables.spool import Spool
from retriever.io.tables.transport import is_transport
from retriever.runtime import limits

# A pipe that ends within these is read just as a file is.
HEAD_BYTES = 2**23
HEAD_SECONDS = 1.0


class Pipe:
    """Its `head` is kept, to tell the layout by. The rest can be read once."""

    def __init__(self, name: str, descriptor: int) -> None:
        self._member = replace(Member.of_bytes(name, b""), opener=partial(_Arriving, descriptor))  # type: ignore[arg-type]
        self._arrivals = Gatherer(self._received(), len, HEAD_BYTES)
        self.head = b""
        self.wait()

    @property
    def ended(self) -> bool:
        return self._arrivals.ended

    @property
    def suffix(self) -> str:
        return self._member.path.suffix.lower()

    @property
    def is_text(self) -> bool:
        """The other formats keep their directory at the end, or are read whole."""
        return not (self.head.startswith((ZIP, PARQUET)) or is_transport(self.head))

    def wait(self) -> None:
        """Until there is more in the head, or the pipe has ended."""
        self.head += b"".join(self._arrivals.take(HEAD_SECONDS))

    def blocks(self) -> Passes[bytes]:
        def read(surveying: bool) -> Iterator[bytes]:
            yield from iter(partial(io.BytesIO(self.head).read, BLOCK), b"")
            if surveying:
                raise PausedError
            yield from self._rest()

        return Passes(self._member.name, read, live=True)

    def as_file(self, folder: Path | None) -> Member:
        """All of it, put aside in `folder` if it is large."""
        spool, line, unbroken = Spool(folder), 1, 0
        for block in self.blocks():
            spool.write(block)
            line += block.count(b"\n")
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            # The reader would refuse it too, but this may never end.
            if unbroken > limits.MAX_ROW_BYTES and self.is_text:
                raise row_size_error(self._member.name, line)
        return replace(self._member, opener=spool.open)

    def _rest(self) -> Iterator[bytes]:
        while blocks := self._arrivals.take(0):
            yield from blocks

    def _received(self) -> Iterator[bytes]:
        stream: Any
        with self._member.open() as stream:
            yield from iter(partial(stream.read1, BLOCK), b"")


class _Arriving(io.RawIOBase):
    """Never waits for more than it must, and can go back over the bytes that tell gzip.

    It reads the descriptor itself: Python aborts at exit if a thread is waiting within `sys.stdin`.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position, self._start = descriptor, 0, b""
        while len(self._start) < len(GZIP) and (byte := os.read(descriptor, 1)):
            self._start += byte

    def read(self, size: int = BLOCK) -> bytes:
        data = self._start[self._position : self._position + size] or os.read(self._descriptor, size)
        self._position += len(data)
        return data

    read1 = read

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert whence == os.SEEK_SET
        assert max(offset, self._position) <= len(self._start)
        self._position = offset
        return offset

    def tell(self) -> int:
        return self._position
