"""Measure an ANN index against exact search, and give it the fewest probes that reach the wanted recall."""

import logging
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from retriever.encoders.encoder import Encoder, Vectors
from retriever.index.ann import Ann
from retriever.index.search import ROUNDING
from retriever.language.variants import vary
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

RECALL = 0.99
_QUERIES = 2000
_LEAST_EXAMPLES = 200
# The ranker reads two dozen neighbours, which need more probes than the nearest alone.
_LEAST_PROBES = 32
_RESCORED = (32, 64, 128, 256, 512, 1024)
_NO_LOSS = 0.001
_BLOCK_ROWS = 4096


def tuned_ann(vectors: Vectors, texts: Sequence[str], examples: Vectors, encoder: Encoder, seed: int) -> Ann:
    """The recall must hold on made-up queries and, where there are enough, on the users' own `examples`."""
    ann, random = Ann.build(vectors, seed), Random(seed)
    sets = {"made-up texts": encoder.encode(_made_up(texts, random))}
    if len(examples) >= _LEAST_EXAMPLES:
        sets["examples"] = examples[random.sample(range(len(examples)), min(_QUERIES, len(examples)))]
    trials = {name: trial for name, queries in sets.items() if len((trial := _trial(vectors, queries))[0])}

    def recalls(probes: int, rescored: int) -> dict[str, float]:
        tried = ann.with_settings(probes=probes, rescored=rescored)
        return {name: _recall(tried, vectors, *trial) for name, trial in trials.items()}

    def at_first(rescored: int) -> float:
        return min(recalls(min(_LEAST_PROBES, ann.lists), rescored).values(), default=1)

    # The codes of some encoders' vectors blur more than others', and then more of the shortlist must be rescored.
    enough = at_first(_RESCORED[-1]) - _NO_LOSS
    rescored = next(size for size in _RESCORED if at_first(size) >= enough)
    for probes in _ladder(ann.lists):
        if (worst := min((found := recalls(probes, rescored)).values(), default=1)) >= RECALL:
            break
    else:
        logger.warning(
            "Approximate search finds the nearest entry for only %.1f%% of trial texts. Consider --search exact.",
            100 * worst,
        )
    record = {name: {"n": len(trials[name][0]), "at_1": at_1} for name, at_1 in found.items()}
    return ann.with_settings(probes=probes, rescored=rescored, recall=record)


def _made_up(entries: Sequence[str], random: Random) -> list[str]:
    """Half are entries with a slip. Half are words of two entries, which lie between the clusters as lay texts do."""
    count = min(_QUERIES // 2, len(entries))
    slips, firsts, seconds = ([entry or "?" for entry in random.sample(entries, count)] for _ in range(3))
    mixed = [" ".join(random.choice(text.split()) for text in pair) for pair in zip(firsts, seconds, strict=True)]
    return [*(vary(text, random) for text in slips), *mixed]


def _trial(vectors: Vectors, queries: Vectors) -> tuple[Vectors, Vectors]:
    """The queries and their best cosines. One that is an entry is left out: it is found by its text."""
    best = np.full(len(queries), -1, dtype=np.float32)
    with progress("Searching exactly, for comparison", len(vectors), "entries") as advance:
        for start in range(0, len(vectors), _BLOCK_ROWS):
            np.maximum(best, (vectors[start : start + _BLOCK_ROWS] @ queries.T).max(axis=0), out=best)
            advance(_BLOCK_ROWS)
    return queries[best < 1 - ROUNDING], best[best < 1 - ROUNDING]


def _ladder(lists: int) -> Iterator[int]:
    probes = _LEAST_PROBES
    while probes < lists:
        yield probes
        probes += max(1, probes // 8)
    yield lists


def _recall(ann: Ann, vectors: Vectors, queries: Vectors, best: Vectors) -> float:
    found = ann.scored(vectors, queries, 1)[1].max(axis=1)
    return round(float(np.mean(found >= best - ROUNDING)), 4)
