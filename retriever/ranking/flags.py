"""The reasons why an answer must not be coded blindly. Any flag keeps an answer from being `auto`."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from retriever.index.entries import BROADER, Entry
from retriever.language.composites import lists_findings
from retriever.language.folding import fold
from retriever.language.negation import is_negated
from retriever.language.opposites import narrows, opposes
from retriever.ontology.concept import Concept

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
    two_terms: bool  # The text is a term of one concept and then a term of another.


def flags_of(match: Match) -> tuple[str, ...]:
    """The flags that come from comparing a text with its answer, and the matched entry with others of that text."""
    raised = _wording(match) | _rivals(match)
    raised["broader_concept"] = match.entry.source == "lexicon" and match.entry.scope == BROADER
    return tuple(flag for flag, holds in raised.items() if holds)


def _wording(match: Match) -> dict[str, bool]:
    text, entry, concept = match.text, match.entry, match.concept
    own = [other for other in match.namesakes if other.concept_id == concept.id] if text == entry.folded else []
    abbreviation = {"abbreviation": match.case_differs and not any(other.votes for other in own)}
    # A term or a phrase is taken at its word. An example may be a slip, or one of the findings of its text.
    if any(other.is_term or _is_phrase(other) for other in own):
        return abbreviation
    terms, phrase = _terms(concept), [entry.folded] if _is_phrase(entry) else []
    return {
        "negation": is_negated(text, entry.folded, terms),
        "opposite": opposes(text, entry.folded)
        or (entry.source != "name" and opposes(text, terms[0]))
        or (narrows(text, entry.folded) and narrows(text, terms[0])),
        "several_findings": match.two_terms or lists_findings(text, [*terms, *phrase]),
        **abbreviation,
    }


def _is_phrase(entry: Entry) -> bool:
    """Whether the entry is the lexicon's wording for its very concept."""
    return entry.source == "lexicon" and entry.scope == "exact"


@lru_cache(maxsize=4096)
def _terms(concept: Concept) -> tuple[str, ...]:
    return tuple(map(fold, (concept.name, *(synonym.text for synonym in concept.synonyms))))


def _rivals(match: Match) -> dict[str, bool]:
    if len(match.namesakes) == 1:
        return {}
    named = {entry.concept_id for entry in match.namesakes if entry.is_term}
    phrased = {entry.concept_id for entry in match.namesakes if _is_phrase(entry)}
    votes = Counter({entry.concept_id: entry.votes for entry in match.namesakes if entry.votes})
    enough = _AGREEMENT * votes.total()
    return {
        "shared_name": len(named) > 1 or (len(phrased) > 1 and not votes),
        "examples_disagree": len(votes) > 1 and votes[match.concept.id] < enough,
        "examples_contradict_term": bool(named and votes)
        and (match.concept.id not in named or sum(votes[concept_id] for concept_id in named) < enough),
    }
