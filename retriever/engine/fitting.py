"""Fit and calibrate an index's ranker, by sending labelled texts through the stages as if they were new."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from retriever.encoders.encoder import Encoder
from retriever.engine.bundle import IndexBundle
from retriever.engine.stages.calibrate import calibrate, signals_of
from retriever.engine.stages.encode import encode
from retriever.engine.stages.flag import flag
from retriever.engine.stages.read import Query, read
from retriever.engine.stages.retrieve import retrieve
from retriever.engine.stages.score import Scored, score_by_head, score_by_probabilities
from retriever.index.index import Index
from retriever.index.search import QUERIES_AT_ONCE
from retriever.index.view import View
from retriever.ranking.calibration import Curve, Record
from retriever.ranking.candidates import Readings
from retriever.ranking.features import extract_features
from retriever.ranking.fitting import FeatureSet, cross_validated, fit_to_examples, fit_to_ontology
from retriever.ranking.labelled import LabelledQuery, describe, from_lexicon, from_ontology, from_strangers
from retriever.ranking.model import Floats
from retriever.ranking.ranker import UNCALIBRATED, Ranker, default_ranker
from retriever.runtime.messages import counted
from retriever.runtime.prefetch import prefetched
from retriever.runtime.progress import progress

_SYNONYMS_HELP_BELOW = 500  # With this many examples, the ontology's synonyms teach the ranker nothing more.
_LEAST_QUERIES = 10
# How firmly the default weights hold against the synonyms. Pretraining drilled the encoder on synonyms, so after it
# they say less of real texts.
_STIFFNESS = 30.0
_STIFFNESS_AFTER_PRETRAINING = 300.0


def collect_features(index: Index, labelled: Sequence[LabelledQuery], encoder: Encoder) -> FeatureSet:
    """Read, encode and retrieve for labelled texts, and keep the features of their candidates."""

    def run(batch: Sequence[LabelledQuery]) -> FeatureSet:
        readings = read_held_out(index, batch)
        return FeatureSet(batch, extract_features(readings, retrieve(readings, encode(readings, encoder))))

    pieces = []
    with (
        progress("Answering held-out texts", len(labelled), "texts") as advance,
        prefetched(run, _batches(labelled)) as done,
    ):
        for piece in done:
            pieces.append(piece)
            advance(len(piece.queries))
    return FeatureSet.join(pieces).answerable()


def fit_ranker(
    bundle: IndexBundle, examples: FeatureSet | None, unseen: Collection[str] | None, strangers: Sequence[str]
) -> Ranker:
    """The default weights, moved by the synonyms and phrases while examples are few, and then by the examples.

    `unseen` are the digests of the synonyms and phrases that pretraining held out, or None if there was no pretraining.
    `strangers` are phrases that mean none of the concepts.
    """
    index, count = bundle.index, len(examples.queries) if examples else 0
    ranker = default_ranker(lexicon=bool(index.glossary))
    queries = [*from_ontology(index, unseen), *from_lexicon(index, unseen)] if count < _SYNONYMS_HELP_BELOW else []
    if len(queries) >= _LEAST_QUERIES:
        terms = collect_features(index, [*queries, *from_strangers(strangers, len(queries))], bundle.encoder)
        stiffness = _STIFFNESS if unseen is None else _STIFFNESS_AFTER_PRETRAINING
        model = fit_to_ontology(ranker.model, terms, list(ranker.model.weights), stiffness)
        whose = "the ontology and the lexicon" if "phrases" in index.segments else "the ontology"
        basis = f"{counted(len(terms.queries), 'term')} of {whose}, each held out in turn"
        ranker = replace(ranker, model=model, basis={"fitted": basis, "calibrated": f"{whose} alone"})
    if examples is None or count < _LEAST_QUERIES:
        return ranker
    basis = f"{describe(examples.queries)}, each answered with its document held out"
    fitted = Ranker(fit_to_examples(ranker.model, examples, index), basis={"fitted": basis, "calibrated": basis})
    return _calibrated_by(cross_validated(ranker.model, examples, index), fitted, bundle, examples)


def recalibrated(bundle: IndexBundle, sample: Sequence[LabelledQuery], source: str) -> IndexBundle:
    """Set the confidence and the thresholds by a labelled sample. The order of the candidates stays as it is."""
    if mode := bundle.fast_mode:
        bundle = replace(bundle, fast_mode=replace(mode, ranker=recalibrated(bundle.fast, sample, source).ranker))
    ranker = UNCALIBRATED if bundle.head else bundle.ranker
    ranker = replace(ranker, basis={**ranker.basis, "calibrated": f"{source}: {describe(sample)}"})
    if bundle.head is None:
        found = collect_features(bundle.index, sample, bundle.encoder)
        return replace(bundle, ranker=_calibrated_by(ranker.model.probabilities(found.features), ranker, bundle, found))
    scored: list[Scored] = []
    with progress("Answering held-out texts", len(sample), "texts") as advance:
        for batch in _batches(sample):
            readings = read_held_out(bundle.index, batch)
            scored += score_by_head(bundle.head.scorer, readings, encode(readings, bundle.encoder), 1)
            advance(len(batch))
    return replace(bundle, ranker=_calibrated(ranker, bundle, sample, read_held_out(bundle.index, sample), scored))


def _calibrated_by(probabilities: Floats, ranker: Ranker, bundle: IndexBundle, found: FeatureSet) -> Ranker:
    readings = read_held_out(bundle.index, found.queries)
    scored = score_by_probabilities(readings, found.features, probabilities, 1)
    return _calibrated(ranker, bundle, found.queries, readings, scored)


def _calibrated(
    ranker: Ranker, bundle: IndexBundle, labelled: Sequence[LabelledQuery], readings: Readings, scored: Sequence[Scored]
) -> Ranker:
    """The ranker with a curve that fits how these texts fared, and their record, from which thresholds come."""
    concepts, pairs = bundle.index.traits.concepts, zip(labelled, scored, strict=True)
    right = [bool(each.hits) and int(concepts[each.hits[0].row]) in query.gold for query, each in pairs]
    ranker = replace(ranker, curve=Curve.fit(signals_of(scored), np.array(right)), agreement={})
    flags = flag(readings, scored, bundle.encoder, bundle.head.scorer if bundle.head else None)
    record = Record(
        confidence=[confidence or 0.0 for confidence in calibrate(scored, ranker)],
        right=right,
        flagged=list(map(bool, flags)),
        rows=[query.rows for query in labelled],
        likeness=[round(each.likeness, 3) for each in scored if each.likeness is not None],
    )
    return replace(ranker, record=record)


def read_held_out(index: Index, labelled: Sequence[LabelledQuery]) -> Readings:
    """Read labelled texts, each against an index that lacks what it must not see."""
    queries = [Query.of(query.text, index.glossary) for query in labelled]
    return read(queries, View.hiding(index, [query.hidden for query in labelled]))


def _batches(labelled: Sequence[LabelledQuery]) -> list[Sequence[LabelledQuery]]:
    return [labelled[start : start + QUERIES_AT_ONCE] for start in range(0, len(labelled), QUERIES_AT_ONCE)]
