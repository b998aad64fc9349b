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
class Question:
    """A held-out text and its concepts. `seen` is IN: training has other synonyms or mentions of them."""

    text: str
    gold: frozenset[str]
    seen: bool

    def rank_among(self, concepts: Iterable[str]) -> int | None:
        return next((rank for rank, concept in enumerate(concepts, 1) if concept in self.gold), None)


@dataclass(frozen=True)
class StageData:
    """Each corpus comes with the questions that are asked of it, and the entries that may answer them."""

    stage: str
    corpora: list[Corpus]
    exams: list[tuple[list[Question], list[Item]]]
    held: Sequence[Coded] = ()  # The examples behind FT's questions.

    def terms_taught(self, recipe: Recipe) -> int:
        """In OP. A contrastive encoder learns from the synonyms, and the other heads from the names too."""
        return sum(len(corpus.items) - len(corpus.names) * (recipe.head == "contrastive") for corpus in self.corpora)

    @property
    def questions(self) -> list[Question]:
        return [question for questions, _ in self.exams for question in questions]


def pretraining_data(ontologies: Sequence[Ontology], recipe: Recipe) -> StageData:
    """A held-out synonym is hidden from every ontology, and is never a name of one."""
    whole = _corpora(ontologies, hidden=set())
    names = {item.text for corpus in whole for item in corpus.names}
    synonyms = sorted({item.text for corpus in whole for item in corpus.items} - names)
    hidden = set(Random(recipe.seed).sample(synonyms, _how_many(len(synonyms), recipe)))
    corpora = _corpora(ontologies, hidden)
    exams = []
    for before, corpus in zip(whole, corpora, strict=True):
        golds = ((text, frozenset(before.owners(text))) for text in sorted(hidden))
        questions = [Question(text, gold, all(len(corpus.terms[c]) > 1 for c in gold)) for text, gold in golds if gold]
        exams += [(questions, corpus.items)] if questions else []
    return StageData("op", corpora, exams)


def fine_tuning_data(ontology: Ontology, examples: Sequence[Coded], recipe: Recipe) -> StageData:
    """Whole documents are held out. Rows with no document are grouped by text, so that none is on both sides."""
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

    corpus = Corpus(ontology, (Item(fold(coded.text), coded.concept_id) for coded in kept))
    trained = {coded.concept_id for coded in kept}
    golds: dict[tuple[int, str], set[str]] = defaultdict(set)
    for coded in held:
        golds[id(coded.example), fold(coded.text)].add(coded.concept_id)
    questions = [Question(text, frozenset(gold), gold <= trained) for (_, text), gold in golds.items()]
    return StageData("ft", [corpus], [(questions, corpus.names)] if questions else [], held)


def scores_by_rank(questions: Sequence[Question], ranks: Sequence[int | None]) -> dict[str, Any] | None:
    """The score is the mean reciprocal rank, which on a few rows is steadier than accuracy."""
    if not questions:
        return None
    return {"score": mean_reciprocal_rank(ranks), **accuracies(questions, [rank == 1 for rank in ranks])}


def accuracies(questions: Sequence[Question], hits: Sequence[bool]) -> dict[str, Any]:
    scores = {}
    for name, seen in (("overall", (True, False)), ("in", (True,)), ("out", (False,))):
        own = [hit for question, hit in zip(questions, hits, strict=True) if question.seen in seen]
        scores[name] = {"n": len(own), "accuracy": sum(own) / len(own) if own else None}
    return scores


def held_out_digests(data: StageData) -> str:
    """The synonyms that OP did not see, so that a ranker can learn from them. Examples' texts leave no trace."""
    texts = {question.text for question in data.questions} if data.stage == "op" else ()
    return " ".join(sorted(map(short_digest, texts)))


def _corpora(ontologies: Sequence[Ontology], hidden: set[str]) -> list[Corpus]:
    return [Corpus(ontology, hidden=hidden, prefix=f"{n}/" if n else "") for n, ontology in enumerate(ontologies)]


def _how_many(count: int, recipe: Recipe) -> int:
    wanted = min(int(recipe.validation * count), _MOST_HELD_OUT)
    return wanted if wanted >= _LEAST_HELD_OUT else 0
