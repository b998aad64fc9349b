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


def chunks(text: str, tokens_in: Callable[[str], int], most: int) -> list[str]:
    """Whole sentences where they fit, else whole words. The chunks hold all of `text`.

    >>> chunks("one two. three. four five six seven eight.", lambda piece: len(piece.split()), 3)
    ['one two. three.', 'four five', 'six seven eight.']
    """
    packed: list[str] = []
    room = 0
    for sentence in re.split(r"(?<=[.?!]) ", text):
        for piece, size in _fitting(sentence, tokens_in, most):
            if packed and size <= room:
                packed[-1] += f" {piece}"
                room -= size
            else:
                packed.append(piece)
                room = most - size
    return packed


def _fitting(text: str, tokens_in: Callable[[str], int], most: int) -> Iterator[tuple[str, int]]:
    if (size := tokens_in(text)) <= most or len(text) == 1:
        yield text, size
        return
    gap, parts = (" ", text.split(" ")) if " " in text else ("", list(text))
    for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :]):
        yield from _fitting(gap.join(half), tokens_in, most)


@dataclass(frozen=True)
class Embedding:
    encoder: Encoder
    tokens_in: Callable[[str], int]
    most: int

    @classmethod
    def open(cls, model: str, device: str) -> "Embedding":
        stored = find_encoder(model)
        encoder, settings, file = stored.open(device), stored.weights.settings, stored.weights.folder / "tokenizer.json"
        tokenizer = Tokenizer.from_file(str(file)) if file.is_file() else None
        if tokenizer:
            tokenizer.no_truncation()
            tokenizer.no_padding()

        def tokens_in(text: str) -> int:
            # No token is shorter than a byte.
            return len(tokenizer.encode(text, add_special_tokens=False)) if tokenizer else len(text.encode()) + 1

        added = tokens_in(settings["prefix"]) + 4  # The marks of start and end, with some to spare.
        return cls(encoder, tokens_in, max(1, min(_CHUNK_TOKENS, settings["max_tokens"] - added)))

    def __call__(self, queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
        """The cosine of each chunk of a query with a candidate's nearest chunk, averaged by the chunks' lengths."""
        asked, starts, lengths = self._encode(queries)
        offered, candidate_starts, _ = self._encode(candidates)
        nearest = np.maximum.reduceat(asked @ offered.T, candidate_starts, axis=1)
        weights = np.array(lengths, dtype=np.float64)[:, None]
        return np.add.reduceat(nearest * weights, starts) / np.add.reduceat(weights, starts)

    def _encode(self, sections: Sequence[Section]) -> tuple[Vectors, list[int], list[int]]:
        texts: list[str] = []
        starts = []
        for section in sections:
            starts.append(len(texts))
            texts += chunks(fold(section.whole), self.tokens_in, self.most)
        return self.encoder.encode(texts), starts, [max(1, len(text)) for text in texts]
