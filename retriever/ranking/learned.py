"""Rank concepts by the learned model, and decide what becomes of each answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retriever.engine.result import Result
from retriever.index.search import Hit
from retriever.ranking.answers import flag_answers, own_entries, result_of
from retriever.ranking.cosine import ordered_by_cosine
from retriever.ranking.features import weigh
from retriever.ranking.queries import Queries
from retriever.ranking.ranker import Ranker, rank

# A text fits nothing when it is this likely that no candidate is right, and the first is no more than a guess.
_NO_MATCH = 0.8
_GUESS = 0.1
# A paraphrase with no word in common is worth a look, though weights from an ontology alone think little of it.
_NEAR = 0.5
_HOPELESS = 0.005
_MOST_SCORE = 0.999999


def rank_by_model(
    ranker: Ranker, queries: Queries, top_k: int, threshold: float | None
) -> tuple[list[Result], list[float]]:
    """The results, and each text's lexical similarity to its nearest entry."""
    evidence, index = weigh(queries), queries.view.index
    ranking = rank(ranker.model.probabilities(evidence), evidence)
    rows = np.take_along_axis(evidence.rows, ranking.order[:, :top_k], axis=1)
    entries = index.entries(np.unique(rows).tolist())
    same = queries.view.entries(queries.texts)
    found = [
        [
            Hit(entries[row].concept_id, score, {row: entries[row]} | own_entries(entries[row].concept_id, same_text))
            for row, score in zip(own_rows, scores, strict=False)
            if row >= 0
        ]
        for own_rows, scores, same_text in zip(
            rows.tolist(), ranking.scores.clip(max=_MOST_SCORE).tolist(), same, strict=True
        )
    ]
    _fill(found, queries, top_k)
    flagged = flag_answers(queries.view, queries.texts, queries.capitals.tolist(), rows[:, 0])
    results = []
    for at, confidence in enumerate(ranker.curve.confidence(ranking.signals).tolist()):
        result = result_of(index, found[at], queries.vectors[at], flagged[at])
        exact = [entry for entry in same[at].values() if entry.concept_id == result.concept_id]
        sure = any(entry.scope == "exact" for entry in exact) if threshold is None else confidence >= threshold
        spelled = exact or evidence.features["one_typo"][at].any()
        least = _HOPELESS if evidence.features["dense"][at].max() >= _NEAR else _GUESS
        nothing = ranking.none[at] >= _NO_MATCH and confidence < least and not spelled
        decision = "no_match" if nothing else "auto" if sure and not result.flags else "review"
        results.append(replace(result, confidence=confidence, decision=decision))
    return results, evidence.features["lexical"].max(axis=1).tolist()


def _fill(found: Sequence[list[Hit]], queries: Queries, top_k: int) -> None:
    """Past the ranker's candidates come the nearest other concepts, with no score."""
    if short := [at for at, hits in enumerate(found) if len(hits) < top_k]:
        texts = [queries.texts[at] for at in short]
        for at, nearest in zip(
            short, ordered_by_cosine(queries.view, texts, queries.vectors[short], top_k), strict=True
        ):
            ranked = {hit.concept_id for hit in found[at]}
            others = [replace(hit, score=0.0) for hit in nearest if hit.concept_id not in ranked]
            found[at].extend(others[: top_k - len(ranked)])
