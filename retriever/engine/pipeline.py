"""From texts to results. `run_stages` is the whole path, and `answer` sends each distinct text along it once."""

import logging
import math
import re
from collections.abc import Iterable, Sequence
from functools import partial

from retriever.engine.cache import Answer, ResultCache
from retriever.engine.options import QueryPlan
from retriever.engine.result import Result
from retriever.engine.stages.calibrate import calibrate
from retriever.engine.stages.decide import as_approved, decide
from retriever.engine.stages.encode import encode
from retriever.engine.stages.flag import flag
from retriever.engine.stages.read import Query, read
from retriever.engine.stages.retrieve import retrieve
from retriever.engine.stages.score import score_by_cosine, score_by_head, score_by_ranker
from retriever.index.search import QUERIES_AT_ONCE
from retriever.runtime.prefetch import prefetched
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

_PARAGRAPH_FROM = 100  # Characters.
_SENTENCE_END = re.compile(r"\w\w[.!?]\s+[A-Z]|\n\s*\w")
_EMPTY = Answer(Result(text="", flags=("empty_text",)), None)
_UNMATCHED = Answer(Result(text=""), None)


def run_stages(plan: QueryPlan, queries: Sequence[Query]) -> list[Answer]:
    """Take a batch through the stages. No answer depends on what else is in the batch."""
    ranker, head, top_k = plan.ranker, plan.head, plan.options.top_k
    readings = read(queries, plan.view, literally=ranker is None)
    vectors = encode(readings, plan.encoder)
    if head:
        scored = score_by_head(head, readings, vectors, top_k)
    elif ranker:
        candidates = retrieve(readings, vectors)
        scored = score_by_ranker(ranker.model, readings, vectors, candidates, top_k)
    else:
        scored = score_by_cosine(readings, vectors, top_k)
    confidences = calibrate(scored, ranker)
    flags = flag(readings, scored, plan.encoder, head)
    results = decide(readings, vectors, scored, confidences, flags, plan.threshold)
    return [Answer(result, each.likeness) for result, each in zip(results, scored, strict=True)]


def answer(plan: QueryPlan, cache: ResultCache, texts: Sequence[str], *, warn: bool = True) -> list[Result]:
    """A result for each text, in order. With `warn`, it logs why the precision of `auto` may not hold for them."""
    queries = {text: Query.of(text, plan.view.glossary) for text in dict.fromkeys(texts)}
    distinct = [query for query in dict.fromkeys(queries.values()) if query.folded]
    answers = cache.get(plan.options, distinct) | _looked_up(plan, distinct)
    # The encoder runs texts of one token length together, so a batch of like lengths is quicker.
    new = sorted((query for query in distinct if query not in answers), key=lambda q: len(q.folded), reverse=True)
    batches = [new[start : start + QUERIES_AT_ONCE] for start in range(0, len(new), QUERIES_AT_ONCE)]
    with (
        progress("Normalizing", len(new), "texts") as advance,
        prefetched(partial(run_stages, plan), batches, threads=plan.head is None) as answered,
    ):
        for batch, own in zip(batches, answered, strict=True):
            found = dict(zip(batch, own, strict=True))
            cache.put(plan.options, found)
            answers |= found
            advance(len(batch))
    by_text = {text: answers.get(query, _EMPTY) for text, query in queries.items()}
    if warn:
        _warn_of_precision(plan, [by_text[text] for text in texts])
        _warn_of_paragraphs(queries)
    results = {text: found.result_for(text) for text, found in by_text.items()}
    return [results[text] for text in texts]


def _looked_up(plan: QueryPlan, queries: Sequence[Query]) -> dict[Query, Answer]:
    """The answers that skip the stages: those of approved terms, and of all texts if nothing else is searched."""
    index = plan.view.index
    terms = {query: term for query in queries if (term := plan.approved_term(query.folded))} if index.approved else {}
    answers = {query: Answer(as_approved(index, term), None) for query, term in terms.items()}
    return answers if plan.options.searches else dict.fromkeys(queries, _UNMATCHED) | answers


def _warn_of_paragraphs(texts: Iterable[str]) -> None:
    if any(len(text) >= _PARAGRAPH_FROM and _SENTENCE_END.search(text) for text in texts):
        logger.warning(
            "A text has several sentences, and normalize gives it one concept. To find each mention in a document, "
            "use `retriever annotate` or Normalizer.annotate.",
            extra={"once": True},
        )


def _warn_of_precision(plan: QueryPlan, answers: Sequence[Answer]) -> None:
    if plan.threshold is None or plan.ranker is None or plan.ranker.record is None:
        return
    if plan.threshold == math.inf:
        logger.warning(
            "The held-out texts do not show a precision of %g at any confidence, so only exact matches are auto. "
            "Lower --precision, or add examples.",
            plan.options.precision,
            extra={"once": True},
        )
    elif shares := plan.ranker.record.drift([each.likeness for each in answers if each.likeness is not None]):
        logger.warning(
            "These texts look unlike the calibration data: %.0f%% are far from every entry, against %.0f%% there. "
            "The precision of auto may not hold. Label a sample of them and run `retriever calibrate`.",
            *(100 * share for share in shares),
            extra={"once": True},
        )
