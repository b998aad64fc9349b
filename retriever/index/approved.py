"""Approved terms: a team's rules that a text is always coded to certain concepts. They are looked up, not searched."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from retriever.language.folding import fold

_FILE = "approved.json"


@dataclass(frozen=True, slots=True)
class ApprovedTerm:
    """A text, with its context if it has any, and all the concepts that it is coded to."""

    text: str
    concepts: Mapping[str, str]  # For each concept's id, the code of its lower-level term (LLT), or "".


ApprovedTerms = Mapping[str, ApprovedTerm]  # By folded text.


def by_folded_text(terms: Iterable[ApprovedTerm]) -> dict[str, ApprovedTerm]:
    """Key terms for looking them up. Of two with one text, the later holds.

    >>> by_folded_text([ApprovedTerm("SOB", {"1": ""}), ApprovedTerm("sob", {"2": ""})])
    {'sob': ApprovedTerm(text='sob', concepts={'2': ''})}
    """
    return {fold(term.text): term for term in terms}


def open_approved(folder: Path) -> ApprovedTerms:
    return by_folded_text(ApprovedTerm(*term) for term in json.loads((folder / _FILE).read_bytes()))


def save_approved(terms: ApprovedTerms, folder: Path) -> None:
    (folder / _FILE).write_text(json.dumps([[term.text, term.concepts] for term in terms.values()]), encoding="utf-8")
