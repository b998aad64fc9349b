"""Judge each row of a coded file, and score the rows overall, IN, OUT and on new text."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from retriever.datasets.coding import parts_of, report, resolve_labels
from retriever.datasets.example import Example
from retriever.errors import RetrieverError
from retriever.metrics import accuracy_at, macro_f1, mean_reciprocal_rank
from retriever.normalizer import Normalizer
from retriever.ontology.labels import Labels
from retriever.ranking.calibration import DEFAULT_PRECISION
from retriever.ranking.result import Result

# How far down the candidates the reciprocal rank looks.
DEPTH = 10
SUBSETS = ("overall", "in", "out", "new_text")
MEASURES = ("accuracy", "accuracy_at_5", "mrr", "f1")

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Judged:
    """A row with its answers, one for each part of a composite mention."""

    example: Example
    gold: tuple[str, ...]  # Concept ids. A label that the ontology lacks stands as given; a row may have no label.
    answers: tuple[Result, ...]
    rank: int | None  # The depth at which every part has met a gold concept.
    seen: bool
    new_text: bool
    gold_llts: tuple[str, ...] = ()  # Only in a file that is coded to LLTs.

    @property
    def auto(self) -> bool:
        return all(answer.decision == "auto" for answer in self.answers)

    @property
    def confidence(self) -> float | None:
        """That every part is right."""
        known = [answer.confidence for answer in self.answers if answer.confidence is not None]
        return math.prod(known) if known else None

    @property
    def llt_right(self) -> bool:
        return all(answer.llt_code in self.gold_llts for answer in self.answers)

    @property
    def subset(self) -> str:
        return "unlabelled" if not self.gold else "in" if self.seen else "out"

    def belongs_to(self, subset: str) -> bool:
        return bool(self.gold) and (subset in ("overall", self.subset) or (subset == "new_text" and self.new_text))


def judge(
    normalizer: Normalizer,
    examples: Sequence[Example],
    *,
    train: Sequence[Example] | None = None,
    sources: Iterable[str] | None = None,
    ranker: str | None = None,
    precision: float = DEFAULT_PRECISION,
) -> list[Judged]:
    """Answer every row. IN and OUT follow `train` or, without it, what the index and its encoder learned from."""
    labels = Labels(normalizer.ontology)
    if train is None:
        learned = normalizer._learned_concepts()
    else:
        known = resolve_labels(train, labels, fate="not counted as seen")
        learned = {label.target.concept_id for found in known for label in found if label.target}
    resolved = resolve_labels(examples, labels, fate="no answer can hit them")
    if not any(resolved):
        raise RetrieverError("No row has a label, so there is nothing to score. Check --label-column.")
    report(
        [example for example, targets in zip(examples, resolved, strict=True) if not targets],
        "with no label, not scored",
    )

    parts = [parts_of(example.text) for example in examples]
    texts = [part for row in parts for part in row]
    results = iter(normalizer.normalize(texts, top_k=DEPTH, sources=sources, ranker=ranker, precision=precision))
    entries = normalizer._known_texts(texts)
    # A PT's code and name are also an LLT's. They mean that LLT only in a file that is coded to LLTs elsewhere.
    by_llt = any(t.code not in ("", t.concept_id) for found in resolved for label in found if (t := label.target))
    judged = []
    for example, targets, row in zip(examples, resolved, parts, strict=True):
        gold = tuple(dict.fromkeys(label.target.concept_id if label.target else label.text for label in targets))
        answers = tuple(next(results) for _ in row)
        llts = tuple(t.code or t.concept_id for label in targets if (t := label.target)) if by_llt else ()
        new_text = not entries.issuperset(row)
        judged.append(Judged(example, gold, answers, _rank(answers, gold), learned.issuperset(gold), new_text, llts))
    return judged


def score(judged: Sequence[Judged]) -> dict[str, Scores]:
    """Each subset's `n` and measures, as fractions. An empty subset has None for each measure."""
    return {subset: _measure([row for row in judged if row.belongs_to(subset)]) for subset in SUBSETS}


def _rank(answers: Sequence[Result], gold: tuple[str, ...]) -> int | None:
    ranks = [next((at for at, c in enumerate(answer.candidates, 1) if c.concept_id in gold), 0) for answer in answers]
    return max(ranks) if all(ranks) else None


def _measure(rows: Sequence[Judged]) -> Scores:
    if not rows:
        return {"n": 0, **dict.fromkeys(MEASURES)}
    ranks = [row.rank for row in rows]
    # For F1 a row has one label: the set of its gold concepts. A right answer predicts that set.
    gold = [frozenset(row.gold) for row in rows]
    predicted = [
        label if row.rank == 1 else frozenset(answer.concept_id for answer in row.answers if answer.concept_id) or None
        for row, label in zip(rows, gold, strict=True)
    ]
    measures = (accuracy_at(ranks, 1), accuracy_at(ranks, 5), mean_reciprocal_rank(ranks), macro_f1(gold, predicted))
    return {"n": len(rows), **dict(zip(MEASURES, measures, strict=True))}
