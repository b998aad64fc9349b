"""Each stage's data, split into what is trained on and what is held out for validation."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.recipe import Recipe
from retriever.datasets.coding import Coded
from retriever.language.folding import fold, short_digest
from retriever.ontology.ontology import Ontology
from retriever.ranking.metrics import mean_reciprocal_rank

DEPTH = 10
_MOST_HELD_OUT = 1000
# Fewer rows say too little to choose a checkpoint by, and are better spent on training.
_LEAST_HELD_OUT = 20


@dataclass(frozen=True)
class ValidationQuery:
    """A held-out text and its gold concepts. `seen` (IN) means that training has other texts of those concepts."""

    text: str
    gold: frozenset[str]
    seen: bool

    def rank_among(self, concepts: Iterable[str]) -> int | None:
        return next((rank for rank, concept in enumerate(concepts, 1) if concept in self.gold), None)


@dataclass(frozen=True)
class StageData:
    """The corpora that a stage trains on, and its validation sets, each of queries and the entries to search."""

    stage: str
    corpora: list[Corpus]
    validation_sets: list[tuple[list[ValidationQuery], list[Item]]]
    held_out_examples: Sequence[Coded] = ()  # In FT, the examples that the queries came from.

    def pretraining_size(self, recipe: Recipe) -> int:
        """Count the terms that OP learns: synonyms for a contrastive encoder, and names too for the other heads."""
        return sum(len(corpus.items) - len(corpus.names) * (recipe.head == "contrastive") for corpus in self.corpora)

    @property
    def held_out(self) -> list[ValidationQuery]:
        return [query for held_out, _ in self.validation_sets for query in held_out]


def pretraining_data(ontologies: Sequence[Ontology], recipe: Recipe) -> StageData:
    """Hold out some synonyms for OP. Each is hidden from every ontology, and none is a concept's name."""
    whole = _corpora(ontologies, hidden=set())
    names = {item.text for corpus in whole for item in corpus.names}
    synonyms = sorted({item.text for corpus in whole for item in corpus.items} - names)
    hidden = set(Random(recipe.seed).sample(synonyms, _how_many(len(synonyms), recipe)))
    corpora = _corpora(ontologies, hidden)
    validation_sets = []
    for before, corpus in zip(whole, corpora, strict=True):
        golds = ((text, frozenset(before.concepts_of(text))) for text in sorted(hidden))
        held_out = [
            ValidationQuery(text, gold, all(len(corpus.terms[c]) > 1 for c in gold)) for text, gold in golds if gold
        ]
        validation_sets += [(held_out, corpus.items)] if held_out else []
    return StageData("op", corpora, validation_sets)


def fine_tuning_data(ontology: Ontology, examples: Sequence[Coded], recipe: Recipe) -> StageData:
    """Hold out whole documents for FT. Rows with no document are grouped by text, so no text is on both sides."""
    documents: dict[tuple[str, str], list[Coded]] = defaultdict(list)
    for coded in examples:
        document = coded.example.document.strip()
        documents[document, "" if document else fold(coded.text)].append(coded)
    order = sorted(documents)
    Random(recipe.seed).shuffle(order)
    wanted = _how_many(len(examples), recipe)
    held: list[Coded] = []
    kept: list[Coded] = []
    for key in order:
        fits = len(held) < wanted and len(held) + len(documents[key]) <= 2 * wanted
        (held if fits else kept).extend(documents[key])
    if len(held) < _LEAST_HELD_OUT or not kept:
        held, kept = [], list(examples)

    corpus = corpus_of(ontology, kept, held)
    trained = {coded.concept_id for coded in kept}
    golds: dict[tuple[int, str], set[str]] = defaultdict(set)
    for coded in held:
        golds[id(coded.example), fold(coded.text)].add(coded.concept_id)
    held_out = [ValidationQuery(text, frozenset(gold), gold <= trained) for (_, text), gold in golds.items()]
    return StageData("ft", [corpus], [(held_out, corpus.names)] if held_out else [], held)


def corpus_of(ontology: Ontology, examples: Iterable[Coded], held_out: Iterable[Coded] = ()) -> Corpus:
    """The corpus of an ontology and these examples, which knows the texts of those that are held out."""
    mentions = (Item(fold(coded.text), coded.concept_id) for coded in examples)
    return Corpus(ontology, mentions, held_out=(fold(coded.text) for coded in held_out))


def scores_by_rank(held_out: Sequence[ValidationQuery], ranks: Sequence[int | None]) -> dict[str, Any] | None:
    """Score a validation by mean reciprocal rank, which on a few rows is steadier than accuracy."""
    if not held_out:
        return None
    return {"score": mean_reciprocal_rank(ranks), **accuracies(held_out, [rank == 1 for rank in ranks])}


def accuracies(held_out: Sequence[ValidationQuery], hits: Sequence[bool]) -> dict[str, Any]:
    """Compute the accuracy overall, on concepts seen in training (IN), and on the others (OUT)."""
    scores = {}
    for name, seen in (("overall", (True, False)), ("in", (True,)), ("out", (False,))):
        own = [hit for query, hit in zip(held_out, hits, strict=True) if query.seen in seen]
        scores[name] = {"n": len(own), "accuracy": sum(own) / len(own) if own else None}
    return scores


def held_out_digests(data: StageData) -> str:
    """Hash the synonyms that OP held out, so that a ranker can learn from them. Examples are never recorded."""
    texts = {query.text for query in data.held_out} if data.stage == "op" else ()
    return " ".join(sorted(map(short_digest, texts)))


def _corpora(ontologies: Sequence[Ontology], hidden: set[str]) -> list[Corpus]:
    return [Corpus(ontology, hidden=hidden, prefix=f"{n}/" if n else "") for n, ontology in enumerate(ontologies)]


def _how_many(count: int, recipe: Recipe) -> int:
    """The number of rows to hold out, of `count`."""
    wanted = min(int(recipe.validation * count), _MOST_HELD_OUT)
    return wanted if wanted >= _LEAST_HELD_OUT else 0
