"""Turn bytes into text, a block or a line at a time. Every reader of users' files decodes here."""

import codecs
import io
import math
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain

from retriever.errors import RetrieverError
from retriever.io.archives import BLOCK, ZIP, Member
from retriever.io.rereadable import Rereadable
from retriever.runtime import limits
from retriever.runtime.progress import progress

PARQUET = b"PAR1\x15"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_NOT_TEXT = {
    OLD_OFFICE: "an old Office document (.xls, .doc), or one with a password, not text. Save it as text",
    ZIP: "a zip archive or a workbook, not text. Unpack it, or save it as text",
    b"%PDF-": "a PDF document. Save its text, or export its table as CSV or .xlsx",
    b"{\\rtf": "an RTF document. Save it as plain text",
    PARQUET: "a Parquet file, not text",
    **dict.fromkeys(
        (b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd", b"Rar!\x1a", *(b"BZh%d1AY&SY" % n for n in range(1, 10))),
        "compressed with xz, 7-Zip, Zstandard, RAR or bzip2. Unpack it, or use gzip or zip",
    ),
    b"version https://git-lfs.": "a Git LFS pointer in place of the file. Fetch that with `git lfs pull`",
}
# In order of preference.
_ENCODINGS = {"utf_8": "UTF-8", "utf_32": "UTF-32", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_ASCII = re.compile(rb"[\x01-\x7f]*")
# A sample must not end inside a character. These bytes end a line or a value, unless half a UTF-16 emoji precedes them.
_SAMPLE_END = re.compile(rb'(?<![\xd8-\xdb])[\r\n"<]')
_LONGEST_SAMPLE = 2**20


def detect_encoding(data: bytes, stated: str | None = None) -> str:
    """Return the codec for `data`, judged by its first line. A `stated` encoding yields only to a byte-order mark."""
    if not data.isascii():
        from charset_normalizer import from_bytes

        if end := _SAMPLE_END.search(data):
            data = data[: end.end()] + bytes(-end.end() % 4)  # UTF-16 and UTF-32 need whole units.
        # The library lists the encodings that fit. Its own ranking would read "38°C" in UTF-8 as "38Â°C".
        fitting = from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False)
        match = min(fitting, key=lambda match: list(_ENCODINGS).index(match.encoding), default=None)
        if match is not None and (match.bom or not stated):
            return match.encoding
    try:
        "".encode(stated or "utf_8")
    except LookupError as error:
        raise RetrieverError(f"Unknown --encoding {stated!r}. Try utf-8, utf-16-le or cp1252.") from error
    # Python's decoders for these two insist on a mark.
    return f"{codec}-le" if (codec := codecs.lookup(stated or "utf_8").name) in ("utf-16", "utf-32") else codec


def blocks_of(member: Member) -> Rereadable[bytes]:
    return Rereadable(member.name, lambda _: member.blocks(), warned=member.warned)


def text_of(blocks: Rereadable[bytes], encoding: str | None) -> Rereadable[str]:
    """Decode a file into pieces of text in which every line ends in "\\n"."""
    return blocks.through(lambda each: _with_line_feeds(decoded(blocks, each, encoding)))


def decoded(source: Rereadable[bytes], blocks: Iterator[bytes], stated: str | None) -> Iterator[str]:
    """ASCII reads the same in every encoding on offer, so the choice waits for the first other byte, however late."""
    first, held, line = next(blocks, b""), b"", 1
    for signature, kind in _NOT_TEXT.items():
        if first.startswith(signature):
            raise RetrieverError(f"{source.name} is {kind}.")
    for block in chain([first], blocks):
        held += block
        if not stated and (plain := _ASCII.match(held)):
            held, line = held[plain.end() :], line + plain[0].count(b"\n")
            yield plain[0].decode()
        if _SAMPLE_END.search(held) or len(held) > _LONGEST_SAMPLE:
            break
    codec = detect_encoding(held, stated)
    decoder = codecs.getincrementaldecoder(codec)()
    for block in chain([held], blocks, [b""]):
        try:
            text = decoder.decode(block, not block)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(codec, "replace")
            _refuse_nul(source.name, line, before)
            line += before.count("\n")
            raise RetrieverError(
                f"{source.name}, line {line}: byte 0x{error.object[error.start]:02X} is not valid "
                f"{_ENCODINGS.get(codec, stated or 'UTF-8')}. Mend that character, save the file again as UTF-8, or "
                "name its encoding with --encoding."
            ) from error
        _refuse_nul(source.name, line, text)
        if not stated:
            report_encoding(source, codec)
        line += text.count("\n")
        yield text


def report_encoding(source: Rereadable[bytes], codec: str) -> None:
    """Say which encoding was detected, unless it is UTF-8."""
    if (name := _ENCODINGS.get(codec, "UTF-8")) != "UTF-8":
        source.warn(f"{source.name} is not UTF-8, so it was read as {name}. If letters look wrong, give --encoding.")


def _refuse_nul(name: str, line: int, text: str) -> None:
    if "\0" in text:
        line += text.count("\n", 0, text.index("\0"))
        raise RetrieverError(
            f"{name}, line {line}: a NUL byte, so the file is binary, damaged, or UTF-16 without a byte-order mark. "
            "Save it as UTF-8 text, remove the byte, or give --encoding utf-16-le (or utf-16-be)."
        )


def _with_line_feeds(pieces: Iterator[str]) -> Iterator[str]:
    """Unify line endings, and drop a byte-order mark at the start and DOS's end-of-file character at the end."""

    def unify(text: str) -> str:
        # CR CR LF is what a program writes when it adds CRLF to a file that Windows opened as text.
        return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    held, begun = "", False
    for piece in pieces:
        text = held + piece if begun else piece.lstrip("\ufeff")
        begun = begun or bool(text)
        # What a last CR or end-of-file character means depends on the next piece.
        cut = len(text[:-2]) + len(text[-2:].rstrip("\r\x1a"))
        held = text[cut:]
        yield unify(text[:cut])
    yield unify(held.removesuffix("\x1a"))


def lines_of(text: Rereadable[str]) -> Rereadable[str]:
    """Split text into lines without their endings. An overlong line is refused before all of it is in memory."""

    def split(pieces: Iterator[str]) -> Iterator[str]:
        line, unfinished = 1, ""
        for piece in pieces:
            first, *others = piece.split("\n")
            unfinished += first
            if len(unfinished) > limits.MAX_ROW_CHARACTERS:
                raise row_size_error(text.name, line)
            *whole, unfinished = unfinished, *others
            line += len(whole)
            yield from whole
        if unfinished:
            yield unfinished

    return text.through(split)


def row_size_error(name: str, line: int) -> RetrieverError:
    return RetrieverError(
        f"{name}, line {line}: the row has over {limits.MAX_ROW_CHARACTERS:,} characters, the most that is read. "
        "Check that the file is a table with a line for each row, or leave out its largest column."
    )


def head_of(member: Member) -> str:
    """Return the start of a file as text that is good enough to tell its format by. Bad bytes are no error here."""
    head = member.read(BLOCK)
    return "".join(_with_line_feeds(iter([head.decode(detect_encoding(head, "utf-8"), "replace").replace("\0", "")])))


def text_stream(member: Member, encoding: str | None) -> closing[Generator[str, None, None]]:
    """Open a file, in a `with` block, as an iterator over pieces of its text. No piece is empty."""
    return closing(piece for piece in text_of(blocks_of(member), encoding) if piece)


def numbered_lines(member: Member, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank with its number, and show progress."""
    with progress(f"Reading {member.path.name}", None, "lines") as advance:
        for number, line in enumerate(lines_of(text_of(blocks_of(member), encoding)), 1):
            if line and not line.isspace():
                yield number, line
            if not number % 1000:
                advance(1000)


class Utf8Reader:
    """A `text_stream` as a binary file of UTF-8, which is what the JSON, XML and RDF parsers want."""

    def __init__(self, pieces: Iterator[str], start: str = "") -> None:
        self._pieces, self._ready = pieces, io.BytesIO(start.encode())

    def read(self, size: int = BLOCK) -> bytes:
        if not (data := self._ready.read(size)) and size:
            self._ready = io.BytesIO(next(self._pieces, "").encode())
            data = self._ready.read(size)
        return data
