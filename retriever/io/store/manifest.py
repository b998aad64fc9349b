"""The manifest: the only file of an index that is ever replaced."""

import json
import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, TypeVar

import xxhash

from retriever.errors import RetrieverError
from retriever.io.files import replacing
from retriever.io.store.part import Part, damaged, too_new

MANIFEST = "manifest.json"
# Folders of this name are deleted once no manifest names them, so it must be no name that a user would choose.
GENERATION = re.compile(r"retriever-gen-[0-9a-f]{12}")
FORMAT_VERSION = 1
_FORMAT = "retriever-index"

T = TypeVar("T")


@dataclass(frozen=True)
class Manifest:
    """The table of contents of the index at `root`: facts `about` it, and its parts by name."""

    root: Path
    about: Mapping[str, Any]
    parts: Mapping[str, Part]

    def part(self, name: str) -> Part:
        if name not in self.parts:
            raise RetrieverError(f"{self.root} is not a whole index: it has no {name}.")
        return self.parts[name]

    @property
    def state(self) -> str:
        """A hash that changes when the index does, and not when it is copied or its model moves to `encoder/`."""
        return _checksum({"": self.about, **{name: [part.files, part.settings] for name, part in self.parts.items()}})

    def write(self) -> None:
        parts = {name: part.record() for name, part in self.parts.items()}
        body = {"format": _FORMAT, "format_version": FORMAT_VERSION, "about": self.about, "parts": parts}
        with replacing(self.root / MANIFEST) as stream:
            stream.write(json.dumps({**body, "xxh3": _checksum(body)}, indent=2).encode())


def _checksum(body: Mapping[str, Any]) -> str:
    # Of the content rather than the bytes: a copy through git or FTP may change the line endings.
    return xxhash.xxh3_64_hexdigest(json.dumps(body, sort_keys=True).encode())


def _parse(root: Path) -> dict[str, Any] | None:
    try:
        body = json.loads((root / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    return body if isinstance(body, dict) and body.get("format") == _FORMAT else None


def is_index(root: Path) -> bool:
    """Say whether `root` is an index, whole or damaged."""
    return root.is_dir() and (_parse(root) is not None or any(GENERATION.fullmatch(p.name) for p in root.iterdir()))


def read_manifest(root: Path) -> Manifest:
    """Read and verify the manifest of the index at `root`. The parts' files are checked when they are opened."""
    try:
        body = _parse(root)
        if body is None and not is_index(root):
            cause = f"it has no {MANIFEST} of ours" if root.is_dir() else "there is no such folder"
            raise RetrieverError(f"{root} is not an index: {cause}. Make one with `retriever build-index`.")
    except OSError as error:
        raise RetrieverError(f"Cannot read the index {root}: {error.strerror}.") from error
    if body is None:
        raise damaged(root, f"{MANIFEST} is missing or unreadable, as when its first build did not finish")
    if isinstance(version := body.get("format_version"), int) and version > FORMAT_VERSION:
        raise too_new(root, "format", version, FORMAT_VERSION)
    if body.pop("xxh3", None) != _checksum(body):
        raise damaged(root, f"{MANIFEST} has changed since it was written")
    parts = {
        name: Part(root, name, record["version"], record["path"], record["files"], record["settings"])
        for name, record in body["parts"].items()
    }
    for part in parts.values():
        # An index may come from someone else, and saving it again copies every file that it names.
        if any(path.anchor or ".." in path.parts for path in map(PureWindowsPath, (part.path, *part.files))):
            raise damaged(root, f"its {part.name} names a file outside the folder")
    return Manifest(root, body["about"], parts)


def read_consistently(root: Path, opener: Callable[[Manifest], T]) -> T:
    """Open an index's parts with `opener`, and again if a writer replaced them in the meantime."""
    root = root.absolute()
    while True:
        manifest = read_manifest(root)
        try:
            opened = opener(manifest)
        except Exception:
            if read_manifest(root) == manifest:
                raise
        else:
            if read_manifest(root) == manifest:
                return opened


def write_archive(manifest: Manifest, target: Path | BinaryIO) -> None:
    """Write an index's files as a zip archive, which unpacks to an index folder."""
    with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
        archive.write(manifest.root / MANIFEST, MANIFEST)
        for part in manifest.parts.values():
            for file in part.files:
                archive.write(part.folder / file, f"{part.path}/{file}")
