"""Read a file that may be far larger than memory, a line or a block at a time."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables.decoding import binary_error, encoding_error, marked_encoding, unknown_encoding
from retriever.runtime.progress import progress

_HEAD_BYTES = 2**16
_BLOCK = 2**18


def head_of(member: Member) -> str:
    """The start of a file, good enough to tell its format by, whatever its encoding."""
    head = member.read(_HEAD_BYTES)
    text = head.decode(marked_encoding(head) or "utf-8", "replace").lstrip("\ufeff").replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def text_stream(member: Member, encoding: str | None) -> Iterator[IO[str]]:
    """Decoded by the byte-order mark, else `encoding`, else as UTF-8. Every line ends in "\\n"."""
    head = member.read(_HEAD_BYTES)
    encoding = marked_encoding(head) or encoding
    if encoding is None and b"\0" in head:
        raise binary_error(member.name, head.count(b"\n", 0, head.index(b"\0")) + 1)
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        "".encode(codec)
    except LookupError as error:
        raise unknown_encoding(encoding) from error
    codec = "utf-8-sig" if codec == "utf-8" else codec
    with member.open() as stream:
        try:
            yield io.TextIOWrapper(stream, codec)
        except UnicodeDecodeError as error:
            raise encoding_error(member.name, _first_bad_line(member, codec), error, encoding) from error
        except UnicodeError as error:
            raise RetrieverError(f"{member.name} is not {encoding}: {error}. Check --encoding.") from error


def numbered_lines(member: Member, encoding: str | None) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, without their endings."""
    number = 0
    with text_stream(member, encoding) as stream, progress(f"Reading {member.path.name}", None, "lines") as advance:
        while lines := stream.readlines(_BLOCK):
            for line in lines:
                number += 1
                if not line.isspace() and line != "\x1a":
                    yield number, line.removesuffix("\n")
            advance(len(lines))


class Recoded:
    """A text stream as the UTF-8 bytes that parsers want, after some text that was read from it already."""

    def __init__(self, stream: IO[str], start: str = "") -> None:
        self._stream, self._ready = stream, io.BytesIO(start.encode())

    def read(self, size: int = _BLOCK) -> bytes:
        if not (data := self._ready.read(size)) and size:
            self._ready = io.BytesIO(self._stream.read(_BLOCK).encode())
            data = self._ready.read(size)
        return data


def _first_bad_line(member: Member, codec: str) -> int:
    with member.open() as stream:
        lines = enumerate(io.TextIOWrapper(stream, codec, errors="replace"), 1)
        return next((number for number, line in lines if "\ufffd" in line), 1)
