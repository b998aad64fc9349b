"""From documents to proposals: the few spans that are worth the ranker's time."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from retriever.annotate.company import ANY
from retriever.annotate.knowledge import Knowledge
from retriever.annotate.sentences import Sentence, sentences_of
from retriever.annotate.spans import Span, coordinated, runs
from retriever.annotate.words import Abbreviations, Word


class Passage(NamedTuple):
    """A sentence of a document, with its words."""

    sentence: Sentence
    words: Sequence[Word]


class Proposal(NamedTuple):
    """A span of a passage, its offsets in the document, and the text that the ranker is asked about."""

    span: Span
    start: int
    end: int
    query: str
    rows: Sequence[int]  # Some entries that have its meanings, or nearly.


def passages_of(knowledge: Knowledge, text: str) -> Iterator[Passage]:
    """A document's sentences, read. The name of a section, such as "Allergies:", has no words."""
    defined = Abbreviations.of(text)
    for sentence in sentences_of(text):
        words = knowledge.reader.words(text, sentence.body, sentence.end, defined)
        yield Passage(sentence, list(map(knowledge.corrected, words)))


def propose(knowledge: Knowledge, words: Sequence[Word]) -> list[Proposal]:
    """The spans of a sentence that have the meanings of some entry, or nearly."""
    expressions = list(knowledge.reader.expressions(words))
    inside = {at for places, _ in expressions for at in places}
    ties = [ANY if at in inside else knowledge.company.ties(word.meanings) for at, word in enumerate(words)]
    proposals = []
    for span in chain(runs(words, ties, expressions), coordinated(words, ties, expressions)):
        varied = len(span.places) > 1 and not (span.joined or span.narrowed)
        rows: list[int] = []
        for table in knowledge.tables:
            rows += table.rows(span.meanings, varied)
        if rows and not _repeats(span, words):
            start, end = words[span.places[0]].start, words[span.places[-1]].end
            proposals.append(Proposal(span, start, end, span.text(words), rows))
    return proposals


def _repeats(span: Span, words: Sequence[Word]) -> bool:
    """Whether a word of a span with a gap adds nothing to the others, as in "cataract ... cataract"."""
    meanings = [meaning for at in span.places for meaning in words[at].meanings] if span.own else []
    return len(meanings) > len(set(meanings))
