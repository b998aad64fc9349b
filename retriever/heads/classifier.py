"""A linear layer over all of an ontology's concepts, on top of the index's encoder."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Vectors
from retriever.encoders.stored import CLASSIFIER
from retriever.heads.scorer import Guesses
from retriever.index.arrays import open_array, save_arrays
from retriever.io.store import Part, Writer

_VERSION = 1
_CONCEPTS = "concepts.json"
_LOGITS_AT_ONCE = 2**23

Class = tuple[str, str]  # A concept's id and folded name.


@dataclass(frozen=True)
class Classifier:
    """Scores every concept from a text's unit vector. It has a row for each concept, in the order of the ids."""

    weights: Vectors
    bias: Vectors
    permitted: NDArray[np.bool_] | None = None

    @classmethod
    def open(cls, part: Part) -> "Classifier":
        folder = part.open(_VERSION)
        return cls(open_array(folder, "weights"), open_array(folder, "bias"))

    def save(self, writer: Writer, classes: Sequence[Class]) -> None:
        """Write the layer with its classes, so that training can continue on another release of the ontology."""
        with writer.part(CLASSIFIER, _VERSION, {}) as folder:
            save_arrays(folder, {"weights": self.weights, "bias": self.bias})
            (folder / _CONCEPTS).write_text(json.dumps(classes), encoding="utf-8")

    def cuts(self, text: str) -> bool:
        """Never: only the encoder can truncate a text."""
        return False

    def among(self, concepts: NDArray[np.bool_]) -> "Classifier":
        """Return a copy that answers only with the concepts in this mask."""
        return replace(self, permitted=concepts)

    def guess(self, texts: Sequence[str], vectors: Vectors, top_k: int) -> list[Guesses]:
        """Return each text's most probable concepts, with their softmax probabilities."""
        found, step = [], max(1, _LOGITS_AT_ONCE // len(self.bias))
        places = np.arange(len(self.bias)) if self.permitted is None else np.flatnonzero(self.permitted)
        top_k = min(top_k, len(places))
        for start in range(0, len(vectors), step):
            block = vectors[start : start + step]
            for vector, logits in zip(block, block @ self.weights.T + self.bias, strict=True):
                near = places[logits[places] >= np.partition(logits[places], -top_k)[-top_k] - 1e-3]
                # Summed row by row: a matrix product may give two equal rows different logits, and so break their tie.
                own = (self.weights[near] * vector).sum(axis=1, dtype=np.float64) + self.bias[near]
                order = np.argsort(-own, kind="stable")[:top_k]
                chances = np.exp(own[order] - logits.max()) / np.exp(logits - logits.max()).sum()
                found.append(Guesses(near[order].tolist(), chances.tolist()))
        return found


def classes_of(part: Part) -> list[Class]:
    """Read the id and name of the concept behind each row of a stored classifier."""
    return [(concept_id, name) for concept_id, name in json.loads((part.open(_VERSION) / _CONCEPTS).read_bytes())]
