"""Answer a batch of texts: fold, encode, rank and decide, each distinct text once."""

import logging
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from retriever.encoders.encoder import TextEncoder, Vectors
from retriever.engine.cache import Answer, Key, Memory
from retriever.engine.result import Result
from retriever.index.exact import Rows
from retriever.index.known import KnownFirst
from retriever.index.search import QUERIES_AT_ONCE
from retriever.index.spelling import is_abbreviation
from retriever.language.folding import fold
from retriever.ranking.calibration import Record
from retriever.ranking.cosine import rank_by_cosine
from retriever.ranking.learned import rank_by_model
from retriever.ranking.queries import Queries, View
from retriever.ranking.ranker import Ranker
from retriever.ranking.scorer import Scorer, rank_by_scorer
from retriever.ranking.shortlist import nearest_rows
from retriever.runtime.prefetch import ahead
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)


class _Encoded(NamedTuple):
    texts: list[str]  # As they are read.
    vectors: Vectors
    nearest: Rows | None


@dataclass(frozen=True)
class Pipeline:
    view: View
    encoder: TextEncoder
    ranker: Ranker | None  # None ranks by cosine.
    top_k: int
    precision: float
    head: Scorer | None  # It ranks in place of the ranker, which then gives only the confidence.
    memory: Memory
    settings: Hashable  # What the other fields were made from.

    def answer(self, texts: Sequence[str], *, watch: bool = True) -> list[Result]:
        """`watch` warns if the texts are unlike those of the calibration."""
        keys = {text: (fold(text), is_abbreviation(text)) for text in dict.fromkeys(texts)}
        distinct = [key for key in dict.fromkeys(keys.values()) if key[0]]
        threshold = self.ranker.threshold(self.precision) if self.ranker else None
        answers = self.memory.recall(self.settings, distinct)
        # The encoder runs texts of one token length together, so a batch of like lengths is quicker.
        new = sorted((key for key in distinct if key not in answers), key=lambda key: len(key[0]), reverse=True)
        batches = [new[start : start + QUERIES_AT_ONCE] for start in range(0, len(new), QUERIES_AT_ONCE)]
        with (
            progress("Normalizing", len(new), "texts") as advance,
            ahead(self._encode, batches) as encoded,
        ):
            for batch, ready in zip(batches, encoded, strict=True):
                found = dict(zip(batch, self._rank(batch, ready, threshold), strict=True))
                self.memory.keep(self.settings, found)
                answers |= found
                advance(len(batch))
        empty = Answer(Result(text="", flags=("empty_text",)), None)
        given = {text: answers.get(key, empty) for text, key in keys.items()}
        if watch and threshold is not None and self.ranker and self.ranker.record:
            likeness = (given[text].likeness for text in texts)
            self._watch(self.ranker.record, [value for value in likeness if value is not None], threshold)
        results = {text: answer.given_for(text) for text, answer in given.items()}
        return [results[text] for text in texts]

    def _encode(self, keys: Sequence[Key]) -> _Encoded:
        texts = [text for text, _ in keys]
        named = self._codes(texts) if self.ranker else {}
        read = [named.get(text, text) for text in texts]
        vectors = KnownFirst(self.view.index, self.encoder).encode(read)
        return _Encoded(read, vectors, nearest_rows(self.view, vectors) if self.ranker and not self.head else None)

    def _rank(self, keys: Sequence[Key], encoded: _Encoded, threshold: float | None) -> list[Answer]:
        read, vectors, nearest = encoded
        capitals = [capital for _, capital in keys]
        likeness: Sequence[float | None] = [None] * len(keys)
        if self.ranker is None:
            results = rank_by_cosine(self.view, read, capitals, vectors, self.top_k)
        else:
            queries = Queries.of(self.view, read, capitals, vectors, nearest)
            if self.head:
                results = rank_by_scorer(self.head, self.ranker.curve, queries, self.top_k, threshold)
            else:
                results, likeness = rank_by_model(self.ranker, queries, self.top_k, threshold)
        for at in self._barred(read):
            results[at] = flagged(results[at], "outside_restriction")
        for at, (text, _) in enumerate(keys):
            if text != read[at]:
                results[at] = flagged(results[at], "code")
            elif (flags := self._unread(text)) and fold(results[at].matched_text or "") != text:
                results[at] = flagged(results[at], *flags)
        return list(map(Answer, results, likeness))

    def _unread(self, text: str) -> list[str]:
        raised = {
            "unknown_characters": not readable(text, self.encoder),
            "truncated": self.encoder.cuts(text) or bool(self.head and self.head.cuts(text)),
        }
        return [flag for flag, holds in raised.items() if holds]

    def _barred(self, texts: Sequence[str]) -> list[int]:
        """The texts that are entries only of concepts outside the restriction."""
        if (permitted := self.view.permitted) is None:
            return []
        found = self.view.index.entries_with_texts(texts, self.view.index.allowed())
        return [at for at, text in enumerate(texts) if found[text] and not permitted[list(found[text])].any()]

    def _codes(self, texts: Sequence[str]) -> dict[str, str]:
        """A text that is a term's id or code, and no entry's text, is read as that term's name."""
        named = self.view.index.catalog.named_by_codes(text for text in texts if " " not in text)
        entries = self.view.entries(list(named))
        return {code: fold(name) for (code, name), same in zip(named.items(), entries, strict=True) if not same}

    def _watch(self, record: Record, likeness: Sequence[float], threshold: float) -> None:
        if threshold == math.inf:
            logger.warning(
                "The held-out texts do not show a precision of %g at any confidence, so nothing is auto. "
                "Lower --precision, or add examples.",
                self.precision,
                extra={"once": True},
            )
        elif shares := record.drift(likeness):
            logger.warning(
                "These texts look unlike the calibration data: %.0f%% are far from every entry, against %.0f%% there. "
                "The precision of auto may not hold. Label a sample of them and run `retriever calibrate`.",
                *(100 * share for share in shares),
                extra={"once": True},
            )


def readable(text: str, encoder: TextEncoder) -> bool:
    return text.isascii() or encoder.can_read(text)


def flagged(result: Result, *flags: str) -> Result:
    decision = "review" if result.decision == "auto" else result.decision
    return replace(result, flags=tuple(dict.fromkeys((*flags, *result.flags))), decision=decision)
