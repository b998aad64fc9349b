"""Precision, recall and F1 of found mentions against marked ones."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from retriever.runtime.messages import counted

Located = tuple[int, int, str]  # A mention's start, end and concept.
MEASURES = {"overlap": "mentions, overlapping", "exact": "mentions, exact", "document": "documents' concepts"}


@dataclass
class Counts:
    """How many things were found and marked, and how many of each have a match among the others."""

    found: int = 0
    right: int = 0
    gold: int = 0
    recalled: int = 0

    def add_sets(self, found: set[Any], gold: set[Any]) -> None:
        self.add(len(found), len(found & gold), len(gold), len(found & gold))

    def add(self, found: int, right: int, gold: int, recalled: int) -> None:
        self.found, self.right = self.found + found, self.right + right
        self.gold, self.recalled = self.gold + gold, self.recalled + recalled

    def to_dict(self) -> dict[str, float]:
        precision, recall = self.right / max(self.found, 1), self.recalled / max(self.gold, 1)
        f1 = 2 * precision * recall / (precision + recall) if precision else 0.0
        return {"precision": precision, "recall": recall, "f1": f1, "found": self.found, "gold": self.gold}


def score(documents: Iterable[tuple[Collection[Located], Collection[Located]]]) -> dict[str, Any]:
    """Score pairs of found and marked mentions, one for each document. Counts are summed over the documents.

    >>> scores = score([({(0, 9, "a"), (20, 25, "b")}, {(5, 9, "a")})])
    >>> [round(scores[measure]["f1"], 2) for measure in MEASURES]
    [0.67, 0.0, 0.67]
    """
    counts, number = {measure: Counts() for measure in MEASURES}, 0
    for found, gold in ((set(found), set(gold)) for found, gold in documents):
        number += 1
        counts["overlap"].add(len(found), len(overlapping(found, gold)), len(gold), len(overlapping(gold, found)))
        counts["exact"].add_sets(found, gold)
        counts["document"].add_sets({concept for *_, concept in found}, {concept for *_, concept in gold})
    return {"documents": number} | {measure: own.to_dict() for measure, own in counts.items()}


def overlapping(ours: Iterable[Located], theirs: Iterable[Located]) -> set[Located]:
    """Those of our mentions that overlap one of theirs with the same concept."""
    by_concept = defaultdict(list)
    for start, end, concept in theirs:
        by_concept[concept].append((start, end))
    return {own for own in ours if any(start < own[1] and own[0] < end for start, end in by_concept[own[2]])}


def as_table(scores: dict[str, Any]) -> str:
    """The scores as `evaluate` prints them."""
    lines = [f"{counted(scores['documents'], 'document'):<22}  precision  recall      F1    found     gold"]
    for measure, title in MEASURES.items():
        row = "{precision:9.1%}  {recall:6.1%}  {f1:6.1%}  {found:7,}  {gold:7,}".format(**scores[measure])
        lines.append(f"{title:<22}  {row}")
    return "\n".join(lines)
