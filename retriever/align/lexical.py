"""Compare sections by their words. Weights come from one document only, so other documents never change its pairs."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
import snowballstemmer
from datasketch import MinHash, MinHashLSHForest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from retriever.align.document import Scores, Section
from retriever.language.folding import fold

WORD = r"\d+(?:\.\d+)+|[^\W_]+"
_K1, _B = 1.5, 0.75
_PERMUTATIONS, _TREES, _FETCHED = 128, 32, 8


@cache
def _stemmer() -> Callable[[str], str]:
    return lru_cache(maxsize=2**17)(snowballstemmer.stemmer("english").stemWord)


def words(text: str) -> list[str]:
    """The stems of a text's words.

    >>> words("Store the tablets at 2.5°C.")
    ['store', 'the', 'tablet', 'at', '2.5', 'c']
    """
    return list(map(_stemmer(), re.findall(WORD, fold(text))))


def _four_grams(text: str) -> list[str]:
    return [gram for word in re.findall(WORD, fold(text)) for gram in _grams_of(word)]


@lru_cache(maxsize=2**15)
def _grams_of(word: str) -> tuple[str, ...]:
    return tuple(f" {word} "[start : start + 4] for start in range(max(1, len(word) - 1)))


def _counts(sections: Sequence[Section], terms: Callable[[str], list[str]] = words) -> csr_array:
    """A matrix with a row for each section and a column for each term."""
    split = [terms(section.whole) for section in sections]
    if not any(split):
        return csr_array((len(sections), 1))
    return csr_array(CountVectorizer(analyzer=list, dtype=np.float64).fit_transform(split))


def tfidf(queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
    """The cosine of TF-IDF vectors. It ranks candidates as the Euclidean distance of unit vectors does."""
    return _cosines(_counts([*queries, *candidates]), len(queries))


def spelling(queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
    """TF-IDF over runs of four characters, so that "hypothyroidism" matches "thyroid"."""
    return _cosines(_counts([*queries, *candidates], _four_grams), len(queries))


def _cosines(counts: csr_array, queries: int) -> Scores:
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    return np.asarray((vectors[:queries] @ vectors[queries:].T).toarray())


def bm25(queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
    """Okapi BM25 with Lucene's IDF, which is never negative."""
    counts = _counts([*queries, *candidates])
    query, candidate = counts[: len(queries)], counts[len(queries) :].tocoo()
    lengths = candidate.sum(axis=1)
    holders = np.bincount(candidate.col, minlength=candidate.shape[1])
    idf = np.log1p((len(candidates) - holders + 0.5) / (holders + 0.5))
    damping = _K1 * (1 - _B + _B * lengths[candidate.row] / lengths.mean())
    candidate.data = idf[candidate.col] * candidate.data * (_K1 + 1) / (candidate.data + damping)
    return np.asarray((query @ candidate.T).toarray())


def jaccard(queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
    """The words that two sections share, as a share of the words in either."""
    present = _counts([*queries, *candidates]).sign()
    query, candidate = present[: len(queries)], present[len(queries) :]
    shared = (query @ candidate.T).toarray()
    return np.asarray(shared / np.maximum(1, query.sum(axis=1)[:, None] + candidate.sum(axis=1) - shared))


def lsh(queries: Sequence[Section], candidates: Sequence[Section]) -> Scores:
    """Exact Jaccard for the two candidates that an LSH Forest puts first, and 0 for the rest."""
    sets = [{word.encode() for word in words(section.whole)} for section in (*queries, *candidates)]
    hashes = MinHash.bulk(sets, num_perm=_PERMUTATIONS, seed=1)
    first = len(queries)
    forest = MinHashLSHForest(_PERMUTATIONS, _TREES)
    for at in range(first, len(sets)):
        if sets[at]:
            forest.add(at, hashes[at])
    forest.index()
    scores = np.zeros((first, len(candidates)))
    for row, query in enumerate(hashes[:first]):
        # The forest gives the first keys that it meets, in no order, so more are fetched and then ranked.
        ranked = sorted((-query.jaccard(hashes[at]), at) for at in forest.query(query, _FETCHED))
        for _, at in ranked[:2]:
            scores[row, at - first] = len(sets[row] & sets[at]) / len(sets[row] | sets[at])
    return scores
