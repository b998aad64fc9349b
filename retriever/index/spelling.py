"""Texts as arrays of their spelling: character trigrams, words, and the marks that set near twins apart.

Trigrams and words are hashed, so there is no vocabulary to load. An index stores these arrays, so a change to any of
them needs a new version of its segments.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.index.scratch import Scratch
from retriever.language.notation import tokens_of
from retriever.language.polarity import poles_of
from retriever.language.quantities import quantities_in
from retriever.language.words import MOST_CHARACTERS, words_of

_BITS = 18
BUCKETS = 1 << _BITS
BLOCK = 32_768  # Texts that are worked on at once.
DENSE = ("words", "rarity", "poles", "numbers")
_MOST_WORDS = 8
_SEVERAL = 3
_BUCKETS_SAMPLED = 1024  # Enough to hold one that no word falls into.
_DOUBLED = re.compile(r"([a-z])(?=\1)(?<!\bi)(?<!\bii)")  # "ii" and "iii" are numbers.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)

Weights = NDArray[np.float32]


def fit_weights(texts: Sequence[str]) -> Weights:
    """Inverse document frequencies: a row for the trigrams and a row for the words."""
    counts = np.zeros((2, BUCKETS), dtype=np.int64)
    for start in range(0, len(texts), BLOCK):
        words = [words_of(text) for text in texts[start : start + BLOCK]]
        buckets = np.array([bucket for text in words for bucket in {_word(word)[0] for word in text}], dtype=np.int64)
        counts += [np.bincount(used, minlength=BUCKETS) for used in (_trigrams(words).indices, buckets)]
    weights: Weights = (np.log((1 + len(texts)) / (1 + counts)) + 1).astype(np.float32)
    return weights


def is_common(word: str, weights: Weights) -> bool:
    """Whether several of the texts that `weights` were fitted on have this word."""
    unseen = weights[1, :_BUCKETS_SAMPLED].max()
    return bool(weights[1, _word(word)[0]] <= unseen - np.log(_SEVERAL + 0.5))


@dataclass(frozen=True)
class Spelling:
    """The spelling of some texts, as arrays with a row for each."""

    grams: csr_array  # TF-IDF, of unit length.
    words: NDArray[np.uint64]  # The rarest words, each as a set of hashed letter pairs, so that a typo still matches.
    rarity: NDArray[np.float16]  # Each word's weight; 0 fills the places for which there is no word.
    poles: NDArray[np.uint64]
    numbers: NDArray[np.uint64]  # Not 0 if the text has a number.

    @classmethod
    def of(cls, texts: Sequence[str], weights: Weights) -> "Spelling":
        split = [words_of(text) for text in texts]
        grams = _trigrams(split)
        grams.data = weights[0][grams.indices]
        owner = np.repeat(np.arange(len(texts)), np.diff(grams.indptr))
        grams.data /= np.sqrt(np.bincount(owner, grams.data**2))[owner].astype(np.float32)

        flat = np.array([_word(word) for text in split for word in text], dtype=np.uint64).reshape(-1, 3)
        owner = np.repeat(np.arange(len(texts)), [len(text) for text in split])
        weight = weights[1][flat[:, 0]]
        order = np.lexsort((flat[:, 1], -weight, owner))
        place = np.arange(len(owner)) - np.searchsorted(owner, owner)
        kept = place < _MOST_WORDS
        words, rarity = np.zeros((len(texts), _MOST_WORDS), np.uint64), np.zeros((len(texts), _MOST_WORDS), np.float16)
        words[owner[kept], place[kept]] = flat[order[kept], 1]
        rarity[owner[kept], place[kept]] = weight[order[kept]]
        poles = np.zeros(len(texts), np.uint64)
        np.bitwise_or.at(poles, owner, flat[:, 2])
        numbers = np.array([bool(quantities_in(tokens_of(text[:MOST_CHARACTERS]))) for text in texts], dtype=np.uint64)
        return cls(grams, words, rarity, poles, numbers)

    @classmethod
    def of_many(cls, texts: Sequence[str], weights: Weights, scratch: Scratch) -> "Spelling":
        """The same as `of`, a block of texts at a time, with the arrays in `scratch`."""
        like, most = cls.of(texts[:1], weights), sum(map(len, texts))  # A text has fewer trigrams than characters.
        dense = {
            name: scratch.array(name, (len(texts), *getattr(like, name).shape[1:]), getattr(like, name).dtype)
            for name in DENSE
        }
        bounds = np.zeros(len(texts) + 1, dtype=np.int32 if most < 2**31 else np.int64)
        data, buckets = scratch.array("data", (most,), np.float32), scratch.array("buckets", (most,), bounds.dtype)
        for start in range(0, len(texts), BLOCK):
            block = cls.of(texts[start : start + BLOCK], weights)
            for name, array in dense.items():
                array[start : start + BLOCK] = getattr(block, name)
            bounds[start + 1 : start + BLOCK + 1] = bounds[start] + block.grams.indptr[1:]
            filled = slice(bounds[start], bounds[start] + block.grams.nnz)
            data[filled], buckets[filled] = block.grams.data, block.grams.indices
        grams: csr_array = csr_array((data[: bounds[-1]], buckets[: bounds[-1]], bounds), shape=(len(texts), BUCKETS))
        return cls(grams, **dense)


def _trigrams(texts: Sequence[Sequence[str]]) -> csr_array:
    """Which trigrams each text has. None spans two words, so their order does not count, nor do doubled letters."""
    padded = [_DOUBLED.sub("", f" {' '.join(words)} ") for words in texts]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owner = np.repeat(np.arange(len(padded), dtype=np.int32), [len(text) for text in padded])
    buckets = (letters[:-2] << 42 | letters[1:-1] << 21 | letters[2:]) * _SPREAD >> (64 - _BITS)
    inside = letters[1:-1] != ord(" ")
    places = owner[1:-1][inside], buckets[inside].astype(np.int32)
    return csr_array((np.ones(len(places[0]), np.float32), places), shape=(len(padded), BUCKETS))


@lru_cache(maxsize=2**16)
def _word(word: str) -> tuple[int, int, int]:
    """A word's hash bucket, its letter pairs and its poles."""
    pairs = (f" {word} "[at : at + 2] for at in range(len(word) + 1))
    return _hash(word) >> (64 - _BITS), _bits(pairs), poles_of(word)


def _bits(items: Iterable[str]) -> int:
    return sum({1 << (_hash(item) >> 58) for item in items})


def _hash(text: str) -> int:
    return zlib.crc32(text.encode()) * int(_SPREAD) % 2**64
