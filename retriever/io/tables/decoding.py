"""From blocks of bytes to text, and from text to lines of bounded length."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from retriever.errors import RetrieverError
from retriever.io.tables.passes import Passes
from retriever.runtime import limits

PARQUET = b"PAR1\x15"
# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
)
_NOT_TEXT = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls), or one with a password. Save it as .xlsx or CSV, without one",
    b"PK\x03\x04": "a zip archive or a workbook, not text. Unpack it, or save it as text",
    b"%PDF-": "a PDF document. Export the table as CSV or .xlsx",
    PARQUET: "a Parquet file, not text",
}


def text_of(blocks: Passes[bytes], encoding: str | None) -> Passes[str]:
    """Decoded by the byte-order mark, else `encoding`, else UTF-8, else Windows-1252. Every line ends in "\\n"."""
    return blocks.through(lambda each: _tidied(_decoded(blocks, each, encoding)))


def lines_of(text: Passes[str]) -> Passes[str]:
    """The lines, without their endings."""

    def split(pieces: Iterator[str]) -> Iterator[str]:
        started: list[str] = []
        line, length = 1, 0
        for piece in pieces:
            first, *others = piece.split("\n")
            started.append(first)
            if (length := length + len(first)) > limits.MAX_ROW_CHARACTERS:
                raise row_size_error(text.name, line)
            if others:
                yield "".join(started)
                started, line, length = others[-1:], line + len(others), len(others[-1])
                yield from others[:-1]
        if length:
            yield "".join(started)

    return text.through(split)


def _decoded(source: Passes[bytes], blocks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    name, first = source.name, next(blocks, b"")
    for signature, kind in _NOT_TEXT.items():
        if first.startswith(signature):
            raise RetrieverError(f"{name} is {kind}.")
    marked = marked_encoding(first)
    encoding = marked or encoding
    decoder = _decoder(encoding or "utf-8", marked=bool(marked))
    line, plain = 1, True
    for block in chain([first], blocks, [b""]):
        if encoding is None:
            _refuse_nul(name, line, block.decode("latin-1"))
        state = decoder.getstate()
        try:
            text = decoder.decode(block, not block)
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            decoder.errors = "replace"
            before = decoder.decode(block[: max(0, len(block) - len(error.object) + error.start)])
            refusal = encoding_error(name, line + before.count("\n"), error, encoding)
            if encoding is not None or not plain:
                raise refusal from error
            yield from _legacy(source, chain([state[0] + block], blocks), line, refusal)
            return
        _refuse_nul(name, line, text)
        line, plain = line + text.count("\n"), plain and text.isascii()
        yield text


def _decoder(encoding: str, *, marked: bool) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
        codec = codecs.lookup(encoding).name
    except LookupError as error:
        raise unknown_encoding(encoding) from error
    return codecs.getincrementaldecoder(f"{codec}-le" if codec in ("utf-16", "utf-32") and not marked else codec)()


def _legacy(source: Passes[bytes], blocks: Iterator[bytes], line: int, refusal: RetrieverError) -> Iterator[str]:
    """The rest of a file that was ASCII up to a byte that is not UTF-8."""
    probe = codecs.getincrementaldecoder("utf-8")("ignore")
    for block in blocks:
        _refuse_nul(source.name, line, block.decode("latin-1"))
        # Any well-formed multi-byte character means damaged UTF-8, which cp1252 would turn into mojibake.
        if not probe.decode(block).isascii():
            raise refusal
        try:
            text = block.decode("cp1252")
        except UnicodeDecodeError as error:
            raise encoding_error(source.name, line + block.count(b"\n", 0, error.start), error, None) from error
        source.warn(
            f"{source.name} is not UTF-8, so it was read as Windows-1252. If letters look wrong, give --encoding."
        )
        line += text.count("\n")
        yield text


def _refuse_nul(name: str, line: int, text: str) -> None:
    if "\0" in text:
        raise binary_error(name, line + text.count("\n", 0, text.index("\0")))


def _tidied(pieces: Iterator[str]) -> Iterator[str]:
    held, begun = "", False
    for piece in pieces:
        text = held + piece if begun else piece.lstrip("\ufeff")
        begun = begun or bool(text)
        # What these mean depends on what follows.
        cut = len(text[:-2]) + len(text[-2:].rstrip("\r\x1a"))
        held = text[cut:]
        yield _with_line_feeds(text[:cut])
    yield _with_line_feeds(held.removesuffix("\x1a"))


def _with_line_feeds(text: str) -> str:
    # CR CR LF is what a program writes when it adds CRLF to a file that Windows opened as text.
    return re.sub(r"\r\r\n|\r\n?", "\n", text) if "\r" in text else text


def marked_encoding(data: bytes) -> str | None:
    return next((marked for marks, marked in _MARKS if data.startswith(marks)), None)


def row_size_error(name: str, line: int) -> RetrieverError:
    return RetrieverError(
        f"{name}, line {line}: the row has over {limits.MAX_ROW_CHARACTERS:,} characters, the most that is read. "
        "Check that the file is a table with a line for each row, or leave out its largest column."
    )


def unknown_encoding(encoding: str | None) -> RetrieverError:
    return RetrieverError(f"Unknown --encoding {encoding!r}. Try utf-8, utf-16-le or cp1252.")


def encoding_error(name: str, line: int, error: UnicodeDecodeError, encoding: str | None) -> RetrieverError:
    return RetrieverError(
        f"{name}, line {line}: byte 0x{error.object[error.start]:02X} is not valid {encoding or 'UTF-8'}. "
        "Mend that character, save the file again as UTF-8, or name its encoding with --encoding."
    )


def binary_error(name: str, line: int) -> RetrieverError:
    return RetrieverError(
        f"{name}, line {line}: a NUL byte, so the file is binary, damaged, or UTF-16 without a byte-order mark. "
        "Save it as CSV or .xlsx, remove the byte, or give --encoding utf-16-le (or utf-16-be)."
    )
