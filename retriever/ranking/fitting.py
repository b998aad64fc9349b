"""Fit the ranker's weights to labelled texts that the index answered without having seen them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from retriever.index.entries import Source
from retriever.index.index import Index
from retriever.ranking.features import Features
from retriever.ranking.labelled import LabelledQuery
from retriever.ranking.model import Floats, Model

_FOLDS = 5
# Texts of concepts with no other example are few, and left alone the ranker would give them up.
_UNSEEN_WEIGHT = 3.0
_EXAMPLES_STIFFNESS = 10.0


@dataclass(frozen=True)
class FeatureSet:
    """Labelled texts with the features of their candidates: what a ranker is fitted and calibrated on."""

    queries: Sequence[LabelledQuery]
    features: Features

    @classmethod
    def join(cls, pieces: Sequence["FeatureSet"]) -> "FeatureSet":
        queries = [query for piece in pieces for query in piece.queries]
        return cls(queries, Features.join([piece.features for piece in pieces]))

    def answerable(self) -> "FeatureSet":
        """The texts that have a candidate. Hiding may leave a tiny index with none at all."""
        return self.take(self.features.concepts[:, 0] >= 0)

    def take(self, chosen: NDArray[np.bool_]) -> "FeatureSet":
        return FeatureSet([self.queries[at] for at in np.flatnonzero(chosen).tolist()], self.features.take(chosen))

    @cached_property
    def right(self) -> NDArray[np.bool_]:
        """Whether each candidate of each text is a right one."""
        pairs = zip(self.queries, self.features.concepts.tolist(), strict=True)
        flat = [concept in query.gold for query, concepts in pairs for concept in concepts]
        return np.array(flat, dtype=bool).reshape(self.features.concepts.shape)


def fit_to_ontology(prior: Model, terms: FeatureSet, names: Sequence[str], stiffness: float) -> Model:
    """Fit the weights of the named features to an index's own held-out terms and phrases."""
    counts = np.array([query.weight for query in terms.queries])
    return prior.fitted(terms.features, terms.right, counts, names, stiffness)


def fit_to_examples(prior: Model, examples: FeatureSet, index: Index) -> Model:
    """Fit the weights of all features to coded examples."""
    counts = np.array([_UNSEEN_WEIGHT if _is_unseen(index, query) else 1.0 for query in examples.queries])
    return prior.fitted(examples.features, examples.right, counts, list(examples.features.values), _EXAMPLES_STIFFNESS)


def cross_validated(prior: Model, examples: FeatureSet, index: Index) -> Floats:
    """The probabilities of each example's candidates, under weights that were fitted without its document."""
    folds = np.array([zlib.crc32(query.group.encode()) % _FOLDS for query in examples.queries])
    probabilities = prior.probabilities(examples.features)
    for number in np.unique(folds) if len(np.unique(folds)) > 1 else ():
        held = folds == number
        model = fit_to_examples(prior, examples.take(~held), index)
        probabilities[held] = model.probabilities(examples.features.take(held))
    return probabilities


def _is_unseen(index: Index, query: LabelledQuery) -> bool:
    """Whether all examples of the text's concepts are hidden from it."""
    concepts, sources = index.traits.concepts, index.traits.sources
    own = (
        votes for row, votes in query.hidden.items() if concepts[row] in query.gold and sources[row] == Source.EXAMPLE
    )
    return bool(index.example_counts[list(query.gold)].sum() <= sum(own))
