"""A batch of samples as rows, labels and the pairs that a loss may use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.samplers import Sample


@dataclass(frozen=True)
class Batch:
    """The input of the contrastive objective. Each row is one distinct text of one concept."""

    texts: list[str]
    labels: NDArray[np.int64]  # Each row's concept, by a number that is the same in every batch.
    contrasts: NDArray[np.bool_]  # [a, n]: row n may be a negative for row a.
    pairs: NDArray[np.int64]  # The (anchor, positive) rows that were sampled.
    targets: NDArray[np.bool_]  # The rows that occur as a positive or a negative, and not only as an anchor.
    triples: NDArray[np.int64]  # The (head, tail, corrupted tail) rows.

    @classmethod
    def of(cls, samples: Sequence[Sample], corpora: Sequence[Corpus]) -> "Batch":
        """Number the samples' texts, and work out which rows may serve as negatives for which."""
        # A row is an item with its noisy variant, if any. Its allowed negatives depend on the item alone.
        row: dict[tuple[Item, str], int] = {}
        placed = [
            [
                row.setdefault(key, len(row))
                for key in ((s.anchor, s.variant), *((i, "") for i in (s.other, *s.negatives)))
            ]
            for s in samples
        ]
        label = {concept: at for at, concept in enumerate(dict.fromkeys(item.concept for item, _ in row))}
        labels = np.array([label[item.concept] for item, _ in row])
        # A text may belong to several concepts, in one ontology or across them. It is a negative for none of them.
        excluded = np.zeros((len(row), len(label)), dtype=bool)
        for at, (item, _) in enumerate(row):
            excluded[
                at, [label[concept] for corpus in corpora for concept in corpus.related(item) if concept in label]
            ] = True
        related = excluded[:, labels]
        targets = np.zeros(len(row), dtype=bool)
        for sample, rows in zip(samples, placed, strict=True):
            targets[rows[1:] if sample.attracts else rows] = True
        pairs = [rows[:2] for s, rows in zip(samples, placed, strict=True) if s.attracts]
        triples = [rows for s, rows in zip(samples, placed, strict=True) if s.kind == "relation" and s.negatives]
        return cls(
            [variant or item.text for item, variant in row],
            np.array([_number(item.concept, corpora) for item, _ in row]),
            ~(related | related.T),
            np.array(pairs, dtype=np.int64).reshape(-1, 2),
            targets,
            np.array(triples, dtype=np.int64).reshape(-1, 3),
        )

    @property
    def has_valid_pairs(self) -> bool:
        """Whether the batch has a relation triple, or a positive pair whose anchor has a negative."""
        return bool(len(self.triples) or self.contrasts[self.pairs[:, 0]].any())


def _number(concept: str, corpora: Sequence[Corpus]) -> int:
    """A concept's place in its ontology, counted on from the end of the ontologies before it."""
    first, *later = corpora
    return first.numbers[concept] if concept in first.numbers else len(first.numbers) + _number(concept, later)
