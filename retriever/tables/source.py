"""From a path or standard input to bytes, and from bytes to text."""

import codecs
import hashlib
import logging
import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.tables.archives import Member, members_of_zip, only_data_file, read_error

logger = logging.getLogger(__name__)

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
    b"PAR1\x15": "a Parquet file. Export the table as CSV or JSON Lines",
}


@dataclass(frozen=True)
class Source:
    """A file's bytes after decompression, its extension without `.gz`, and their SHA-256."""

    name: str
    suffix: str
    data: bytes
    digest: str
    sheet: str | None = None


@dataclass(frozen=True)
class Text:
    """A file's text, in which every line ending is "\\n", and the SHA-256 of its bytes."""

    name: str
    content: str
    digest: str


def read_text(source: str | Path | Member | Source, encoding: str | None = None) -> Text:
    """Read a text file, compressed or not; "-" is standard input."""
    loaded = load_source(source)
    return Text(loaded.name, decode(loaded, encoding), loaded.digest)


def member_of(source: str | Path) -> Member:
    """A file that can be read again, even if it is a pipe."""
    if str(source) == "-":
        return Member.of_bytes("standard input", sys.stdin.buffer.read())
    path, _ = split_sheet(source)
    if path.is_dir():
        raise RetrieverError(f"{path} is a folder. Name a file in it.")
    member = replace(Member.of_file(path), name=str(source))
    try:
        return member if path.is_file() else replace(Member.of_bytes(str(path), path.read_bytes()), name=str(source))
    except OSError as error:
        raise read_error(path, error) from error


def load_source(source: str | Path | Member | Source) -> Source:
    """Read the bytes once, for a caller that must look at them before it knows which reader to call."""
    if isinstance(source, Source):
        return source
    member = source if isinstance(source, Member) else member_of(source)
    if (packed := members_of_zip(member)) is not None:
        member = only_data_file(member.name, packed)
    data = member.read()
    return Source(
        member.name, member.path.suffix.lower(), data, hashlib.sha256(data).hexdigest(), split_sheet(member.name)[1]
    )


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """The file and the sheet that "book.xlsx#Sheet" names."""
    match = re.fullmatch(r"(.+?\.xls[xm])#([^/\\]+)", str(source), re.IGNORECASE)
    return (Path(match[1]), match[2]) if match and not os.path.lexists(source) else (Path(source), None)


def format_suffix(path: Path) -> str:
    """The extension that tells the format: ".csv" for both a.csv and A.CSV.GZ."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def decode(source: Source, encoding: str | None) -> str:
    """Decode by the byte-order mark, else `encoding`, else UTF-8, else Windows-1252."""
    name, data = source.name, source.data
    for signature, kind in _NOT_TEXT.items():
        if data.startswith(signature):
            raise RetrieverError(f"{name} is {kind}.")
    encoding = marked_encoding(data) or encoding
    if encoding is None and b"\0" in data:
        raise binary_error(name, data.count(b"\n", 0, data.index(b"\0")) + 1)
    try:
        content = _decode_unmarked(name, data) if encoding is None else data.decode(encoding)
    except LookupError as error:
        raise unknown_encoding(encoding) from error
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding or "utf-8", "replace").count("\n") + 1
        raise encoding_error(name, line, error, encoding) from error
    if "\0" in content:
        raise binary_error(name, content.count("\n", 0, content.index("\0")) + 1)
    # CR CR LF is what a program writes when it adds CRLF to a file that Windows opened as text.
    return re.sub(r"\r\r\n|\r\n?", "\n", content.lstrip("\ufeff").removesuffix("\x1a"))


def _decode_unmarked(name: str, data: bytes) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        # Any well-formed multi-byte character means damaged UTF-8, which cp1252 would turn into mojibake.
        if not data.decode("utf-8", "ignore").isascii():
            raise
    content = data.decode("cp1252")
    logger.warning("%s is not UTF-8, so it was read as Windows-1252. If letters look wrong, give --encoding.", name)
    return content


def marked_encoding(data: bytes) -> str | None:
    return next((marked for marks, marked in _MARKS if data.startswith(marks)), None)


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
