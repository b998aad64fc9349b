"""Open the input of a run: a file, standard input or a named pipe.

A pipe whose rows someone is waiting for is "live". The reader that reads files settles its layout from the pipe's
first bytes. If those were few, the same reader looks once more after 100 lines, and must find the same header.
"""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from retriever.batch.read_ahead import ReadAhead
from retriever.datasets import pubtator
from retriever.datasets.corpus import open_corpus
from retriever.datasets.decisions import SQLITE
from retriever.errors import RetrieverError
from retriever.io.archives import BLOCK, GZIP, ZIP, Member, read_error
from retriever.io.rereadable import EndOfPreviewError, Rereadable
from retriever.io.spool import Spool, view
from retriever.io.streams import PARQUET, head_of, row_size_error
from retriever.io.tables import Column, Output, Stream, TableOptions
from retriever.io.tables.layout import MOST_TITLE_ROWS, SAMPLE_ROWS
from retriever.io.tables.output import is_stream
from retriever.io.tables.reading import open_text
from retriever.io.tables.xpt_reader import XPT
from retriever.runtime import limits

# A pipe that ends within both of these is read just as a file is.
HEAD_BYTES = 2**23
HEAD_SECONDS = 1.0
_STANDARD_INPUT = "standard input"
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def open_input(source: str, columns: Sequence[Column], options: TableOptions, output: Output) -> Stream:
    """Open `source` ("-" is standard input). If `output` is a file nobody waits for rows, so no pipe is live."""
    if source != "-" and (not is_stream(Path(source)) or Path(source).is_dir()):
        return open_corpus(source, columns, options)
    if source == "-" and sys.stdin is None:
        raise RetrieverError("Standard input is closed. Name a file with --input.")
    if source == "-" and _is_file(file := sys.stdin.buffer):
        member = Member(_STANDARD_INPUT, PurePosixPath(_STANDARD_INPUT), partial(view, file, file.tell()))
        return open_corpus(member, columns, options)
    try:
        pipe = _Pipe(_STANDARD_INPUT, sys.stdin.fileno()) if source == "-" else _Pipe(source, os.open(source, _READING))
    except OSError as error:
        raise read_error(source, error) from error
    folder = output.file.parent if output.file else None
    while folder is None and pipe.can_be_live():
        try:
            return pipe.open_live(columns, options)
        except RetrieverError:
            # The header may be yet to come, below a title.
            if pipe.head.count(b"\n") > 2 * MOST_TITLE_ROWS or len(pipe.head) > limits.MAX_ROW_BYTES:
                raise
        pipe.extend_head()
    return open_corpus(pipe.copy_to_file(folder), columns, options)


def _is_file(stream: IO[bytes]) -> bool:
    # Windows says that a pipe is seekable.
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except io.UnsupportedOperation:
        return True  # It is in memory.


class _Pipe:
    """A pipe's bytes, gunzipped if need be. Its `head` is kept, to tell the layout by. The rest can be read once."""

    def __init__(self, name: str, descriptor: int) -> None:
        self._member = replace(Member.of_bytes(name, b""), opener=partial(_RawPipe, descriptor))  # type: ignore[arg-type]
        self._arrivals = ReadAhead(self._receive(), len, HEAD_BYTES)
        self.head = b""
        self.extend_head()

    def extend_head(self) -> None:
        """Wait until more bytes have come, or the pipe has ended."""
        self.head += b"".join(self._arrivals.take(HEAD_SECONDS))

    def can_be_live(self) -> bool:
        """Say whether the pipe is still open, and in a format whose rows can be read before its end."""
        whole = self.head.startswith((ZIP, PARQUET, SQLITE, *XPT))
        return not (self._arrivals.ended or whole or pubtator.is_pubtator(head_of(Member.of_bytes("", self.head))))

    def open_live(self, columns: Sequence[Column], options: TableOptions) -> Stream:
        """Open the table with the layout that the head shows."""

        def confirm() -> None:
            again = open_text(blocks, suffix, columns, options)
            if (again.header, again.positions) != (table.header, table.positions):
                raise RetrieverError(
                    f"{blocks.name} is laid out otherwise than its first lines suggested, so the rows above were "
                    "misread. Give --text-column, or --output, which waits for all of it."
                )

        blocks = Rereadable(self._member.name, partial(self._read, confirm=confirm), live=True)
        table = open_text(blocks, suffix := self._member.path.suffix.lower(), columns, options)
        return table

    def copy_to_file(self, folder: Path | None) -> Member:
        """Read the pipe to its end, into a nameless file in `folder` if it is large."""
        spool, line, unbroken = Spool(folder), 1, 0
        for block in self._read(False):
            spool.write(block)
            line += block.count(b"\n")
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            # The reader would refuse this line too, but the pipe may never end.
            if unbroken > limits.MAX_ROW_BYTES and not self.head.startswith((ZIP, PARQUET, *XPT)):
                raise row_size_error(self._member.name, line)
        return replace(self._member, opener=spool.open)

    def _read(self, previewing: bool, confirm: Callable[[], None] | None = None) -> Iterator[bytes]:
        yield from iter(partial(io.BytesIO(self.head).read, BLOCK), b"")
        if previewing:
            if self._arrivals.ended:
                return
            raise EndOfPreviewError
        rest = (block for blocks in iter(partial(self._arrivals.take, 0), []) for block in blocks)
        if confirm:
            while self.head.count(b"\n") < SAMPLE_ROWS and len(self.head) < HEAD_BYTES and (block := next(rest, b"")):
                self.head += block
                yield block
            confirm()
        yield from rest

    def _receive(self) -> Iterator[bytes]:
        stream: Any
        with self._member.open() as stream:
            yield from iter(partial(stream.read1, BLOCK), b"")


class _RawPipe(io.RawIOBase):
    """A pipe that never waits to fill a buffer, and can seek back over the two bytes that identify gzip.

    It reads the descriptor itself, because Python aborts at exit if a thread is waiting within `sys.stdin`.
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
        self._position = offset + (self._position if whence == os.SEEK_CUR else 0)
        return self._position
