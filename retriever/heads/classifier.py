"""A linear layer over all of an ontology's concepts, on top of the index's encoder."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.index.arrays import open_array, save_arrays
from retriever.ranking.scorer import Guesses
from retriever.store import Part, Writer

CLASSIFIER = "classifier"
_VERSION = 1
_CONCEPTS = "concepts.json"
_LOGITS_AT_ONCE = 2**23

Class = tuple[str, str]  # A concept's id and folded name.


@dataclass(frozen=True)
class Classifier:
    """A row for each concept, in the order of the ids. The weights apply to unit vectors."""

    weights: Vectors
    bias: Vectors

    @classmethod
    def open(cls, part: Part) -> "Classifier":
        folder = part.open(_VERSION)
        return cls(open_array(folder, "weights"), open_array(folder, "bias"))

    def save(self, writer: Writer, classes: Sequence[Class]) -> None:
        """The classes go along, so that training can go on with another release of the ontology."""
        with writer.part(CLASSIFIER, _VERSION, {}) as folder:
            save_arrays(folder, vars(self))
            (folder / _CONCEPTS).write_text(json.dumps(classes), encoding="utf-8")

    def guess(self, texts: Sequence[str], vectors: Vectors, top_k: int) -> list[Guesses]:
        found, step = [], max(1, _LOGITS_AT_ONCE // len(self.bias))
        for start in range(0, len(vectors), step):
            block = vectors[start : start + step]
            for vector, logits in zip(block, block @ self.weights.T + self.bias, strict=True):
                cut = np.partition(logits, -min(top_k, len(logits)))[-min(top_k, len(logits))]
                near = np.flatnonzero(logits >= cut - 1e-3)
                # Summed row by row: a matrix product may give two equal rows different logits, and so break their tie.
                own = (self.weights[near] * vector).sum(axis=1, dtype=np.float64) + self.bias[near]
                order = np.argsort(-own, kind="stable")[:top_k]
                chances = np.exp(own[order] - own.max()) / np.exp(logits - own.max()).sum()
                found.append(Guesses(near[order].tolist(), chances.tolist()))
        return found


def classes_of(part: Part) -> list[Class]:
    return [(concept_id, name) for concept_id, name in json.loads((part.open(_VERSION) / _CONCEPTS).read_bytes())]
