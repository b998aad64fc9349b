"""A static encoder: a table with a vector for each word piece. A text's vector is the sum of its pieces' vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from scipy.sparse import csr_array
from tokenizers import Tokenizer

from retriever.encoders.encoder import Vectors, mostly_known
from retriever.encoders.onnx_backend import TOKENIZER

# The names that sentence-transformers gives them in a `StaticEmbedding` model.
_FILE = "model.safetensors"
_TABLE = "embedding.weight"


@dataclass(frozen=True)
class StaticEncoder:
    """A `TextEncoder` that runs no network. It knows no word order, and reads a text of any length."""

    tokenizer: Tokenizer
    table: NDArray[np.floating[Any]]  # A row for each of the tokenizer's ids.
    prefix: str = ""

    @classmethod
    def open(cls, folder: Path, prefix: str = "") -> "StaticEncoder":
        return cls(whole_text_tokenizer(folder), load_file(folder / _FILE)[_TABLE], prefix)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(save({_TABLE: self.table}))
        (folder / TOKENIZER).write_text(self.tokenizer.to_str(), encoding="utf-8")

    def encode(self, texts: Sequence[str]) -> Vectors:
        ids, bounds = pieces_of(self.tokenizer, [self.prefix + text for text in texts])
        sums = csr_array((np.ones(len(ids), np.float32), np.arange(len(ids)), bounds), shape=(len(texts), len(ids)))
        return unit(sums @ self.table[ids].astype(np.float32))

    def can_read(self, text: str) -> bool:
        model = self.tokenizer.model
        unknown = self.tokenizer.token_to_id(getattr(model, "unk_token", None) or "<unk>")
        return mostly_known(self.tokenizer.encode(text, add_special_tokens=False).ids, unknown)

    def cuts(self, text: str) -> bool:
        return False


def whole_text_tokenizer(folder: Path) -> Tokenizer:
    """The tokenizer in a model's folder, set to neither pad nor cut a text."""
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def pieces_of(tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The ids of all texts' word pieces, and the places at which each text's begin and the last one's end."""
    ids = [each.ids for each in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
    return np.fromiter(chain.from_iterable(ids), np.int64), np.cumsum([0, *map(len, ids)])


def unit(vectors: Vectors) -> Vectors:
    """Scale each row to a length of 1. A row of zeros stays as it is."""
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
    return scaled
