"""Fit a static encoder to a transformer, so that it gives nearly the transformer's vectors for an index's texts.

Each word piece starts from the transformer's vector of that piece alone. Ridge regression then moves the pieces that
the texts have, until their sums point where the transformer's vectors of those texts do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from tokenizers import Tokenizer

from retriever.encoders.encoder import Encoder, Vectors
from retriever.encoders.static import StaticEncoder, pieces_of, unit
from retriever.runtime.progress import progress

# These were chosen on the training files of CADEC and SMM4H. With all 384 dimensions, accuracy is half a point higher.
_DIMENSIONS = 128
_STIFFNESS = 0.3
_STEPS = 12
_PIECES_FOR_AXES = 2000  # They give the directions that a small index has too few texts to show.
_AT_ONCE = 4096


@dataclass(frozen=True)
class Pieces:
    """A transformer's tokenizer, and its vector of each word piece alone."""

    tokenizer: Tokenizer
    vectors: Vectors

    def distilled(self, texts: Sequence[str], vectors: Vectors) -> StaticEncoder:
        """A static encoder of fewer dimensions that imitates these `vectors` of these `texts`."""
        sample = np.vstack([vectors, self.vectors[:: 1 + len(self.vectors) // _PIECES_FOR_AXES]])
        centre = sample.mean(axis=0)
        sample -= centre
        axes = np.linalg.eigh(sample.T @ sample)[1][:, -_DIMENSIONS:]
        table, wanted = self.vectors @ axes - centre @ axes, unit(sample[: len(vectors)] @ axes)
        ids, bounds = pieces_of(self.tokenizer, texts)
        used, columns = np.unique(ids, return_inverse=True)
        sums = csr_array((np.ones(len(ids), np.float32), columns, bounds), shape=(len(texts), len(used)))
        # Only a sum's direction counts, so each is scaled to the length of its target.
        sums.data /= np.repeat(np.linalg.norm(sums @ table[used], axis=1) + 1e-6, np.diff(bounds))
        table[used] += _ridge(sums, wanted - sums @ table[used])
        return StaticEncoder(self.tokenizer, table.astype(np.float16))


def piece_vectors(tokenizer: Tokenizer, encoder: Encoder) -> Vectors:
    """Encode each word piece as a text of its own. The "##" that marks the inside of a word is dropped."""
    ids = [[number] for number in range(max(tokenizer.get_vocab().values()) + 1)]
    texts = [text.removeprefix("##").strip() or "." for text in tokenizer.decode_batch(ids)]
    blocks = []
    with progress("Encoding word pieces for --fast", len(texts), "pieces") as advance:
        for start in range(0, len(texts), _AT_ONCE):
            blocks.append(encoder.encode(texts[start : start + _AT_ONCE]))
            advance(len(blocks[-1]))
    return np.vstack(blocks)


def _ridge(given: csr_array, wanted: Vectors) -> Vectors:
    """A small `x` for which `given @ x` is near `wanted`, by preconditioned conjugate gradients.

    scipy's solvers take one column at a time, which is many times slower.
    """
    back = given.T.tocsr()
    scale = 1 / (back.power(2).sum(axis=1)[:, None] + np.float32(_STIFFNESS))
    rest = back @ wanted
    found, direction = np.zeros_like(rest), scale * rest
    size = (rest * direction).sum(axis=0)
    for _ in range(_STEPS):
        pushed = back @ (given @ direction) + _STIFFNESS * direction
        step = size / ((direction * pushed).sum(axis=0) + 1e-30)
        found += step * direction
        rest -= step * pushed
        size, before = (rest * rest * scale).sum(axis=0), size
        direction = scale * rest + size / (before + 1e-30) * direction
    return np.asarray(found, dtype=np.float32)
