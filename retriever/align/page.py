"""The page of `align --report`, which shows each pair of sections side by side."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import wrap

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from retriever.align.document import Section
from retriever.align.lexical import WORD, tfidf, words
from retriever.align.pairs import Alignment, Pair
from retriever.align.settings import Settings
from retriever.io.pages import load_template, write_page
from retriever.io.tables.output import link_target

_SHOWN_WHOLE = 1200  # Characters. Of a longer partner, the row shows the nearest passages.
_PASSAGES, _LONGEST_PASSAGE = 4, 400


class Page:
    """Collects aligned documents. Each is rendered as it comes, so that its unused sections do not stay in memory."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._documents: list[tuple[str, str]] = []  # Each document's name and markup.

    def add(self, alignment: Alignment) -> None:
        document, pairs = alignment.document, alignment.pairs
        partners = dict.fromkeys(pair.best.section for pair in pairs if pair.best)
        # Several rows may share a long partner, which the page holds once.
        long = [section for section in partners if len(section.text) > _SHOWN_WHOLE]
        candidates = document.sources if self._settings.for_targets else document.targets
        markup = load_template("aligned_document.html").render(
            document=document,
            rows=[(pair, _shown_passages(pair)) for pair in pairs],
            popovers={section: f"s{len(self._documents)}-{at}" for at, section in enumerate(long)},
            unused=[section for section in candidates if section not in partners],
            shared_runs=_shared_runs,
        )
        self._documents.append((document.name.casefold(), markup))

    def write(self, path: Path) -> None:
        documents = [markup for _, markup in sorted(self._documents, key=lambda document: document[0])]
        write_page("alignment.html", link_target(path), documents=documents, settings=self._settings)


def _shown_passages(pair: Pair) -> list[str]:
    """The partner's whole text or, if it is long, the passages that are most like the query."""
    if pair.best is None or len(pair.best.section.text) <= _SHOWN_WHOLE:
        return [pair.best.section.text] if pair.best else []
    sentences = re.split(r"(?<=[.?!])\s+(?![a-z])|\n+", pair.best.section.text)
    passages = list(dict.fromkeys(piece for sentence in sentences for piece in wrap(sentence, _LONGEST_PASSAGE)))
    scores = tfidf([pair.query], [Section("", passage, "") for passage in passages])[0]
    return [passages[at] for at in sorted(np.argsort(-scores, kind="stable")[:_PASSAGES])]


def _shared_runs(text: str, other: str) -> Iterator[tuple[str, bool]]:
    """Cut `text` into runs, and say of each whether its words are in `other` too. Stop words do not count.

    >>> list(_shared_runs("Keep the red tablets cool.", "The tablet is red"))
    [('Keep the ', False), ('red tablets', True), (' cool.', False)]
    """
    stems = set(words(other))
    pieces = re.split(f"({WORD})", text)  # Words are at the odd places.
    shared = {
        at
        for at, piece in enumerate(pieces)
        if at % 2 and len(piece) > 1 and piece.lower() not in ENGLISH_STOP_WORDS and not stems.isdisjoint(words(piece))
    }
    shared |= {at + 1 for at in shared if at + 2 in shared and pieces[at + 1] == " "}
    for is_shared, places in groupby(range(len(pieces)), shared.__contains__):
        yield "".join(pieces[at] for at in places), is_shared
