"""Samplers. Each yields one epoch lazily, in groups whose samples belong in one batch.

In ontology pretraining ("op") they draw on names and synonyms, and in fine-tuning ("ft") on the examples.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from retriever.contrastive.corpus import Corpus, Item

_PAIRS_PER_CONCEPT = 50  # SapBERT's limit.
_TRIPLES_PER_FACT = 8  # CODER's limit.
_SYNONYMS_PER_CONCEPT = 8
_REPEATS_PER_MENTION = 3
_TRIES = 20


class Sample(NamedTuple):
    """Two texts that form a "positive" pair, a "negative" pair, or the head and tail of a "relation".

    A "parent" pair is a positive pair whose anchor is a term of a child concept, labelled with the parent's id.
    """

    kind: str
    anchor: Item
    other: Item
    negatives: tuple[Item, ...] = ()  # For a relation, the corrupted tail.
    variant: str = ""  # What is encoded in place of the anchor's text, if noise changed it.

    @property
    def attracts(self) -> bool:
        """Whether training pulls the two texts together."""
        return self.kind in ("positive", "parent")


_Sampler = Callable[[Corpus, str, Random], Iterator[list[Sample]]]


def sapbert(corpus: Corpus, stage: str, random: Random) -> Iterator[list[Sample]]:
    """Pairs of one concept's terms, or each mention with its concept's terms."""
    if stage == "op":
        for concept, texts in corpus.terms.items():
            yield from _positive_pairs(concept, texts, _PAIRS_PER_CONCEPT, random)
        return
    for mention in dict.fromkeys(corpus.mentions):
        terms = [text for text in corpus.terms[mention.concept] if text != mention.text]
        for at in _sample_positions(len(terms), _PAIRS_PER_CONCEPT, random):
            yield [Sample("positive", mention, Item(terms[at], mention.concept))]


def coder(corpus: Corpus, stage: str, random: Random) -> Iterator[list[Sample]]:
    """Term-term positives and negatives, and RO triples of concepts that share a parent."""
    items = corpus.items if stage == "op" else list(dict.fromkeys(corpus.mentions))
    texts: dict[str, list[str]] = defaultdict(list)
    for item in items:
        texts[item.concept].append(item.text)
    for concept, own in texts.items():
        yield from _positive_pairs(concept, own, max(_PAIRS_PER_CONCEPT, len(own)), random)

    drawn = ((item, draw_negative(corpus, item, items, random)) for item in items)
    pairs = (sorted(pair, key=lambda item: item.concept) for pair in ((a, b) for a, b in drawn if b))
    for first, second in dict.fromkeys(map(tuple, pairs)):
        yield [Sample("negative", first, second)]

    families = {parent: [c for c in children if c in texts] for parent, children in corpus.children.items()}
    facts = set()
    for concept in texts:
        if siblings := [families[parent] for parent in corpus.parents[concept] if len(families[parent]) > 1]:
            sibling = next(c for c in random.sample(random.choice(siblings), 2) if c != concept)
            head, tail = fact = tuple(sorted((concept, sibling)))
            if fact not in facts:
                facts.add(fact)
                yield _triples(corpus, texts, head, tail, random)


def triplet(corpus: Corpus, stage: str, random: Random) -> Iterator[list[Sample]]:
    """Each synonym with its name or another synonym, or each mention with its name. Negatives are added later.

    The limits keep a common concept or a common text from crowding out the rare ones.
    """
    if stage == "ft":
        for mention, count in Counter(corpus.mentions).items():
            name = Item(corpus.terms[mention.concept][0], mention.concept)
            for _ in range(min(count, _REPEATS_PER_MENTION)):
                yield [Sample("positive", mention, name)]
        return
    for concept, texts in corpus.terms.items():
        for at in _sample_positions(len(texts) - 1, _SYNONYMS_PER_CONCEPT, random):
            partner = 0 if random.random() < 0.5 else (at + 2 + random.randrange(len(texts) - 1)) % len(texts)
            pair = Item(texts[at + 1], concept), Item(texts[partner], concept)
            yield [Sample("positive", *pair) if random.random() < 0.7 else Sample("positive", pair[1], pair[0])]


def parent_pairs(corpus: Corpus, share: float, random: Random) -> Iterator[list[Sample]]:
    """A term with a term of its parent, so that a text too specific for any concept falls back on a broader one."""
    for concept, texts in corpus.terms.items():
        parents = [parent for parent in corpus.parents[concept] if parent in corpus.terms]
        if parents and random.random() < share:
            parent = random.choice(parents)
            yield [
                Sample("parent", Item(random.choice(texts), parent), Item(random.choice(corpus.terms[parent]), parent))
            ]


def with_example_pairs(groups: list[list[Sample]], corpus: Corpus, share: float, random: Random) -> list[list[Sample]]:
    """Pair a share of the mentions with another mention of their concept, since queries search examples too."""
    mentions: dict[str, list[Item]] = defaultdict(list)
    for mention in dict.fromkeys(corpus.mentions):
        mentions[mention.concept].append(mention)

    def paired(sample: Sample) -> Sample:
        if sample.kind != "positive" or sample.anchor.concept not in mentions:
            return sample
        partner = random.choice(mentions[sample.anchor.concept])
        return sample._replace(other=partner) if partner != sample.anchor and random.random() < share else sample

    return [[paired(sample) for sample in group] for group in groups]


SAMPLERS: dict[str, _Sampler] = {"triplet": triplet, "sapbert": sapbert, "coder": coder}


def draw_negative(corpus: Corpus, anchor: Item, items: Sequence[Item], random: Random) -> Item | None:
    """Draw a random item that may be a negative for `anchor`, or give up after a few tries."""
    for _ in range(_TRIES):
        if corpus.can_contrast(anchor, item := random.choice(items)):
            return item
    return None


def _sample_positions(count: int, most: int, random: Random) -> list[int]:
    """Draw up to `most` numbers below `count`, in order."""
    return sorted(random.sample(range(count), min(count, most)))


def _positive_pairs(concept: str, texts: Sequence[str], most: int, random: Random) -> Iterator[list[Sample]]:
    """Draw up to `most` pairs of texts by their numbers, without listing all pairs."""
    for number in _sample_positions(math.comb(len(texts), 2), most, random):
        second = (1 + math.isqrt(1 + 8 * number)) // 2
        first = number - math.comb(second, 2)
        yield [Sample("positive", Item(texts[first], concept), Item(texts[second], concept))]


def _triples(corpus: Corpus, texts: dict[str, list[str]], head: str, tail: str, random: Random) -> list[Sample]:
    """Draw CODER's relation triples for two sibling concepts, each with a corrupted tail."""
    # CODER never checks that a corrupted tail is false. Here it shares no parent with the head.
    parents = set(corpus.parents[head])
    samples = []
    for number in _sample_positions(len(texts[head]) * len(texts[tail]), _TRIPLES_PER_FACT, random):
        at_head, at_tail = divmod(number, len(texts[tail]))
        pair = Item(texts[head][at_head], head), Item(texts[tail][at_tail], tail)
        drawn = (draw_negative(corpus, pair[0], corpus.names, random) for _ in range(_TRIES))
        false = next((item for item in drawn if item and parents.isdisjoint(corpus.parents[item.concept])), None)
        if corpus.can_contrast(*pair):
            samples.append(Sample("relation", *pair, (false,) if false else ()))
    return samples
