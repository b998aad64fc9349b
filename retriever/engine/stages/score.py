"""Score: put each text's concepts in order, by the learned ranker, by a trained head or by the cosine alone."""

from dataclasses import dataclass, replace

import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.heads.scorer import Scorer
from retriever.index.entries import Entry
from retriever.index.search import Hit, nearest_concepts
from retriever.ranking.candidates import Candidates, Readings
from retriever.ranking.features import Features, extract_features
from retriever.ranking.model import Floats, Model
from retriever.ranking.ranker import order_candidates

MOST_SCORE = 0.999999  # A score of 1 is kept for the cosine of the very same text.


@dataclass(frozen=True, slots=True)
class Scored:
    """One text's concepts, the best first, with what the later stages need to know of how they were scored."""

    hits: list[Hit]  # Empty if a generator wrote something that is no concept's name.
    written: str = ""  # What the generator wrote then.
    tied: bool = False  # Another concept has the first one's score.
    # The rest comes from the learned ranker alone.
    exact: bool = False  # The first concept has an entry with the very text.
    has_examples: bool = False  # The first concept has examples.
    all_wrong: float = 0.0  # The probability that all candidates are wrong.
    misspelt: bool = False  # The text is one typo away from an entry.
    best_cosine: float = 0.0
    likeness: float | None = None  # The lexical similarity to the nearest entry.


def score_by_ranker(
    model: Model, readings: Readings, vectors: Vectors, candidates: Candidates, top_k: int
) -> list[Scored]:
    """Score the candidates by their features. If they are fewer than `top_k`, the nearest others follow, scoring 0."""
    features = extract_features(readings, candidates)
    scored = score_by_probabilities(readings, features, model.probabilities(features), top_k)
    if short := [at for at, each in enumerate(scored) if len(each.hits) < top_k]:
        for at, nearest in zip(short, _nearest(readings, vectors, short, top_k), strict=True):
            ranked = {hit.concept_id for hit in scored[at].hits}
            others = [replace(hit, score=0.0) for hit in nearest if hit.concept_id not in ranked]
            scored[at].hits.extend(others[: top_k - len(ranked)])
    return scored


def score_by_probabilities(readings: Readings, features: Features, probabilities: Floats, top_k: int) -> list[Scored]:
    """Order the candidates by the ranker's probabilities. Calibration gives cross-validated ones here."""
    order = order_candidates(features, probabilities)[:, :top_k]
    scores = np.minimum.accumulate(np.take_along_axis(probabilities, order, axis=1), axis=1).clip(max=MOST_SCORE)
    rows = np.take_along_axis(features.rows, order, axis=1)
    entries = readings.view.index.entries(np.unique(rows).tolist())
    hits = (
        [
            Hit(entries[row].concept_id, score, {row: entries[row]} | _of_concept(entries[row].concept_id, own.exact))
            for row, score in zip(own_rows, own_scores, strict=True)
            if row >= 0
        ]
        for own_rows, own_scores, own in zip(rows.tolist(), scores.tolist(), readings.each, strict=True)
    )
    values, first = features.values, (np.arange(len(order)), order[:, 0])
    facts = (
        values["exact"][first] > 0,
        values["has_examples"][first] > 0,
        1 - probabilities.sum(axis=1),
        values["one_typo"].any(axis=1),
        values["dense"].max(axis=1),
        values["lexical"].max(axis=1),
    )
    by_text = zip(*(fact.tolist() for fact in facts), strict=True)
    return [Scored(own, "", False, *known) for own, known in zip(hits, by_text, strict=True)]


def score_by_head(head: Scorer, readings: Readings, vectors: Vectors, top_k: int) -> list[Scored]:
    """Ask a classifier or a generator, which searches no entries."""
    index, scored = readings.view.index, []
    guessed = head.guess(readings.texts, vectors, max(top_k, 2))
    names = index.entries({int(index.names[concept]) for guesses in guessed for concept in guesses.concepts})
    for guesses, own in zip(guessed, readings.each, strict=True):
        hits = []
        for row, chance in zip(index.names[list(guesses.concepts)].tolist(), guesses.chances, strict=True):
            name = names[row]
            hits.append(
                Hit(name.concept_id, min(chance, MOST_SCORE), _of_concept(name.concept_id, own.exact) | {row: name})
            )
        scored.append(Scored(hits[:top_k], guesses.other, tied=len(hits) > 1 and hits[0].score == hits[1].score))
    return scored


def score_by_cosine(readings: Readings, vectors: Vectors, top_k: int) -> list[Scored]:
    """Score each concept by its nearest entry."""
    found = _nearest(readings, vectors, list(range(len(vectors))), top_k)
    return [Scored(hits[:top_k], tied=_tied_through_another_text(hits)) for hits in found]


def _nearest(readings: Readings, vectors: Vectors, chosen: list[int], top_k: int) -> list[list[Hit]]:
    """The nearest concepts of the chosen texts, in order."""
    view, texts = readings.view, [readings.texts[at] for at in chosen]
    found = nearest_concepts(view.index, texts, vectors[chosen], top_k, view.allowed)
    return [sorted(hits, key=_precedence) for hits in found]


def _precedence(hit: Hit) -> tuple[float, int, tuple[int, bool], str]:
    """The higher score; then more examples; then a name, an exact synonym, another synonym; then the lower id."""
    entries = hit.entries.values()
    return -hit.score, -sum(entry.votes for entry in entries), min(entry.authority for entry in entries), hit.concept_id


def _tied_through_another_text(hits: list[Hit]) -> bool:
    texts = {entry.folded for entry in hits[0].entries.values()}
    tied = (hit for hit in hits[1:] if hit.score == hits[0].score)
    return any(texts.isdisjoint(entry.folded for entry in hit.entries.values()) for hit in tied)


def _of_concept(concept_id: str, entries: dict[int, Entry]) -> dict[int, Entry]:
    return {row: entry for row, entry in entries.items() if entry.concept_id == concept_id}
