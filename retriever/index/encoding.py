"""Encode many texts: each distinct one once, with an estimate of the time, resuming a stopped build."""

import logging
import time
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from random import Random

import numpy as np
import xxhash

from retriever.encoders.encoder import Encoder, Vectors
from retriever.index.scratch import Scratch
from retriever.runtime.messages import counted, lasting
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

_AT_ONCE = 4096
_ANNOUNCED_FROM = 10_000
_LEAST_TIMED = 512


def encode_all(texts: Sequence[str], encoder: Encoder) -> Vectors:
    return Encoding(texts, encoder, Scratch(), None).run()


class Encoding:
    """One run of encoding, which takes over the vectors that a stopped run of the same texts left in `scratch`.

    `identity` names the encoder, so that no other encoder's vectors are taken over. Without it, none are.
    """

    def __init__(self, texts: Sequence[str], encoder: Encoder, scratch: Scratch, identity: str | None) -> None:
        self._texts, self._encoder = texts, encoder
        self._journal = _Journal(None if identity is None else scratch.file("vectors.done"), identity or "", texts)
        self._vectors = scratch.array("vectors", (len(texts), encoder.encode(texts[:1]).shape[1]), np.float32)
        self._done = min(len(texts), self._journal.verified(self._vectors) * _AT_ONCE)

    def announce(self, seconds_after: float) -> None:
        """Say how long the build will take, from the time for a sample of the texts."""
        if len(self._texts) < _ANNOUNCED_FROM:
            return
        left, seconds = range(self._done, len(self._texts)), seconds_after
        # A small sample is slower than a chunk, since the encoder runs each token length on its own.
        timed = min(len(left), _AT_ONCE, max(_LEAST_TIMED, len(left) // 100))
        if sample := [self._texts[row] for row in Random(0).sample(left, timed)]:
            started = time.perf_counter()
            self._encoder.encode(sample)
            seconds += (time.perf_counter() - started) * len(left) / len(sample)
        resumed = f", of which a stopped build has encoded {self._done:,}" if self._done else ""
        logger.info("Indexing %s%s. This will take %s.", counted(len(self._texts), "text"), resumed, lasting(seconds))

    def run(self) -> Vectors:
        # Equal texts must get the very same vector, or rounding would break their tie.
        texts, vectors, first = self._texts, self._vectors, dict[str, int]()
        sources = np.fromiter((first.setdefault(text, row) for row, text in enumerate(texts)), np.int64, len(texts))
        first.clear()
        with progress("Encoding", len(texts), "texts", self._done) as advance:
            for start in range(self._done, len(texts), _AT_ONCE):
                rows = np.arange(start, min(start + _AT_ONCE, len(texts)))
                new, repeats = rows[sources[rows] == rows], rows[sources[rows] != rows]
                if len(new):
                    vectors[new] = self._encoder.encode([texts[row] for row in new.tolist()])
                vectors[repeats] = vectors[sources[repeats]]
                self._journal.add(start, vectors)
                advance(len(rows))
        return np.asarray(vectors)


class _Journal:
    """A line for each finished chunk: a checksum of the encoder, the texts and their vectors.

    Nothing need be flushed, since a chunk that did not reach the disk fails its checksum.
    """

    def __init__(self, path: Path | None, identity: str, texts: Sequence[str]) -> None:
        self._path, self._identity, self._texts = path, identity, texts

    def verified(self, vectors: Vectors) -> int:
        """How many chunks from the first on are done. The lines of any others are dropped."""
        if self._path is None or not self._path.exists():
            return 0
        lines = zip(range(0, len(vectors), _AT_ONCE), self._path.read_bytes().splitlines(keepends=True), strict=False)
        kept = [line for _, line in takewhile(lambda chunk: chunk[1] == self._line(chunk[0], vectors), lines)]
        with self._path.open("r+b") as stream:
            stream.truncate(sum(map(len, kept)))
        return len(kept)

    def add(self, start: int, vectors: Vectors) -> None:
        if self._path:
            with self._path.open("ab") as stream:
                stream.write(self._line(start, vectors))

    def _line(self, start: int, vectors: Vectors) -> bytes:
        digest = xxhash.xxh3_64("\n".join([self._identity, *self._texts[start : start + _AT_ONCE]]).encode())
        digest.update(vectors[start : start + _AT_ONCE].tobytes())
        return f"{digest.hexdigest()}\n".encode()
