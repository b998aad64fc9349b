"""The index folder: a manifest that names immutable, checksummed parts. docs/indexes.md has the format."""

from retriever.io.store.manifest import MANIFEST, Manifest, is_index, read_consistently, read_manifest, write_archive
from retriever.io.store.part import Part, checksum
from retriever.io.store.writer import Writer, check_target, writing

__all__ = [
    "MANIFEST",
    "Manifest",
    "Part",
    "Writer",
    "check_target",
    "checksum",
    "is_index",
    "read_consistently",
    "read_manifest",
    "write_archive",
    "writing",
]
