"""The reasons why an answer must not be coded blindly. Any flag keeps an answer from being `auto`."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from operator import or_

from retriever.folding import fold
from retriever.index.entries import Entry
from retriever.index.polarity import numbers_in, opposed, poles_of
from retriever.index.spelling import words_of
from retriever.ontology.concept import Concept
from retriever.ranking.composites import lists_findings
from retriever.ranking.negation import is_negated

# A text that was coded hundreds of times is miscoded now and then, which makes it no less sure.
_AGREEMENT = 0.9


@dataclass(frozen=True, slots=True)
class Match:
    """A folded text with its answer."""

    text: str
    concept: Concept
    entry: Entry
    namesakes: Collection[Entry]  # All entries with the entry's text, itself included.
    case_differs: bool  # The entry is an abbreviation, and the text is not written as one.


def flags_of(match: Match) -> tuple[str, ...]:
    raised = _wording(match) | _rivals(match)
    return tuple(flag for flag, holds in raised.items() if holds)


def _wording(match: Match) -> dict[str, bool]:
    text, entry, concept = match.text, match.entry, match.concept
    if text == entry.folded:
        # Someone has said what this very text means. An example may still be a slip.
        own = [other for other in match.namesakes if other.concept_id == concept.id]
        slip = all(other.source == "example" for other in own) and _opposes(text, fold(concept.name))
        return {"opposite": slip, "abbreviation": match.case_differs and not any(other.votes for other in own)}
    terms = (concept.name, *(synonym.text for synonym in concept.synonyms))
    return {
        "negation": is_negated(text, entry.folded, terms),
        "opposite": _opposes(text, entry.folded) or (entry.source != "name" and _opposes(text, fold(concept.name))),
        "several_findings": lists_findings(text, entry.folded if entry.source != "example" else fold(concept.name)),
        "abbreviation": match.case_differs,
    }


def _rivals(match: Match) -> dict[str, bool]:
    if len(match.namesakes) == 1:
        return {}
    named = {entry.concept_id for entry in match.namesakes if not entry.votes}
    votes = Counter({entry.concept_id: entry.votes for entry in match.namesakes if entry.votes})
    enough = _AGREEMENT * votes.total()
    return {
        "shared_name": len(named) > 1,
        "examples_disagree": len(votes) > 1 and votes[match.concept.id] < enough,
        "examples_contradict_term": bool(named and votes)
        and (match.concept.id not in named or sum(votes[concept_id] for concept_id in named) < enough),
    }


def _opposes(text: str, term: str) -> bool:
    if opposed(*(reduce(or_, map(poles_of, words_of(each)), 0) for each in (text, term))):
        return True
    if not (ours := numbers_in(text)):
        return False
    theirs = numbers_in(term)
    return bool(ours - theirs and theirs - ours)
