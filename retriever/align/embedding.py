"""Compare sections by their embeddings. A section is encoded in chunks that the model reads to the end."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from retriever.align.document import Scores, Section
from retriever.encoders.encoder import Encoder, Vectors
from retriever.encoders.resolve import find_encoder
from retriever.language.folding import fold

# Sentence encoders are mostly trained on texts of this length, whatever they accept.
_CHUNK_TOKENS = 128


def chunks(text: str, count_tokens: Callable[[str], int], max_tokens: int) -> list[str]:
    """Cut `text` into chunks of up to `max_tokens`, between sentences where they fit and otherwise between words.

    >>> chunks("one two. three. four five six seven eight.", lambda piece: len(piece.split()), 3)
    ['one two. three.', 'four five', 'six seven eight.']
    """
    packed: list[str] = []
    room = 0
    for sentence in re.split(r"(?<=[.?!]) ", text):
        for piece, size in _pieces_that_fit(sentence, count_tokens, max_tokens):
            if packed and size <= room:
                packed[-1] += f" {piece}"
                room -= size
            else:
                packed.append(piece)
                room = max_tokens - size
    return packed


def _pieces_that_fit(text: str, count_tokens: Callable[[str], int], max_tokens: int) -> Iterator[tuple[str, int]]:
    """Halve `text` until each piece has at most `max_tokens`. Each piece comes with its number of tokens."""
    if (size := count_tokens(text)) <= max_tokens or len(text) == 1:
        yield text, size
        return
    gap, parts = (" ", text.split(" ")) if " " in text else ("", list(text))
    for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :]):
        yield from _pieces_that_fit(gap.join(half), count_tokens, max_tokens)


@dataclass(frozen=True)
class Embedding:
    """A scorer that compares sections by the vectors of their chunks."""

    encoder: Encoder
    count_tokens: Callable[[str], int]
    max_tokens: int

    @classmethod
    def open(cls, model: str, device: str) -> "Embedding":
        """Load `model`, and find how many tokens a chunk may have."""
        stored = find_encoder(model)
        encoder, settings, file = stored.open(device), stored.weights.settings, stored.weights.folder / "tokenizer.json"
        tokenizer = Tokenizer.from_file(str(file)) if file.is_file() else None
        if tokenizer:
            tokenizer.no_truncation()
            tokenizer.no_padding()

        def count_tokens(text: str) -> int:
            # No token is shorter than a byte.
            return len(tokenizer.encode(text, add_special_tokens=False)) if tokenizer else len(text.encode()) + 1

        added = count_tokens(settings["prefix"]) + 4  # The marks of start and end, with some to spare.
        return cls(encoder, count_tokens, max(1, min(_CHUNK_TOKENS, settings["max_tokens"] - added)))

    def __call__(self, queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
        """The cosine of each chunk of a query with a candidate's nearest chunk, averaged by the chunks' lengths."""
        query_vectors, starts, lengths = self._encode(queries)
        candidate_vectors, candidate_starts, _ = self._encode(candidates)
        nearest = np.maximum.reduceat(query_vectors @ candidate_vectors.T, candidate_starts, axis=1)
        weights = np.array(lengths, dtype=np.float64)[:, None]
        return np.add.reduceat(nearest * weights, starts) / np.add.reduceat(weights, starts)

    def _encode(self, sections: Sequence[Section]) -> tuple[Vectors, list[int], list[int]]:
        """The vectors of all chunks, the place of each section's first chunk, and each chunk's length."""
        texts: list[str] = []
        starts = []
        for section in sections:
            starts.append(len(texts))
            texts += chunks(fold(section.whole), self.count_tokens, self.max_tokens)
        return self.encoder.encode(texts), starts, [max(1, len(text)) for text in texts]
