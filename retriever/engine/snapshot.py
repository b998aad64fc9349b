"""An index as a value that can be pickled: the name of its folder or, if no folder holds it, its files."""

import io
import os
import zipfile
from dataclasses import dataclass, field
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from retriever.engine.bundle import IndexBundle
from retriever.engine.engine import Engine
from retriever.errors import RetrieverError
from retriever.io.store import read_consistently, read_manifest, write_archive


@dataclass(frozen=True)
class SavedIndex:
    """An index folder, as it was when `state` was taken. Without a state, as it is when it is opened."""

    folder: Path
    device: str
    state: str = ""

    @classmethod
    def of(cls, folder: Path, device: str) -> "SavedIndex":
        return cls(folder.absolute(), device, read_manifest(folder).state)

    @classmethod
    def load(cls, folder: Path, device: str) -> tuple["SavedIndex", IndexBundle]:
        """Open a folder, and note its state."""
        return read_consistently(
            folder, lambda manifest: (cls(manifest.root, device, manifest.state), IndexBundle.open(manifest, device))
        )

    def is_current(self) -> bool:
        try:
            return read_manifest(self.folder).state == self.state
        except RetrieverError:
            return False

    def open(self) -> IndexBundle:
        saved, bundle = self.load(self.folder, self.device)
        if self.state not in ("", saved.state):
            raise RetrieverError(
                f"The index {self.folder} has changed since this normalizer was pickled. Open it with Normalizer.load."
            )
        return bundle


@dataclass(frozen=True)
class PackedIndex:
    """The files of an index, as a zip archive."""

    digest: str
    device: str
    archive: bytes = field(compare=False, repr=False)
    home: Path = field(compare=False)  # Where to unpack it, while the process that packed it lives.

    @classmethod
    def of(cls, bundle: IndexBundle, device: str) -> "PackedIndex":
        with TemporaryDirectory(prefix="retriever-") as scratch:
            Engine(bundle).save(Path(scratch), overwrite=False)
            write_archive(read_manifest(Path(scratch)), stream := io.BytesIO())
        archive = stream.getvalue()
        return cls(sha256(archive).hexdigest(), device, archive, Path(_scratch().name))

    def open(self) -> IndexBundle:
        # A pool kills its workers, which then delete nothing. So the process that sent them the index does it.
        folder = Path(mkdtemp(dir=self.home if self.home.is_dir() else _scratch().name))
        with zipfile.ZipFile(io.BytesIO(self.archive)) as archive:
            archive.extractall(folder)
        return Engine.load(folder, self.device).bundle


Snapshot = SavedIndex | PackedIndex


def open_snapshot(snapshot: Snapshot) -> IndexBundle:
    """Open an index once in each process, although a pool sends it again with every task."""
    return _opened(snapshot, os.getpid())


@lru_cache(maxsize=2)
def _opened(snapshot: Snapshot, _process: int) -> IndexBundle:
    return snapshot.open()


@cache
def _scratch() -> TemporaryDirectory[str]:
    """A folder that is deleted when this process ends."""
    return TemporaryDirectory(prefix="retriever-", ignore_cleanup_errors=True)
