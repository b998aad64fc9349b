"""Fit the ranker and calibrate it, on answers that the index gave without having seen the question."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from retriever.encoders.encoder import Encoder
from retriever.index.index import Index
from retriever.index.spelling import is_abbreviation
from retriever.language.folding import fold
from retriever.ranking.answers import flag_answers
from retriever.ranking.calibration import Curve, Record
from retriever.ranking.model import Floats, Model
from retriever.ranking.questions import Question, from_ontology
from retriever.ranking.ranker import Ranker, default_ranker, rank
from retriever.ranking.trials import Trials, view_for
from retriever.runtime.messages import counted

# Enough to fit a few dozen weights and to set a threshold. More would only cost time.
ENOUGH_QUESTIONS = 6000
_SYNONYMS_HELP_BELOW = 500
_LEAST_QUESTIONS = 10
_FOLDS = 5
# Questions about concepts with no other example are few, and left alone the ranker would give them up.
_UNSEEN_WEIGHT = 3.0
_BACK_OFF_WEIGHT = 0.5
# Pretraining drilled the encoder on the very kind of question that the ontology asks, so those say less of real texts.
_STIFFNESS = {"synonyms": 30.0, "synonyms after pretraining": 300.0, "examples": 10.0}


def fit_ranker(
    index: Index, encoder: Encoder, examples: Trials | None, unseen_synonyms: Collection[str] | None
) -> Ranker:
    """The default weights, moved by the ontology's synonyms while examples are few, and then by the examples."""
    ranker, count = default_ranker(), len(examples.questions) if examples else 0
    if count < _SYNONYMS_HELP_BELOW and len(questions := from_ontology(index, unseen_synonyms)) >= _LEAST_QUESTIONS:
        trials = Trials.run(index, questions, encoder)
        stiffness = _STIFFNESS["synonyms" if unseen_synonyms is None else "synonyms after pretraining"]
        model = fit_to_ontology(ranker.model, trials, list(ranker.model.weights), stiffness)
        basis = f"{counted(len(trials.questions), 'term')} of the ontology, each held out in turn"
        ranker = Ranker(model, basis={"fitted": basis, "calibrated": "the ontology alone"})
    if examples is None or count < _LEAST_QUESTIONS:
        return ranker

    def fit(trials: Trials) -> Model:
        unseen = np.array([_is_unseen(index, question) for question in trials.questions])
        counts, names = np.where(unseen, _UNSEEN_WEIGHT, 1.0), list(trials.evidence.features)
        return ranker.model.fitted(trials.evidence, trials.right, counts, names, _STIFFNESS["examples"])

    folds = np.array([zlib.crc32(question.group.encode()) % _FOLDS for question in examples.questions])
    chances = ranker.model.probabilities(examples.evidence)
    for number in np.unique(folds) if len(np.unique(folds)) > 1 else ():
        held = folds == number
        chances[held] = fit(examples.take(~held)).probabilities(examples.evidence.take(held))
    basis = f"{extent(examples.questions)}, each answered with its document held out"
    return _calibrated(Ranker(fit(examples), basis={"fitted": basis, "calibrated": basis}), index, examples, chances)


def fit_to_ontology(prior: Model, trials: Trials, names: Sequence[str], stiffness: float) -> Model:
    counts = np.array([_BACK_OFF_WEIGHT if question.backs_off else 1.0 for question in trials.questions])
    return prior.fitted(trials.evidence, trials.right, counts, names, stiffness)


def calibrate(ranker: Ranker, index: Index, sample: Trials, basis: str) -> Ranker:
    """Set the confidence and the thresholds by a labelled sample. The order of the candidates stays as it is."""
    ranker = replace(ranker, basis={**ranker.basis, "calibrated": basis})
    return _calibrated(ranker, index, sample, ranker.model.probabilities(sample.evidence))


def thinned(questions: Sequence[Question]) -> list[Question]:
    """As many as are of use, whatever the order of the files."""
    ordered = sorted(questions, key=lambda question: (question.text, sorted(question.gold), question.group))
    return Random(0).sample(ordered, ENOUGH_QUESTIONS) if len(ordered) > ENOUGH_QUESTIONS else ordered


def extent(questions: Sequence[Question]) -> str:
    return counted(sum(question.rows for question in questions), "coded text")


def _is_unseen(index: Index, question: Question) -> bool:
    concepts, sources = index.traits.concepts, index.traits.sources
    own = sum(votes for row, votes in question.hidden.items() if sources[row] == 2 and concepts[row] in question.gold)
    return bool(index.example_counts[list(question.gold)].sum() <= own)


def _calibrated(ranker: Ranker, index: Index, trials: Trials, chances: Floats) -> Ranker:
    ranking, questions = rank(chances, trials.evidence), trials.questions
    first = np.arange(len(questions)), ranking.order[:, 0]
    right = trials.right[first]
    curve = Curve.fit(ranking.signals, right)
    texts, capitals = [fold(q.text) for q in questions], [is_abbreviation(q.text) for q in questions]
    flags = flag_answers(view_for(index, questions), texts, capitals, trials.evidence.rows[first])
    record = Record(
        curve.confidence(ranking.signals).tolist(),
        right.tolist(),
        [bool(raised) for raised in flags],
        [question.rows for question in questions],
        trials.evidence.features["lexical"].max(axis=1).astype(float).round(3).tolist(),
    )
    return replace(ranker, curve=curve, record=record)
