"""A batch of samples as rows, labels and the pairs that a loss may use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retriever.contrastive.corpus import Corpus
from retriever.contrastive.samplers import Sample


@dataclass(frozen=True)
class Batch:
    """Row n is one distinct text of one concept."""

    texts: list[str]
    labels: NDArray[np.int64]
    contrasts: NDArray[np.bool_]  # [a, n]: row n may be a negative for row a.
    pairs: NDArray[np.int64]  # The (anchor, positive) rows that were sampled.
    targets: NDArray[np.bool_]  # The rows that are more than the anchor of a positive pair.
    triples: NDArray[np.int64]  # The (head, tail, corrupted tail) rows.

    @classmethod
    def of(cls, samples: Sequence[Sample], corpora: Sequence[Corpus]) -> "Batch":
        items = list(dict.fromkeys(item for s in samples for item in (s.anchor, s.other, *s.negatives)))
        row = {item: at for at, item in enumerate(items)}
        label = {concept: at for at, concept in enumerate(dict.fromkeys(item.concept for item in items))}
        labels = np.array([label[item.concept] for item in items])
        # A text may belong to several concepts, in one ontology or across them. It is a negative for none of them.
        owned = np.eye(len(label), dtype=bool)[labels]
        for at, item in enumerate(items):
            owned[at, [label[c] for corpus in corpora for c in corpus.owners(item.text) if c in label]] = True
        related = owned[:, labels]
        targets = np.zeros(len(items), dtype=bool)
        for sample in samples:
            targets[[row[item] for item in (sample.other, *sample.negatives)]] = True
            targets[row[sample.anchor]] |= not sample.attracts
        pairs = [(row[s.anchor], row[s.other]) for s in samples if s.attracts]
        triples = [
            (row[s.anchor], row[s.other], row[s.negatives[0]]) for s in samples if s.kind == "relation" and s.negatives
        ]
        return cls(
            [item.text for item in items],
            labels,
            ~(related | related.T),
            np.array(pairs, dtype=np.int64).reshape(-1, 2),
            targets,
            np.array(triples, dtype=np.int64).reshape(-1, 3),
        )

    @property
    def teaches(self) -> bool:
        """Whether it has a triple, or a positive pair whose anchor has a negative."""
        return bool(len(self.triples) or self.contrasts[self.pairs[:, 0]].any())
