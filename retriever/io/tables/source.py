"""Find the file behind a path or "-", and read its bytes or its text whole."""

import hashlib
import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.archives import Member, members_of_zip, only_data_file, read_error
from retriever.io.rereadable import Rereadable
from retriever.io.streams import text_of


@dataclass(frozen=True)
class Source:
    """A file's bytes after decompression, its extension without `.gz`, and their SHA-256."""

    name: str
    suffix: str
    data: bytes
    digest: str


@dataclass(frozen=True)
class Text:
    """A file's text, in which every line ending is "\\n", and the SHA-256 of its bytes."""

    name: str
    content: str
    digest: str


def read_text(source: str | Path | Member | Source, encoding: str | None = None) -> Text:
    """Read a text file, compressed or not; "-" is standard input."""
    loaded = load_source(source)
    return Text(loaded.name, "".join(text_of(Rereadable.of(loaded.name, [loaded.data]), encoding)), loaded.digest)


def member_of(source: str | Path) -> Member:
    """Return the file at `source` as a `Member`. A pipe is read into memory, so that it too can be read again."""
    if str(source) == "-":
        return Member.of_bytes("standard input", sys.stdin.buffer.read())
    path, _ = split_sheet(source)
    if path.is_dir():
        raise RetrieverError(f"{path} is a folder. Name a file in it.")
    try:
        member = Member.of_file(path) if path.is_file() else Member.of_bytes(str(path), path.read_bytes())
        return replace(member, name=str(source))
    except OSError as error:
        raise read_error(path, error) from error


def load_source(source: str | Path | Member | Source) -> Source:
    """Read the bytes once, for a caller that must look at them before it knows which reader to call."""
    if isinstance(source, Source):
        return source
    member = unpacked(source if isinstance(source, Member) else member_of(source))
    data = member.read()
    return Source(member.name, member.path.suffix.lower(), data, hashlib.sha256(data).hexdigest())


def unpacked(member: Member) -> Member:
    """Return the one file in a zip archive, or any other file as it is."""
    packed = members_of_zip(member)
    return member if packed is None else only_data_file(member.name, packed)


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """Return the file and the sheet that "book.xlsx#Sheet" names."""
    match = re.fullmatch(r"(.+?\.(?:xls[xm]?|ods))#([^/\\]+)", str(source), re.IGNORECASE)
    return (Path(match[1]), match[2]) if match and not os.path.lexists(source) else (Path(source), None)


def format_suffix(path: Path) -> str:
    """Return the extension that tells the format: ".csv" for both a.csv and A.CSV.GZ."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
