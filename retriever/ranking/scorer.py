"""Answer with a trained head in place of search and the learned ranker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Encoder, Vectors
from retriever.engine.result import Result
from retriever.index.index import Index
from retriever.index.search import QUERIES_AT_ONCE, Hit
from retriever.index.spelling import is_abbreviation
from retriever.language.folding import fold
from retriever.ranking.answers import flag_answers, own_entries, result_of
from retriever.ranking.calibration import Curve, Record, Signals, log_odds
from retriever.ranking.model import Model
from retriever.ranking.queries import Queries
from retriever.ranking.questions import Question
from retriever.ranking.ranker import Ranker
from retriever.ranking.trials import view_for
from retriever.runtime.progress import progress

NOT_A_CONCEPT = "not_a_concept"
UNCALIBRATED = Ranker(Model({}, 0.0), basis={"fitted": "nothing: the head ranks", "calibrated": "nothing"})


@dataclass(frozen=True, slots=True)
class Guesses:
    """Concepts by their places, the likeliest first. There are none if the head said `other`, which names none."""

    concepts: Sequence[int] = ()
    chances: Sequence[float] = ()
    other: str = ""


class Scorer(Protocol):
    def guess(self, texts: Sequence[str], vectors: Vectors, top_k: int) -> list[Guesses]:
        """Up to `top_k` concepts for each folded text. The first depends neither on `top_k` nor on the other texts."""
        ...

    def cuts(self, text: str) -> bool:
        """Whether the head reads only the start of the text, whatever the encoder does."""
        ...

    def among(self, concepts: NDArray[np.bool_]) -> "Scorer":
        """One that answers only with these concepts, and gives each the probability that it had among all."""
        ...


def rank_by_scorer(scorer: Scorer, curve: Curve, asked: Queries, top_k: int, threshold: float | None) -> list[Result]:
    index = asked.view.index
    guessed = scorer.guess(asked.texts, asked.vectors, max(top_k, 2))
    names = index.entries({int(index.names[concept]) for guesses in guessed for concept in guesses.concepts})
    found = []
    for guesses, same in zip(guessed, asked.view.entries(asked.texts), strict=True):
        hits = []
        for row, chance in zip(index.names[list(guesses.concepts)].tolist(), guesses.chances, strict=True):
            own = own_entries(names[row].concept_id, same)
            hits.append(Hit(names[row].concept_id, min(chance, 0.999999), own | {row: names[row]}))
        found.append(hits)
    rows = np.array([next(iter(hits[0].entries)) if hits else 0 for hits in found])
    flagged = flag_answers(asked.view, asked.texts, asked.capitals.tolist(), rows)
    confidences = curve.confidence(_signals([hits[0].score if hits else 0.0 for hits in found])).tolist()
    results = []
    for at, hits in enumerate(found):
        if not hits:
            results.append(Result(text="", matched_text=guessed[at].other, flags=(NOT_A_CONCEPT,)))
            continue
        tied = len(hits) > 1 and hits[0].score == hits[1].score and "shared_name" not in flagged[at]
        result = result_of(index, hits[:top_k], asked.vectors[at], (*flagged[at], "tie") if tied else flagged[at])
        exact = any(e.folded == asked.texts[at] and e.scope == "exact" for e in hits[0].entries.values())
        sure = (exact if threshold is None else confidences[at] >= threshold) and not result.flags
        results.append(replace(result, confidence=confidences[at], decision="auto" if sure else "review"))
    return results


def calibrate_scorer(
    scorer: Scorer, index: Index, encoder: Encoder, questions: Sequence[Question], basis: str
) -> Ranker:
    """A ranker that holds only the head's calibration."""
    results: list[Result] = []
    with progress("Answering held-out texts", len(questions), "texts") as advance:
        for start in range(0, len(questions), QUERIES_AT_ONCE):
            batch = questions[start : start + QUERIES_AT_ONCE]
            texts, capitals = [fold(q.text) for q in batch], [is_abbreviation(q.text) for q in batch]
            queries = Queries.of(view_for(index, batch), texts, capitals, encoder.encode(texts))
            results += rank_by_scorer(scorer, Curve(), queries, 1, None)
            advance(len(batch))
    golds = [index.entries(index.names[list(question.gold)].tolist()).values() for question in questions]
    right = [any(name.concept_id == r.concept_id for name in gold) for gold, r in zip(golds, results, strict=True)]
    signals = _signals([result.score or 0.0 for result in results])
    curve = Curve.fit(signals, np.array(right))
    flagged, rows = [bool(result.flags) for result in results], [question.rows for question in questions]
    record = Record(curve.confidence(signals).tolist(), right, flagged, rows, likeness=[])
    return Ranker(UNCALIBRATED.model, curve, record, {**UNCALIBRATED.basis, "calibrated": basis})


def _signals(chances: Sequence[float]) -> Signals:
    return {"odds": log_odds(np.array(chances)), "constant": np.ones(len(chances))}
