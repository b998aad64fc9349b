"""From documents to proposals: the few spans that are worth the ranker's time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from retriever.annotate.knowledge import Knowledge
from retriever.annotate.sentences import Sentence, sentences_of
from retriever.annotate.spans import Span, coordinated, runs
from retriever.annotate.words import Abbreviations, Word, WordReader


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


def passages_of(reader: WordReader, text: str) -> Iterator[Passage]:
    """A document's sentences, read."""
    defined = Abbreviations.of(text)
    for sentence in sentences_of(text):
        yield Passage(sentence, reader.words(text, sentence.start, sentence.end, defined))


def propose(knowledge: Knowledge, words: Sequence[Word]) -> list[Proposal]:
    """The spans of a sentence that have the meanings of some entry, or nearly."""
    spans = (*runs(words, knowledge.reader.expressions(words), knowledge.uses), *coordinated(words))
    return [
        Proposal(span, words[span.places[0]].start, words[span.places[-1]].end, span.text(words))
        for span in spans
        if knowledge.has(span.meanings, varied=len(span.places) > 1 and not span.joined) and not _repeats(span, words)
    ]


def _repeats(span: Span, words: Sequence[Word]) -> bool:
    """Whether a word of a span with a gap adds nothing to the others, as in "cataract ... cataract"."""
    return bool(span.own) and sum(len(words[at].meanings) for at in span.places) > len(span.meanings)
