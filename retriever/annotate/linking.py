"""Give a concept and a status to mentions that something else has found."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from retriever.annotate.mention import Mention, mention_of
from retriever.annotate.sentences import sentences_of
from retriever.annotate.statuses import statuses_at
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.language.abbreviations import definitions, expanded

Offsets = Sequence[tuple[int, int]]


def link(
    engine: Engine, options: QueryOptions, texts: Sequence[str], offsets: Sequence[Offsets]
) -> list[list[Mention]]:
    """For each text, a mention at each of its offsets. One that fits no concept has the decision "no_match"."""
    queries = []
    for text, own in zip(texts, offsets, strict=True):
        defined = definitions(text) if own else {}
        queries += [expanded(text[start:end], defined) for start, end in own]
    results = iter(engine.normalize(queries, options, warn=False))
    return [
        [mention_of(next(results), text, *at, status) for at, status in zip(own, _statuses(text, own), strict=True)]
        for text, own in zip(texts, offsets, strict=True)
    ]


def _statuses(text: str, offsets: Offsets) -> Iterator[str]:
    sentences = list(sentences_of(text)) if offsets else []
    starts = [sentence.start for sentence in sentences]
    within: dict[int, list[tuple[int, int]]] = {}
    for start, end in offsets:
        within.setdefault(bisect_right(starts, start) - 1, []).append((start, end))
    found: dict[tuple[int, int], str] = {}
    for at, own in within.items():
        if at >= 0:
            found |= dict(zip(own, statuses_at(text, sentences[at], [[pair] for pair in own]), strict=True))
    return (found.get(pair, "present") for pair in offsets)
