"""Build an index a block of entries at a time, so that with a scratch folder no large array is in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from retriever.datasets.coding import Coded
from retriever.encoders.encoder import Encoder, Vectors
from retriever.index.catalog import Catalog
from retriever.index.dense import Dense
from retriever.index.encoding import Encoding
from retriever.index.entries import Entry, example_entries, term_entries
from retriever.index.index import ANN_FROM, Index
from retriever.index.linking import LinkedLexicon
from retriever.index.scratch import Scratch
from retriever.index.segment import Segment
from retriever.index.spelling import Spelling, fit_weights
from retriever.language.notation import spelled_out
from retriever.ontology.ontology import Ontology

_MOST_PARENTS = 4
# For the estimate of a build's time: all that follows the encoding, as benchmarks/scale.py measures it on two cores.
_SECONDS_AN_ENTRY = 60e-6
_SECONDS_AN_ANN_ENTRY = 240e-6


@dataclass(frozen=True)
class Plan:
    """How an index is built: its kind of search, and where the large arrays go meanwhile."""

    search: str = "auto"
    seed: int = 0
    scratch: Scratch = field(default_factory=Scratch)
    encoder_identity: str = ""

    def approximates(self, entries: int) -> bool:
        return self.search == "ann" or (self.search == "auto" and entries >= ANN_FROM)


def build_index(
    ontology: Ontology, examples: Sequence[Coded], lexicon: LinkedLexicon | None, encoder: Encoder, plan: Plan
) -> Index:
    """Encode and index an ontology's terms, the examples and the lexicon's phrases."""
    groups = entries_of(ontology, examples, lexicon)
    every = [entry for entries in groups.values() for entry in entries]
    texts, glossary = [entry.folded for entry in every], lexicon.glossary if lexicon else None
    encoding = Encoding(texts, encoder, plan.scratch, plan.encoder_identity)
    encoding.announce(len(texts) * (_SECONDS_AN_ENTRY + _SECONDS_AN_ANN_ENTRY * plan.approximates(len(texts))))
    ends = list(accumulate(map(len, groups.values())))
    vectors = dict(zip(groups, np.split(encoding.run(), ends[:-1]), strict=True))
    # With no phrases, so that --sources leaves no trace.
    weights = fit_weights(list(map(spelled_out, texts[: ends[1]])))
    place = {concept.id: at for at, concept in enumerate(ontology)}
    segments = {}
    for name, entries in groups.items():
        if entries:
            places, scratch = [place[entry.concept_id] for entry in entries], plan.scratch.within(name)
            spelling = Spelling.of_many([spelled_out(entry.folded) for entry in entries], weights, scratch)
            dense = _searchable(name, [entry.folded for entry in entries], vectors, encoder, plan)
            segments[name] = Segment.build(entries, places, dense, spelling, scratch).with_meanings(entries, glossary)
    catalog = Catalog.create(ontology, every, examples, file=plan.scratch.file("catalog"))
    return Index(catalog, weights, _parents(ontology, place), segments, glossary=glossary)


def with_static_vectors(index: Index, encoder: Encoder, plan: Plan) -> Index:
    """The index with each entry's vector under a static encoder beside its own."""
    spans = dict(zip(index.segments, index.spans(), strict=True))
    texts = {name: list(index.texts(list(range(at, at + len(own)))).values()) for name, (at, own) in spans.items()}
    scratch = plan.scratch.within("static")
    vectors = {name: Encoding(own, encoder, scratch.within(name), None).run() for name, own in texts.items()}
    segments = {
        name: replace(segment, static=_searchable(name, texts[name], vectors, encoder, plan))
        for name, segment in index.segments.items()
    }
    return replace(index, segments=segments)


def _searchable(name: str, texts: Sequence[str], vectors: Mapping[str, Vectors], encoder: Encoder, plan: Plan) -> Dense:
    """One segment's vectors, with an approximate index if the plan calls for it."""
    own = vectors[name]
    if not plan.approximates(len(own)):
        return Dense(own)
    from retriever.index.tuning import tuned_ann

    examples = vectors.get("examples", own[:0]) if name == "terms" else own[:0]
    return Dense(own, tuned_ann(own, texts, examples, encoder, plan.seed))


def entries_of(
    ontology: Ontology, examples: Sequence[Coded], lexicon: LinkedLexicon | None
) -> dict[str, Sequence[Entry]]:
    """The entries of each segment of a new index, in the order of their rows."""
    coded = example_entries(ontology.__getitem__, examples)
    linked, short = (lexicon.entries, lexicon.glossary.expander.rows) if lexicon else ((), {})
    return {
        "terms": term_entries(ontology),
        "examples": coded,
        "phrases": [entry for entry in linked if entry.folded not in short],
        "shorthand": [entry for entry in linked if entry.folded in short],
    }


def _parents(ontology: Ontology, place: dict[str, int]) -> NDArray[np.int32]:
    parents = np.full((len(place), _MOST_PARENTS), -1, dtype=np.int32)
    for at, concept in enumerate(ontology):
        if above := sorted(place[parent] for parent in concept.parents if parent in place)[:_MOST_PARENTS]:
            parents[at, : len(above)] = above
    return parents
