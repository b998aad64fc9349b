"""Weigh a coding against its best rival twice: by all the evidence of other documents, and by the terms alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from retriever.engine.bundle import IndexBundle
from retriever.engine.fitting import collect_features
from retriever.index.entries import Entry, Source
from retriever.index.index import Index
from retriever.index.known import KnownFirst
from retriever.language.folding import fold
from retriever.ranking.fitting import FeatureSet, cross_validated, fit_to_examples
from retriever.ranking.labelled import ENOUGH_QUERIES, LabelledQuery
from retriever.ranking.model import Floats
from retriever.ranking.ranker import default_ranker, order_candidates

# A coding that is no candidate gets at most this share of the probability that all candidates are wrong, and e times
# less for each step by which its cosine falls behind the rival's.
_SHARE = 0.1
_STEP = 0.1
_LEAST = 1e-9  # No probability is taken for less.


@dataclass(frozen=True, slots=True)
class Opinion:
    """How a coding fares against its rival, the concept that would be the answer."""

    entry: Entry  # The rival's best entry.
    by_exact_term: bool  # The text is a term of the rival, and none of the coded concept.
    odds: float  # The rival's probability over the coding's, as a power of ten.
    nearer_by: float  # How much greater the cosine of the rival's best entry is.


def opinions(bundle: IndexBundle, queries: Sequence[LabelledQuery]) -> Iterator[tuple[Opinion | None, Opinion | None]]:
    """For each of the index's examples, the opinion of all that it may see, and that of the terms and phrases.

    An opinion is None if its answer is the example's own concept.
    """
    index, prior = bundle.index, default_ranker(lexicon=bool(bundle.index.glossary)).model
    found = collect_features(index, queries, bundle.encoder)
    # The index's own weights may have been fitted to these very rows.
    fitted = np.arange(len(queries)) % (1 + len(queries) // ENOUGH_QUERIES) == 0
    probabilities = np.empty(found.right.shape)
    probabilities[fitted] = cross_validated(prior, found.take(fitted), index)
    if not fitted.all():
        model = fit_to_examples(prior, found.take(fitted), index)
        probabilities[~fitted] = model.probabilities(found.features.take(~fitted))

    bare = _without_examples(index)
    places = {text: at for at, text in enumerate(dict.fromkeys(query.text for query in queries))}
    terms = collect_features(bare, [LabelledQuery(text, frozenset(), "") for text in places], bundle.encoder).features
    terms = terms.take(np.array([places[query.text] for query in queries]))
    of_terms = _weighed(bundle, bare, FeatureSet(queries, terms), prior.probabilities(terms))
    return zip(_weighed(bundle, index, found, probabilities), of_terms, strict=True)


def _without_examples(index: Index) -> Index:
    assert index.changes
    return replace(
        index, changes=replace(index.changes, retired=np.flatnonzero(index.traits.sources == Source.EXAMPLE))
    )


def _weighed(bundle: IndexBundle, index: Index, found: FeatureSet, probabilities: Floats) -> Iterator[Opinion | None]:
    features, traits, encoder = found.features, index.traits, KnownFirst(index, bundle.encoder)
    by_concept = np.argsort(traits.concepts, kind="stable")
    bounds = np.searchsorted(traits.concepts[by_concept], np.arange(len(index.parents) + 1))

    def cosine(query: LabelledQuery, concepts: Sequence[int]) -> float:
        """That of the nearest entry of these concepts that the query may see."""
        rows = np.concatenate([by_concept[bounds[concept] : bounds[concept + 1]] for concept in concepts])
        seen = rows[traits.votes[rows] > [query.hidden.get(row, 0) for row in rows.tolist()]]
        return float(index.cosines(encoder.encode([fold(query.text)])[0], seen).max())

    for at, (query, order) in enumerate(zip(found.queries, order_candidates(features, probabilities), strict=True)):
        right, chances, is_term = found.right[at], probabilities[at], features.values["exact_term"][at] > 0
        if right[rival := order[0]]:
            yield None
            continue
        nearer_by = cosine(query, [features.concepts[at, rival]]) - cosine(query, list(query.gold))
        own = chances[right].sum() + _SHARE * max(1 - chances.sum(), _LEAST) * np.exp(-max(nearer_by, 0) / _STEP)
        row, odds = int(features.rows[at, rival]), float(np.log10(max(chances[rival], _LEAST) / own))
        yield Opinion(index.entries([row])[row], bool(is_term[rival] and not is_term[right].any()), odds, nearer_by)
