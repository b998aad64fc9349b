"""The answers that a run has finished, kept so that a second attempt need not work them out again.

Each chunk is filed under a hash of its texts and of all else that its answers depend on. So nothing stale can be
found, and after a row is mended or added the other chunks still count.
"""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

from retriever.io.tables import Cell

Answers = list[list[list[Cell]]]  # For each text, the rows of cells that are added to it.

_HEAD = struct.Struct("<32sI")  # A key, and the length of what follows.


class Journal:
    def __init__(self, path: Path, basis: object) -> None:
        self._path, self._basis = path, hashlib.sha256(json.dumps(basis, sort_keys=True).encode()).digest()
        self._places: dict[bytes, tuple[int, int]] = {}
        with path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            # A kill or a full disk leaves a last record that is cut short.
            end = len(self._basis) if file.read(len(self._basis)) == self._basis else 0
            while end and end + _HEAD.size <= size:
                file.seek(end)
                key, length = _HEAD.unpack(file.read(_HEAD.size))
                if not length or end + _HEAD.size + length > size:
                    break
                self._places[key] = end + _HEAD.size, length
                end += _HEAD.size + length
            self.outdated = not end and size > len(self._basis)
            file.truncate(end)
            file.write(b"" if end else self._basis)
        self.found = self.chunks = len(self._places)

    def get(self, texts: Sequence[str]) -> Answers | None:
        """What an earlier attempt answered."""
        if not self._places or (place := self._places.get(self._key(texts))) is None:
            return None
        with self._path.open("rb") as file:
            file.seek(place[0])
            record = file.read(place[1])
        try:
            answers: Answers = json.loads(zlib.decompress(record))
        except zlib.error:  # A power cut has spoiled it.
            return None
        return answers

    def put(self, texts: Sequence[str], answers: Answers) -> None:
        record = zlib.compress(json.dumps(answers).encode(), 1)
        with self._path.open("ab") as file:
            file.write(_HEAD.pack(self._key(texts), len(record)) + record)
        self.chunks += 1

    def _key(self, texts: Sequence[str]) -> bytes:
        return hashlib.sha256(self._basis + json.dumps(texts).encode()).digest()
