"""A part of an index: one subfolder of files that never change once written."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from retriever.errors import RetrieverError

# On opening, a part's files are read for their checksums, the smallest first, up to this much in all. The others are
# only checked for their size, which keeps the first answer quick.
_ALWAYS_CHECKED_BYTES = 512 * 2**20


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()


def damaged(root: Path, cause: str) -> RetrieverError:
    return RetrieverError(f"The index {root} is damaged: {cause}. Copy it again, or build it again with --overwrite.")


def too_new(root: Path, what: str, found: int, known: int) -> RetrieverError:
    return RetrieverError(
        f"The index {root} has {what} version {found}, and this retriever reads up to version {known}. "
        "Upgrade retriever to open it."
    )


@dataclass(frozen=True)
class Part:
    """The manifest's record of one part: where it lies, its version and settings, and its files' checksums."""

    root: Path
    name: str
    version: int
    path: str
    files: Mapping[str, Mapping[str, Any]]  # relative path -> {"bytes": ..., "xxh3": ...}
    settings: Mapping[str, Any]

    @property
    def folder(self) -> Path:
        return self.root / self.path

    def open(self, known_version: int) -> Path:
        """Return the part's folder, after checking that it is whole and no newer than `known_version`."""
        if self.version > known_version:
            raise too_new(self.root, self.name, self.version, known_version)
        self.check(thorough=False)
        return self.folder

    def check(self, *, thorough: bool) -> None:
        """Raise if a file is missing or has changed. Unless `thorough`, the largest are checked only for size."""
        total = 0
        for name, expected in sorted(self.files.items(), key=lambda file: file[1]["bytes"]):
            total += expected["bytes"]
            shown = f"{self.path}/{name}"
            try:
                size = (self.folder / name).stat().st_size
                if size != expected["bytes"]:
                    raise damaged(self.root, f"{shown} has {size:,} bytes in place of {expected['bytes']:,}")
                if (thorough or total <= _ALWAYS_CHECKED_BYTES) and checksum(self.folder / name) != expected["xxh3"]:
                    raise damaged(self.root, f"{shown} has changed since it was written")
            except (FileNotFoundError, NotADirectoryError):
                raise damaged(self.root, f"{shown} is missing") from None
            except OSError as error:
                raise RetrieverError(f"Cannot read {self.folder / name}: {error.strerror}.") from error

    def record(self) -> dict[str, Any]:
        return {"version": self.version, "path": self.path, "settings": self.settings, "files": self.files}
