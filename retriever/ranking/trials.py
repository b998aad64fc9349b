"""Questions as an index answered them: what a ranker is fitted and calibrated on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.encoders.encoder import Encoder
from retriever.index.encoding import encode_all
from retriever.index.index import Index
from retriever.index.search import QUERIES_AT_ONCE
from retriever.index.spelling import is_abbreviation
from retriever.language.folding import fold
from retriever.ranking.features import Evidence, weigh
from retriever.ranking.queries import Queries, View
from retriever.ranking.questions import Question
from retriever.runtime.progress import progress


@dataclass(frozen=True)
class Trials:
    questions: Sequence[Question]
    evidence: Evidence

    @classmethod
    def run(cls, index: Index, questions: Sequence[Question], encoder: Encoder) -> "Trials":
        texts = [fold(question.text) for question in questions]
        vectors, pieces = encode_all(texts, encoder), []
        with progress("Weighing held-out texts", len(questions), "texts") as advance:
            for start in range(0, len(questions), QUERIES_AT_ONCE):
                batch = slice(start, start + QUERIES_AT_ONCE)
                capitals = [is_abbreviation(question.text) for question in questions[batch]]
                view = view_for(index, questions[batch])
                pieces.append(weigh(Queries.of(view, texts[batch], capitals, vectors[batch])))
                advance(len(capitals))
        return cls(questions, Evidence.join(pieces)).answerable()

    @classmethod
    def join(cls, pieces: Sequence["Trials"]) -> "Trials":
        questions = [question for piece in pieces for question in piece.questions]
        return cls(questions, Evidence.join([piece.evidence for piece in pieces]))

    def answerable(self) -> "Trials":
        """Hiding may leave a tiny index with no candidate at all."""
        return self.take(self.evidence.concepts[:, 0] >= 0)

    def take(self, chosen: NDArray[np.bool_]) -> "Trials":
        return Trials([self.questions[at] for at in np.flatnonzero(chosen).tolist()], self.evidence.take(chosen))

    @cached_property
    def right(self) -> NDArray[np.bool_]:
        """Queries by candidates."""
        pairs = zip(self.questions, self.evidence.concepts.tolist(), strict=True)
        flat = [concept in question.gold for question, concepts in pairs for concept in concepts]
        return np.array(flat, dtype=bool).reshape(self.evidence.concepts.shape)


def view_for(index: Index, questions: Sequence[Question]) -> View:
    owners = np.repeat(np.arange(len(questions)), [len(question.hidden) for question in questions])
    rows = np.array([row for question in questions for row in question.hidden], dtype=np.int64)
    votes = np.array([votes for question in questions for votes in question.hidden.values()], dtype=np.int32)
    return View(index, index.allowed(), csr_array((votes, (owners, rows)), shape=(len(questions), len(index))))
