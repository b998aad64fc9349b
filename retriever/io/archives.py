"""The files in a folder or a zip archive, gzipped or not, as streams that cannot expand without bound."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from retriever.errors import RetrieverError

ZIP = b"PK\x03\x04"
GZIP = b"\x1f\x8b"
# Terminologies and workbooks shrink to between a third and a fiftieth, and deflate can reach a thousandth.
MOST_EXPANSION = 200
ALWAYS_ALLOWED = 100_000_000
BLOCK = 2**16
_DEPTH = 3
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, UnicodeDecodeError)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Member:
    """A file on disk, in a zip archive or in memory, which can be opened any number of times."""

    name: str  # For messages.
    path: PurePosixPath  # Within its folder or archive, without ".gz".
    opener: Opener
    packed: float = 1.0  # The factor by which its zip archive has expanded it already.
    warned: set[str] = field(default_factory=set, compare=False)  # The warnings that its readers have logged.

    @classmethod
    def of_file(cls, path: Path, within: Path | None = None) -> "Member":
        inside = path.relative_to(within).as_posix() if within else path.name
        return cls(str(path), _without_gz(inside), lambda: path.open("rb"))

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Member":
        return cls(name, _without_gz(Path(name).name), partial(io.BytesIO, data))

    @property
    def key(self) -> str:
        """The file's name, without its folder, in lower case."""
        return self.path.name.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file's bytes, gunzipped if need be. A failure to read them is raised as a `RetrieverError`."""
        try:
            with ExitStack() as stack:
                stream: Any = stack.enter_context(self.opener())
                gzipped = stream.read(2) == GZIP
                stream.seek(0)
                yield stack.enter_context(io.BufferedReader(_Gunzipped(self, stream), BLOCK)) if gzipped else stream
        except _DAMAGE as error:
            raise RetrieverError(f"{self.name} is compressed, and cut short or damaged. Copy it again.") from error
        except OSError as error:
            raise read_error(self.name, error) from error

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(partial(stream.read, BLOCK), b"")


class _Gunzipped(io.RawIOBase):
    """A gzip stream that raises once it has expanded too far."""

    def __init__(self, member: Member, packed: IO[bytes]) -> None:
        self._member, self._packed, self._stream = member, packed, gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto1(buffer)
        check_expansion(self._member.name, self._stream.tell(), self._packed.tell() / self._member.packed)
        return count


def members_of_folder(folder: Path) -> list[Member]:
    """List the files in `folder` and up to three levels below it, apart from hidden and system files."""
    found = []
    for home, folders, files in os.walk(folder, followlinks=True):
        shallow = len(Path(home).relative_to(folder).parts) < _DEPTH
        folders[:] = sorted(name for name in folders if shallow and not _is_hidden(name))
        found += [Member.of_file(Path(home, name), folder) for name in sorted(files) if not _is_hidden(name)]
    return found


def members_of_zip(archive: Member) -> list[Member] | None:
    """List the files in a zip archive. Return None for any other file, workbooks and office documents included."""
    if archive.read(len(ZIP)) != ZIP:
        return None
    with archive.opener() as stream:
        if stream.read(len(GZIP)) == GZIP:
            archive = Member.of_bytes(archive.name, archive.read())
    with archive.open() as stream, _zip_file(archive.name, stream) as opened:
        entries = [entry for entry in opened.infolist() if not entry.is_dir()]
        # zipfile holds each file to the size that the archive states.
        check_expansion(archive.name, sum(entry.file_size for entry in entries), stream.seek(0, os.SEEK_END))
    if {"[Content_Types].xml", "mimetype"} & {entry.filename for entry in entries}:
        return None
    return [
        Member(
            f"{archive.name}/{entry.filename}",
            _without_gz(entry.filename.replace("\\", "/")),
            partial(_open_entry, archive, entry),
            max(1.0, entry.file_size / max(1, entry.compress_size)),
        )
        for entry in sorted(entries, key=lambda entry: entry.filename)
        if not any(map(_is_hidden, PurePosixPath(entry.filename).parts))
    ]


def is_open_document(name: str, stream: IO[bytes]) -> bool:
    """Tell whether a zip archive is an OpenDocument file, such as .ods."""
    with _zip_file(name, stream) as opened:
        return "mimetype" in opened.namelist()


def only_data_file(archive: str, members: Sequence[Member]) -> Member:
    """Return the archive's one file that is not a README or a licence, and raise if there are more or none."""
    data = [m for m in members if not m.key.startswith(("readme", "licen", "copying", "changelog"))] or members
    if len(data) != 1:
        shown = ", ".join(str(member.path) for member in data[:8]) or "nothing"
        raise RetrieverError(f"{archive} is a zip archive that holds {shown}. Unpack it, and name one file.")
    if members_of_zip(data[0]) is not None:
        raise RetrieverError(f"{data[0].name} is a zip archive within another. Unpack it.")
    return data[0]


def read_error(name: object, error: OSError) -> RetrieverError:
    """Say in the user's terms why a file could not be read."""
    if isinstance(error, FileNotFoundError):
        return RetrieverError(f"{name} does not exist. Check the name and the folder.")
    if isinstance(error, PermissionError):
        return RetrieverError(
            f"Cannot read {name}: permission is denied, or another program has locked it. Close it there and try again."
        )
    return RetrieverError(f"Cannot read {name}: {error.strerror or error}.")


@contextmanager
def _open_entry(archive: Member, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    if entry.flag_bits & 1:
        raise RetrieverError(f"{archive.name} has a password. Unpack it, and name the folder.")
    # zipfile unpacks the other methods a whole block at a time, however large that turns out.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise RetrieverError(f"{archive.name} is not compressed with plain deflate. Unpack it, and name the folder.")
    with archive.opener() as stream, _zip_file(archive.name, stream) as opened:
        try:
            inner = opened.open(entry)
        except (NotImplementedError, ValueError, OverflowError) as error:
            raise zipfile.BadZipFile from error
        with inner:
            yield inner


def _zip_file(name: str, stream: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise RetrieverError(f"{name} is a damaged workbook or zip archive, or is cut short. Copy it again.") from error


def check_expansion(name: str, expanded: int, stored: float, mend: str = "unpack it yourself") -> None:
    """Refuse a decompression bomb: `stored` bytes that have `expanded` further than real data does."""
    if expanded > max(ALWAYS_ALLOWED, MOST_EXPANSION * stored):
        raise RetrieverError(
            f"{name} expands to over {ALWAYS_ALLOWED // 10**6} MB and over {MOST_EXPANSION} times its size, which real "
            f"data does not. If you trust it, {mend}."
        )


def _without_gz(name: str) -> PurePosixPath:
    return PurePosixPath(name[:-3] if name.lower().endswith(".gz") else name)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db")
