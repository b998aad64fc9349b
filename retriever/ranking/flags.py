"""The reasons why an answer must not be coded blindly. Any flag keeps an answer from being `auto`."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from retriever.index.entries import BROADER, Entry
from retriever.language.comparison import (
    lookalikes,
    narrows,
    opposes,
    other_statuses,
    shifts,
    unexplained,
    without_sides,
)
from retriever.language.lexicon.meanings import Meaning
from retriever.language.reading import Reader, Reading
from retriever.language.words import is_symbol
from retriever.ontology.concept import Concept

# A text that was coded hundreds of times is miscoded now and then, which makes it no less sure.
_AGREEMENT = 0.9
_MOST_WORDS_NAMED = 8


@dataclass(frozen=True, slots=True)
class Match:
    """A text's reading with its answer."""

    text: Reading
    concept: Concept
    entry: Entry
    knows: Callable[[str, Meaning], bool] | None = None  # Whether the concept's entries have these meanings of a word.
    two_terms: bool = False  # The text is a term of one concept and then a term of another.
    is_word: Callable[[str], bool] | None = None  # Whether a token is a real word, and so no misspelling.


def status_flag(status: str) -> str:
    """The flag of a finding that has this status."""
    return "negation" if status == "absent" else status


def wording_flags(match: Match, reader: Reader) -> Iterator[str]:
    """The flags that come from comparing what a text says with what its answer does."""
    text, concept, entry = match.text, match.concept, reader.read(match.entry.text)
    name = reader.read(concept.name)
    # A term or a phrase is taken at its word. An example may be a slip, or one of the findings of its text.
    terms = _terms_of(concept, reader) if text.statuses or text.findings > 1 else [name]
    terms += [entry] if match.entry.is_term or is_phrase(match.entry) else []
    yield from map(status_flag, other_statuses(text, entry, terms))
    # The side that an example or a phrase happens to name is not the concept's.
    contradicts = opposes(text, entry if match.entry.is_term else without_sides(entry)) or opposes(text, name)
    if opposite := contradicts or shifts(text, entry) or (narrows(text, entry) and narrows(text, name)):
        yield "opposite"
    if match.two_terms or (text.findings > 1 and all(unexplained(text, [term]) for term in terms)):
        yield "several_findings"
    explaining = [name] if entry.findings > 1 and match.entry.votes and text.findings < 2 else [entry, name]
    words = [word.text for word in unexplained(text, explaining, match.knows)]
    # A phrase that stands under a broader concept explains the text's words, but the concept itself may not.
    if match.entry.source == "lexicon" and match.entry.scope == BROADER and unexplained(text, [name], match.knows):
        yield "broader_concept"
    # A text with no word in common is a paraphrase or a miss, and the confidence tells which.
    if opposite or (len(words) == len(text.words) and text.findings < 2 and not text.shares_words(entry)):
        words = []
    words += [] if opposite else lookalikes(text, entry, match.is_word or reader.is_word)
    words += sorted(filter(is_symbol, text.tokens - entry.tokens))
    yield from left_out(text, concept, reader, words)


def left_out(text: Reading, concept: Concept, reader: Reader, words: Sequence[str] = ()) -> Iterator[str]:
    """The flag that names these words, and those of any outcome that no term of the concept itself tells of."""
    told = {kind for term in _terms_of(concept, reader) for kind in term.outcomes.values()} if text.outcomes else ()
    outcomes = [word for word, kind in text.outcomes.items() if kind not in told]
    if words or outcomes:
        yield "left_out:" + " ".join(dict.fromkeys([*" ".join(words).split()[:_MOST_WORDS_NAMED], *outcomes]))


def entry_flags(entry: Entry, namesakes: Collection[Entry]) -> Iterator[str]:
    """The flags that come from the matched entry, and from comparing it with all entries of its text."""
    named = {other.concept_id for other in namesakes if other.is_term}
    phrased = {other.concept_id for other in namesakes if is_phrase(other)}
    votes = Counter({other.concept_id: other.votes for other in namesakes if other.votes})
    enough = _AGREEMENT * votes.total()
    raised = {
        "shared_name": len(named) > 1 or (len(phrased) > 1 and not votes),
        "examples_disagree": len(votes) > 1 and votes[entry.concept_id] < enough,
        "examples_contradict_term": bool(named and votes)
        and (entry.concept_id not in named or sum(votes[concept_id] for concept_id in named) < enough),
    }
    return (flag for flag, holds in raised.items() if holds)


def is_phrase(entry: Entry) -> bool:
    """Whether the entry is the lexicon's wording for its very concept."""
    return entry.source == "lexicon" and entry.scope == "exact"


def _terms_of(concept: Concept, reader: Reader) -> list[Reading]:
    """The readings of the name and the synonyms. Most texts say nothing for which one of them must vouch."""
    return [reader.read(term) for term in (concept.name, *(synonym.text for synonym in concept.synonyms))]
