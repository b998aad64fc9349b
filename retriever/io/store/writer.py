"""Write an index so that a kill or a full disk at any moment leaves the old one or the new one."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.files import locked, write_error
from retriever.io.store.manifest import GENERATION, MANIFEST, Manifest, is_index, read_manifest
from retriever.io.store.part import Part, checksum

logger = logging.getLogger(__name__)

_LOCK = ".retriever.lock"
_SCRATCH = "retriever-unfinished-build"
# Other tools load an index's model, so it gets a path that does not change from one build to the next.
_MODELS = ("encoder", "generator")


def check_target(root: Path, *, overwrite: bool) -> None:
    """Refuse a place that holds anything but an index, and an index unless `overwrite`."""
    try:
        existing = next(path for path in (root.absolute(), *root.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise RetrieverError(f"Cannot write an index to {root}: {existing} is a file, and an index is a folder.")
        if not os.access(existing, os.W_OK):
            raise RetrieverError(f"Cannot write an index to {root}: {existing} is read-only.")
        if not root.exists() or all(_is_working_file(path) for path in root.iterdir()):
            return
        if not is_index(root):
            raise RetrieverError(f"{root} holds files that are not an index. Choose a new or empty folder.")
    except OSError as error:
        raise write_error(root, error) from error
    if not overwrite:
        raise RetrieverError(f"{root} already holds an index. Pass --overwrite to replace it.")


def _is_working_file(path: Path) -> bool:
    """Say whether a writer made `path`, in which case it is of no use unless a manifest names it."""
    return (
        path.name in (_LOCK, _SCRATCH) or path.name.startswith(f".{MANIFEST}.") or bool(GENERATION.fullmatch(path.name))
    )


class Writer:
    """Gathers the parts of a new generation beside the one in use."""

    def __init__(self, root: Path, old_parts: Mapping[str, Part]) -> None:
        self._root = root
        self._old_parts = old_parts
        self._generation = f"retriever-gen-{secrets.token_hex(6)}"
        self.parts: dict[str, Part] = {}

    @contextmanager
    def part(self, name: str, version: int, settings: Mapping[str, Any]) -> Iterator[Path]:
        """Yield an empty folder. What the block writes there becomes the part."""
        path = f"{self._generation}/{name}"
        folder = self._root / path
        folder.mkdir(parents=True)
        yield folder
        _flush(folder)
        files = {
            file.relative_to(folder).as_posix(): {"bytes": file.stat().st_size, "xxh3": checksum(file)}
            for file in sorted(folder.rglob("*"))
            if file.is_file()
        }
        self.parts[name] = Part(self._root, name, version, path, files, settings)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield the name of a folder to work in. It outlives an error or a kill, for the next build to go on from."""
        yield self._root / _SCRATCH
        shutil.rmtree(self._root / _SCRATCH, ignore_errors=True)

    def keep(self, source: Part) -> bool:
        """Leave a part where it is, if this index has the same files already. Say whether it has."""
        if (old := self._old_parts.get(source.name)) and old.files == source.files:
            with suppress(RetrieverError):
                old.check(thorough=True)
                self.parts[source.name] = replace(source, root=self._root, path=old.path)
                return True
        return False

    def copy(self, source: Part) -> None:
        """Add a part of this or another index, copying its files only if they are not here already."""
        if self.keep(source):
            return
        source.check(thorough=True)
        with self.part(source.name, source.version, source.settings) as folder:
            for name in source.files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source.folder / name, folder / name)


@contextmanager
def writing(root: Path, about: Mapping[str, Any], *, overwrite: bool) -> Iterator[Writer]:
    """Lock the folder, yield a writer, and swap the manifest if the block ends without an error."""
    check_target(root, overwrite=overwrite)
    try:
        with locked(root / _LOCK, f"writing {root}"):
            check_target(root, overwrite=overwrite)
            writer = Writer(root, before := _delete_unused(root))
            try:
                yield writer
                _flush(root, recursive=False)
                manifest = Manifest(root, about, writer.parts)
                manifest.write()
                for name in _MODELS:
                    if name in manifest.parts:
                        _move_to_fixed_path(manifest, manifest.parts[name])
                    elif name in before:
                        shutil.rmtree(root / name, ignore_errors=True)
            finally:
                _delete_unused(root)
    except OSError as error:
        raise write_error(root, error) from error


def _move_to_fixed_path(manifest: Manifest, part: Part) -> None:
    """Move a model to the path that other tools know it by, such as `encoder/`.

    A folder cannot be swapped in one step, so it is replaced while the manifest points elsewhere.
    """
    if part.path == part.name:
        return
    home = manifest.root / part.name
    try:
        if home.exists():
            shutil.rmtree(home)
        shutil.copytree(part.folder, home, copy_function=_link_or_copy)
        _flush(home)
        replace(manifest, parts={**manifest.parts, part.name: replace(part, path=part.name)}).write()
    except (OSError, RetrieverError) as error:
        logger.warning("The index is whole, but its model stays in %s and not in %s: %s", part.folder, home, error)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _delete_unused(root: Path) -> Mapping[str, Part]:
    """Delete what the manifest does not name, and return the parts that it does."""
    parts: Mapping[str, Part] = {}
    if (root / MANIFEST).exists():
        try:
            parts = read_manifest(root).parts
        except RetrieverError:
            return {}  # Damaged or of a newer format: nothing goes until its successor is whole.
    in_use = {part.folder for part in parts.values()}
    for path in root.iterdir():
        # Windows keeps files that a reader has open. The next writer deletes them.
        with suppress(OSError):
            if GENERATION.fullmatch(path.name):
                for folder in set(path.iterdir()) - in_use:
                    shutil.rmtree(folder, ignore_errors=True)
                path.rmdir()
            elif _is_working_file(path) and path.name not in (_LOCK, _SCRATCH):
                path.unlink()
    return parts


def _flush(folder: Path, *, recursive: bool = True) -> None:
    """Get files onto the disk before a manifest names them, so that a power cut is no worse than a kill."""
    for path in [*folder.rglob("*"), folder, folder.parent] if recursive else [folder]:
        if path.is_file():
            with path.open("r+b") as stream:
                os.fsync(stream.fileno())
        else:
            # Windows and some network drives cannot flush a folder.
            with suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
