"""From a path or standard input to bytes, and from bytes to text."""

import codecs
import hashlib
import logging
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from retriever.errors import RetrieverError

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
    """A file's bytes after decompression, its extension without `.gz`, and the SHA-256 of the bytes as stored."""

    name: str
    suffix: str
    data: bytes
    digest: str
    sheet: str | None = None


@dataclass(frozen=True)
class Text:
    """A file's text, in which every line ending is "\\n", and the SHA-256 of the bytes as stored."""

    name: str
    content: str
    digest: str


def read_text(source: str | Path | Source, encoding: str | None = None) -> Text:
    """Read a text file, gzipped or not; "-" is standard input."""
    loaded = load_source(source)
    return Text(loaded.name, decode(loaded, encoding), loaded.digest)


def load_source(source: str | Path | Source) -> Source:
    """Read the bytes once, for a caller that must look at them before it knows which reader to call."""
    if isinstance(source, Source):
        return source
    piped = str(source) == "-"
    name = "standard input" if piped else str(source)
    path, sheet = split_sheet(source)
    data = sys.stdin.buffer.read() if piped else _read_file(path)
    digest = hashlib.sha256(data).hexdigest()
    if data.startswith(b"\x1f\x8b"):
        data = _decompress(name, data)
    return Source(name, format_suffix(path), data, digest, sheet)


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """The file and the sheet that "book.xlsx#Sheet" names."""
    match = re.fullmatch(r"(.+?\.xls[xm])#([^/\\]+)", str(source), re.IGNORECASE)
    return (Path(match[1]), match[2]) if match and not os.path.lexists(source) else (Path(source), None)


def format_suffix(path: Path) -> str:
    """The extension that tells the format: ".csv" for both a.csv and A.CSV.GZ."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_file(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise RetrieverError(f"{path} is a folder. Name a file in it.")
        return path.read_bytes()
    except FileNotFoundError as error:
        raise RetrieverError(f"{path} does not exist. Check the name and the folder.") from error
    except PermissionError as error:
        raise RetrieverError(
            f"Cannot read {path}: permission is denied, or another program has locked it. Close it there and try again."
        ) from error
    except OSError as error:
        raise RetrieverError(f"Cannot read {path}: {error.strerror or error}.") from error


def _decompress(name: str, data: bytes) -> bytes:
    import gzip
    import zlib

    try:
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise RetrieverError(f"{name} is a gzip file that is cut short or damaged. Copy it again.") from error


def decode(source: Source, encoding: str | None) -> str:
    """Decode by the byte-order mark, else `encoding`, else UTF-8, else Windows-1252."""
    name, data = source.name, source.data
    for signature, kind in _NOT_TEXT.items():
        if data.startswith(signature):
            raise RetrieverError(f"{name} is {kind}.")
    encoding = next((marked for marks, marked in _MARKS if data.startswith(marks)), encoding)
    if encoding is None and b"\0" in data:
        raise _binary_error(name, data.count(b"\n", 0, data.index(b"\0")) + 1)
    try:
        content = _decode_unmarked(name, data) if encoding is None else data.decode(encoding)
    except LookupError as error:
        raise RetrieverError(f"Unknown --encoding {encoding!r}. Try utf-8, utf-16-le or cp1252.") from error
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding or "utf-8", "replace").count("\n") + 1
        raise RetrieverError(
            f"{name}, line {line}: byte 0x{data[error.start]:02X} is not valid {encoding or 'UTF-8'}. "
            "Mend that character, save the file again as UTF-8, or name its encoding with --encoding."
        ) from error
    if "\0" in content:
        raise _binary_error(name, content.count("\n", 0, content.index("\0")) + 1)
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


def _binary_error(name: str, line: int) -> RetrieverError:
    return RetrieverError(
        f"{name}, line {line}: a NUL byte, so the file is binary, damaged, or UTF-16 without a byte-order mark. "
        "Save it as CSV or .xlsx, remove the byte, or give --encoding utf-16-le (or utf-16-be)."
    )
