"""Make the scorer for each `--method`. The methods here build on those of lexical.py and embedding.py."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import fmean, median

import numpy as np
from scipy.special import log_softmax, logsumexp

from retriever.align.document import Document, Scorer, Scores, Section
from retriever.align.embedding import Embedding
from retriever.align.lexical import bm25, jaccard, lsh, spelling, tfidf
from retriever.align.settings import Settings

_LEXICAL = {"tfidf": tfidf, "jaccard": jaccard, "lsh": lsh, "bm25": bm25}
_SUMMARIES: dict[str, Callable[[list[float]], float]] = {"tfidf-average": fmean, "tfidf-median": median}
# Chosen on the development parts of benchmarks/alignment.py.
_TEMPERATURE = 0.01
_MOST_DISCOUNT = 0.1  # So that a clear match stands, however many queries share it.
_ROUNDS = 30


def make_scorer(read: Callable[[], Iterable[Document]], settings: Settings) -> Scorer:
    """The scorer that `settings` name. A method that learns from all the documents gets them by calling `read`."""
    if settings.method in _LEXICAL:
        return _LEXICAL[settings.method]
    if settings.method in _SUMMARIES:
        score = heading_scorer(read(), _SUMMARIES[settings.method])
        return score if settings.for_targets else lambda sources, targets: score(targets, sources).T
    embedding = Embedding.open(settings.model, settings.device)
    return embedding if settings.method == "embedding" else partial(combined, embedding)


def combined(embedding: Scorer, queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
    """The default method: the mean similarity of words, spelling and meaning, less each candidate's discount."""
    similarity = (tfidf(queries, candidates) + spelling(queries, candidates) + embedding(queries, candidates)) / 3
    return similarity - _discounts(similarity)


def _discounts(similarity: Scores) -> Scores:
    """How much to lower each candidate's scores, so that no candidate wins more than its share of the queries.

    Otherwise a section that touches on everything, such as the advice on counselling patients, takes most of a guide.
    """
    queries, candidates = similarity.shape
    share = np.log(max(1, queries / candidates))
    discounts = np.zeros(candidates)
    for _ in range(_ROUNDS):
        demand = logsumexp(log_softmax((similarity - discounts) / _TEMPERATURE, axis=1), axis=0)
        discounts = np.clip(discounts + _TEMPERATURE * (demand - share), 0, _MOST_DISCOUNT)
    return discounts


def heading_scorer(documents: Iterable[Document], summary: Callable[[list[float]], float]) -> Scorer:
    """Make a scorer that rates two headings by how close their sections are across all the documents.

    `summary` reduces the TF-IDF distances of a pair of headings to one, which the scorer gives as a cosine.
    """
    distances: dict[tuple[str, str], list[float]] = defaultdict(list)
    for document in documents:
        apart = np.sqrt(np.maximum(0, 2 - 2 * tfidf(document.targets, document.sources)))
        for target, row in zip(document.targets, apart.tolist(), strict=True):
            for source, distance in zip(document.sources, row, strict=True):
                distances[target.key, source.key].append(distance)
    # Rounded, so that sections with no word in common come back to 0.
    cosines = {keys: round(1 - summary(own) ** 2 / 2, 12) for keys, own in distances.items()}

    def score(targets: Sequence[Section], sources: Sequence[Section]) -> Scores:
        return np.array([[cosines[target.key, source.key] for source in sources] for target in targets])

    return score
