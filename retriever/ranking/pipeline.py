"""Answer a batch of texts: fold, encode, rank and decide, each distinct text once."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from retriever.encoders.encoder import TextEncoder
from retriever.folding import fold
from retriever.index.search import QUERIES_AT_ONCE
from retriever.index.spelling import is_abbreviation
from retriever.progress import progress
from retriever.ranking.calibration import Record
from retriever.ranking.cosine import rank_by_cosine
from retriever.ranking.learned import rank_by_model
from retriever.ranking.queries import Queries, View
from retriever.ranking.ranker import Ranker
from retriever.ranking.result import Result
from retriever.ranking.scorer import Scorer, rank_by_scorer

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 2048

Key = tuple[str, bool]  # All of a text that counts: its folded form, and whether it is written as an abbreviation.


@dataclass(frozen=True)
class Pipeline:
    view: View
    encoder: TextEncoder
    ranker: Ranker | None  # None ranks by cosine.
    top_k: int
    precision: float
    head: Scorer | None = None  # It ranks in place of the ranker, which then gives only the confidence.

    def answer(self, texts: Sequence[str], *, watch: bool = True) -> list[Result]:
        """`watch` warns if the texts are unlike those of the calibration."""
        keys = {text: (fold(text), is_abbreviation(text)) for text in dict.fromkeys(texts)}
        distinct = [key for key in dict.fromkeys(keys.values()) if key[0]]
        threshold = self.ranker.threshold(self.precision) if self.ranker else None
        results: dict[Key, Result] = {}
        likeness: dict[Key, float] = {}
        with progress("Normalizing", len(distinct), "texts") as advance:
            for start in range(0, len(distinct), _TEXTS_AT_ONCE):
                chunk = distinct[start : start + _TEXTS_AT_ONCE]
                found, alike = self._answer(chunk, threshold)
                results.update(zip(chunk, found, strict=True))
                likeness.update(zip(chunk, alike, strict=False))
                advance(len(chunk))
        if watch and threshold is not None and self.ranker and self.ranker.record:
            self._watch(self.ranker.record, [likeness[keys[t]] for t in texts if keys[t] in likeness], threshold)
        empty = Result(text="", flags=("empty_text",))
        return [replace(results.get(keys[text], empty), text=text) for text in texts]

    def _answer(self, keys: Sequence[Key], threshold: float | None) -> tuple[list[Result], list[float]]:
        texts, capitals = [text for text, _ in keys], [capital for _, capital in keys]
        named = self._codes(texts) if self.ranker else {}
        read = [named.get(text, text) for text in texts]
        vectors = self.encoder.encode(read)
        results: list[Result] = []
        likeness: list[float] = []
        if self.ranker is None:
            results = rank_by_cosine(self.view, read, capitals, vectors, self.top_k)
        else:
            for start in range(0, len(read), QUERIES_AT_ONCE):
                batch = slice(start, start + QUERIES_AT_ONCE)
                queries = Queries.of(self.view, read[batch], capitals[batch], vectors[batch])
                if self.head:
                    results += rank_by_scorer(self.head, self.ranker.curve, queries, self.top_k, threshold)
                else:
                    found, alike = rank_by_model(self.ranker, queries, self.top_k, threshold)
                    results += found
                    likeness += alike
        for at in self._barred(read):
            results[at] = flagged(results[at], "outside_restriction")
        for at, text in enumerate(texts):
            if text in named:
                results[at] = flagged(results[at], "code")
            elif not readable(text, self.encoder) and fold(results[at].matched_text or "") != text:
                results[at] = flagged(results[at], "unknown_characters")
        return results, likeness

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
            )
        elif shares := record.drift(likeness):
            logger.warning(
                "These texts look unlike the calibration data: %.0f%% are far from every entry, against %.0f%% there. "
                "The precision of auto may not hold. Label a sample of them and run `retriever calibrate`.",
                *(100 * share for share in shares),
            )


def readable(text: str, encoder: TextEncoder) -> bool:
    return text.isascii() or encoder.can_read(text)


def flagged(result: Result, *flags: str) -> Result:
    decision = "review" if result.decision == "auto" else result.decision
    return replace(result, flags=tuple(dict.fromkeys((*flags, *result.flags))), decision=decision)
