"""ROUGE of the drafts and of two baselines, on documents that the model has not seen."""

import logging
import re
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rouge_score import rouge_scorer, tokenizers
from sklearn.feature_extraction.text import TfidfVectorizer

from retriever.align.summarize.drafting import make_drafts
from retriever.align.summarize.numbers import unsupported_numbers
from retriever.align.summarize.pairs import Pair, guides_of
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.split import near_identical
from retriever.align.summarize.stored import Summarizer
from retriever.align.summarize.words import words_of
from retriever.errors import RetrieverError
from retriever.runtime.messages import counted
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

MEASURES = ("rouge1", "rouge2", "rougeL")
_RESAMPLES = 1000
_PAIRS_AT_ONCE = 256


def held_out(model: Summarizer, pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs whose document the model has not seen, either under its id or as a near-identical guide."""
    seen, guides = guides_of([*model.train, *model.validation]), guides_of(pairs)
    new = [document for document in guides if document not in seen]
    clean = set()
    if new:
        twins = near_identical([guides[d] for d in new], list(seen.values()), model.settings.near_identical).sum(1)
        clean = {document for document, found in zip(new, twins, strict=True) if not found}
    if not clean:
        raise RetrieverError(
            "No document is held out: the model has seen each of these guides, or a near-identical one. "
            "Give other pairs, or score its validation documents with --validation."
        )
    if len(clean) < len(guides):
        logger.info(
            "Left out %s that the model has seen, and %s more whose guide is near-identical to one of those it has.",
            counted(len(guides) - len(new), "document"),
            f"{len(new) - len(clean):,}",
        )
    return [pair for pair in pairs if pair.document in clean]


def evaluate(model: Summarizer, pairs: Sequence[Pair], settings: Settings) -> dict[str, Any]:
    """Score the network and both baselines by their mean ROUGE F1 against each pair's whole target."""
    written = {
        "pointer_generator": [draft.text for draft in make_drafts(model, pairs, settings)],
        "first_sentences": [first_sentences(pair.source_text, settings.max_draft) for pair in pairs],
        "nearest_guide": nearest_guides(pairs, model.train),
    }
    tokenize = cache(tokenizers.DefaultTokenizer(use_stemmer=True).tokenize)
    scorer = rouge_scorer.RougeScorer(MEASURES, tokenizer=SimpleNamespace(tokenize=tokenize))
    documents, owners = np.unique([pair.document for pair in pairs], return_inverse=True)
    systems = {}
    with progress("Scoring", len(written) * len(pairs), "texts") as advance:
        for system, texts in written.items():
            rows, flagged = [], 0
            for pair, text in zip(pairs, texts, strict=True):
                scores = scorer.score(pair.target_text, text)
                rows.append([scores[measure].fmeasure for measure in MEASURES])
                flagged += bool(unsupported_numbers(text, pair.source_text))
                advance(1)
            systems[system] = {
                **_means(np.array(rows), owners),
                "words": float(np.mean([len(tokenize(text)) for text in texts])),
                "with_unsupported_numbers": flagged / len(pairs),
            }
    words = float(np.mean([len(tokenize(pair.target_text)) for pair in pairs]))
    return {"pairs": len(pairs), "documents": documents.tolist(), "target_words": words, "systems": systems}


def _means(scores: NDArray[np.float64], owners: NDArray[np.intp]) -> dict[str, Any]:
    """Each measure's mean and 95% interval. Documents are resampled, as a guide's sections are not independent."""
    sizes = np.bincount(owners)
    draws = np.random.default_rng(0).integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    means: dict[str, Any] = {}
    for measure, column in zip(MEASURES, scores.T, strict=True):
        resampled = np.bincount(owners, column)[draws].sum(1) / sizes[draws].sum(1)
        means |= {measure: float(column.mean()), f"{measure}_interval": np.quantile(resampled, (0.025, 0.975)).tolist()}
    return means


def first_sentences(source: str, most: int) -> str:
    """A baseline: as many of the source's first sentences as fit into `most` words and marks, and at least one.

    >>> first_sentences("Take 2.5 mg. Do not crush it. Keep it dry.", 10)
    'Take 2.5 mg. Do not crush it.'
    """
    taken: list[str] = []
    for sentence in re.split(r"(?<=[.?!])\s+(?![a-z])", source.strip()):
        most -= len(words_of(sentence))
        if taken and most < 0:
            break
        taken.append(sentence)
    return " ".join(taken)


def nearest_guides(pairs: Sequence[Pair], train: Sequence[Pair]) -> list[str]:
    """A baseline: for each pair, the target of the training pair with the most similar heading and source."""
    vectors = []
    for field in ("target_heading", "source_text"):
        # A blank heading counts as a word, so that pairs without any have a vocabulary.
        tfidf = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|^\W*$")
        known = tfidf.fit_transform([getattr(pair, field) for pair in train])
        vectors.append((tfidf.transform([getattr(pair, field) for pair in pairs]), known.T.tocsr()))
    nearest: list[int] = []
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        cosines = [(asked[start : start + _PAIRS_AT_ONCE] @ known).toarray() for asked, known in vectors]
        nearest += np.sum(cosines, axis=0).argmax(1).tolist()
    return [train[at].target_text for at in nearest]
