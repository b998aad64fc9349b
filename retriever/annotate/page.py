"""An HTML page with each document's mentions marked in its text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from retriever.annotate.mention import Mention
from retriever.io.pages import load_template

_MOST_IN_NOTEBOOK = 20


class Piece(NamedTuple):
    """A stretch of text, the mentions that cover it with the shortest first, and those that end with it."""

    text: str
    covering: Sequence[Mention]
    ending: Sequence[Mention]


def page_html(documents: Iterable[Sequence[Mention]]) -> Iterator[str]:
    """A whole page, a piece at a time. Each document's mentions carry its `text` and `name`."""
    return load_template("annotations.html").generate(documents=documents, pieces_of=pieces_of)


def notebook_html(documents: Sequence[Sequence[Mention]]) -> str:
    """The first documents, as a part of somebody else's page."""
    shown, more = documents[:_MOST_IN_NOTEBOOK], max(0, len(documents) - _MOST_IN_NOTEBOOK)
    return load_template("annotated_texts.html").render(documents=shown, pieces_of=pieces_of, more=more)


def pieces_of(text: str, mentions: Sequence[Mention]) -> Iterator[Piece]:
    """Cut a text wherever a mention starts or ends, since mentions may overlap and HTML's elements may not."""
    starting = defaultdict(list)
    for mention in mentions:
        starting[mention.start].append(mention)
    covering: list[Mention] = []
    for start, end in pairwise(sorted({0, len(text), *starting, *(mention.end for mention in mentions)})):
        covering = [mention for mention in (*covering, *starting.get(start, ())) if mention.end > start]
        shortest_first = sorted(covering, key=lambda mention: mention.end - mention.start)
        yield Piece(text[start:end], shortest_first, [mention for mention in covering if mention.end == end])
