"""Give each section of one side its best partner on the other."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from retriever.align.document import Document, Scorer, Section
from retriever.align.methods import make_scorer
from retriever.align.settings import Settings


@dataclass(frozen=True)
class Match:
    """A candidate section and its score."""

    section: Section
    score: float


@dataclass(frozen=True)
class Pair:
    """A section with its best and second-best partner. A candidate that shares nothing with it is no partner."""

    query: Section
    best: Match | None
    second: Match | None


@dataclass(frozen=True)
class Alignment:
    """A document, with a pair for each section that looked for a partner."""

    document: Document
    pairs: tuple[Pair, ...]


def align(read: Callable[[], Iterable[Document]], settings: Settings) -> Iterator[Alignment]:
    """Align each document that `read` returns. A method that learns from all the documents calls `read` twice."""
    scorer = None
    for document in read():
        # The scorer is made only now, so that a mistake in the files is reported before a model is loaded.
        scorer = scorer or make_scorer(read, settings)
        sides = (document.targets, document.sources)
        yield Alignment(document, tuple(choose(scorer, *(sides if settings.for_targets else sides[::-1]))))


def choose(scorer: Scorer, queries: Sequence[Section], candidates: Sequence[Section]) -> Iterator[Pair]:
    """Pair each query with its best two candidates. Of candidates that tie, the first in the document wins."""
    for query, scores in zip(queries, scorer(queries, candidates), strict=True):
        order = np.argsort(-scores.round(9), kind="stable")[:2]
        best, second, *_ = [*(Match(candidates[at], float(scores[at])) for at in order if scores[at] > 0), None, None]
        yield Pair(query, best, second)
