"""Negatives for an anchor: drawn at random, from its relatives, or from the terms that the encoder confuses with it."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.samplers import draw_negative
from retriever.encoders.encoder import Encoder
from retriever.index.exact import exact_shortlist
from retriever.index.index import ANN_FROM

_HARDEST = 10
_SHORTLIST = 32
_QUERIES_AT_ONCE = 512
_TRIES = 10

Draw = Callable[[Item], Item | None]


def random_negatives(corpus: Corpus, pool: Sequence[Item], random: Random) -> Draw:
    """Return a function that draws any allowed text of the pool."""
    return lambda anchor: draw_negative(corpus, anchor, pool, random)


def hierarchy_negatives(corpus: Corpus, pool: Sequence[Item], random: Random) -> Draw:
    """Return a function that draws a term of a sibling, a parent or a child, or a random one if there is none."""

    def draw(anchor: Item) -> Item | None:
        parents = corpus.parents[anchor.concept]
        kinds = [parents, corpus.children.get(anchor.concept, []), *(corpus.children[parent] for parent in parents)]
        if kinds := [relatives for relatives in kinds if relatives]:
            for _ in range(_TRIES):
                relative = random.choice(random.choice(kinds))
                if relative in corpus.terms:
                    item = Item(random.choice(corpus.terms[relative]), relative)
                    if corpus.can_contrast(anchor, item):
                        return item
        return draw_negative(corpus, anchor, pool, random)

    return draw


def mined_negatives(
    corpus: Corpus, pool: Sequence[Item], random: Random, anchors: Sequence[Item], encoder: Encoder
) -> Draw:
    """Return a function that draws one of an anchor's ten nearest wrong terms, favouring the nearer ones."""
    vectors = encoder.encode([item.text for item in pool])
    ann = None
    if len(pool) >= ANN_FROM:
        from retriever.index.ann import Ann

        ann = Ann.build(vectors, seed=0)
    distinct = list(dict.fromkeys(anchors))
    all_queries = encoder.encode([anchor.text for anchor in distinct])
    hardest: dict[Item, list[Item]] = {}
    pending = list(range(len(distinct)))
    # A concept with hundreds of synonyms fills a short list by itself, so those anchors get a longer one.
    for size in (_SHORTLIST, 16 * _SHORTLIST):
        for start in range(0, len(pending), _QUERIES_AT_ONCE):
            batch = pending[start : start + _QUERIES_AT_ONCE]
            queries = all_queries[batch]
            shortlists = ann.shortlist(queries, size) if ann else exact_shortlist(vectors, queries, size)
            for at, query, shortlist in zip(batch, queries, shortlists, strict=True):
                rows = np.sort(shortlist[shortlist >= 0])
                nearest = (pool[row] for row in rows[np.argsort(-(vectors[rows] @ query), kind="stable")].tolist())
                hardest[distinct[at]] = [item for item in nearest if corpus.can_contrast(distinct[at], item)][:_HARDEST]
        pending = [at for at in pending if not hardest[distinct[at]]]

    def draw(anchor: Item) -> Item | None:
        if near := hardest[anchor]:
            return near[int(len(near) * random.random() ** 2)]
        return draw_negative(corpus, anchor, pool, random)

    return draw
