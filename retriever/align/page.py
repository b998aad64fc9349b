"""The pairs side by side, as one HTML page. It runs no script and loads nothing."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from textwrap import wrap

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from retriever.align.document import Section
from retriever.align.lexical import WORD, tfidf, words
from retriever.align.pairs import Alignment, Pair
from retriever.align.settings import Settings
from retriever.io.files import replacing
from retriever.io.tables.output import behind_links
from retriever.runtime.messages import counted

_SHOWN_WHOLE = 1200  # Characters. Of a longer partner, the row shows the nearest passages.
_PASSAGES, _LONGEST_PASSAGE = 4, 400
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Aligned sections</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 1280px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere }
summary { cursor: pointer; padding: .35em 0; border-top: 1px solid #ccc; background: #fff }
[open] > summary { position: sticky; top: 0; border-bottom: 1px solid #ccc }
small { color: #595959; font-size: 13px; font-weight: normal }
h3 { font-size: 15px; margin: 0 }
p { margin: .4em 0; white-space: pre-line }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: .6em 2em; padding: .8em 0;
  border-bottom: 1px solid #e4e4e4 }
mark { background: #fdf0b8; color: inherit }
button { font: inherit; font-size: 13px; cursor: pointer }
[popover] { max-width: min(52em, 85vw); max-height: 85vh; padding: 1.2em; border: 1px solid #888 }
::backdrop { background: #0005 }
@media (max-width: 700px) { .pair { grid-template-columns: 1fr } .pair > :last-child { margin-left: 1.5em } }
@media print { button { display: none } }
</style>
"""


class Page:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._documents: list[tuple[str, str]] = []  # Each one's name and markup.

    def add(self, alignment: Alignment) -> None:
        document, pairs = alignment.document, alignment.pairs
        partners = dict.fromkeys(pair.best.section for pair in pairs if pair.best)
        # Several rows may share a long partner, which the page holds once.
        long = [section for section in partners if len(section.text) > _SHOWN_WHOLE]
        ids = {section: f"s{len(self._documents)}-{at}" for at, section in enumerate(long)}
        candidates = document.sources if self._settings.for_targets else document.targets
        unused = "; ".join(_title(section) for section in candidates if section not in partners)
        parts = [
            f"<summary><b>{escape(document.name)}</b> "
            f"<small>{counted(len(pairs), 'section')} · {escape(document.id)}</small></summary>",
            *(f"<div class=pair>{''.join(_sides(pair, ids))}</div>" for pair in pairs),
            f"<p><small>Not chosen for any section: {unused}</small></p>" if unused else "",
            *(f"<div popover id={id}><h3>{_title(one)}</h3><p>{escape(one.text)}</p></div>" for one, id in ids.items()),
        ]
        self._documents.append((document.name.casefold(), "\n".join(parts)))

    def write(self, path: Path) -> None:
        left, right = ("plain-language", "technical")[:: 1 if self._settings.for_targets else -1]
        opening = (
            f"{_HEAD}<h1>Aligned sections</h1>\n<p>{counted(len(self._documents), 'document')}. Each {left} section "
            f"stands beside the {right} section that the method <b>{self._settings.method}</b> scores highest, with "
            "shared words marked. A match shows where to look; it does not show that the two agree.</p><br>\n"
        )
        start = "<details open>" if len(self._documents) == 1 else "<details>"
        with replacing(behind_links(path)) as stream:
            stream.write(opening.encode())
            for _, markup in sorted(self._documents, key=lambda document: document[0]):
                stream.write(f"{start}{markup}</details>\n".encode(errors="replace"))
            stream.write(b"</html>\n")


def _sides(pair: Pair, ids: dict[Section, str]) -> Iterator[str]:
    query, best, second = pair.query, pair.best, pair.second
    passages = [] if best is None else _nearest(query, best.section) if best.section in ids else [best.section.text]
    yield f"<div><h3>{_title(query)}</h3><p>{_marked(query.text, ' '.join(passages))}</p></div>"
    if best is None:
        yield "<div><h3>No match</h3></div>"
        return
    after = f" · next: {_title(second.section)}, {second.score:.2f}" if second else ""
    gap = "… " if best.section in ids else ""
    yield f"<div><h3>{_title(best.section)} <small>{best.score:.2f}{after}</small></h3>"
    yield from (f"<p>{gap}{_marked(passage, query.text)}</p>" for passage in passages)
    yield f"<button popovertarget={ids[best.section]}>Whole section</button></div>" if gap else "</div>"


def _nearest(query: Section, partner: Section) -> list[str]:
    sentences = re.split(r"(?<=[.?!])\s+(?![a-z])|\n+", partner.text)
    passages = list(dict.fromkeys(piece for sentence in sentences for piece in wrap(sentence, _LONGEST_PASSAGE)))
    scores = tfidf([query], [Section("", passage, "") for passage in passages])[0]
    return [passages[at] for at in sorted(np.argsort(-scores, kind="stable")[:_PASSAGES])]


def _marked(text: str, other: str) -> str:
    shared = set(words(other))
    pieces = re.split(f"({WORD})", text)
    return "".join(
        f"<mark>{escape(piece)}</mark>"
        if at % 2 and len(piece) > 1 and piece.lower() not in ENGLISH_STOP_WORDS and not shared.isdisjoint(words(piece))
        else escape(piece)
        for at, piece in enumerate(pieces)
    ).replace("</mark> <mark>", " ")


def _title(section: Section) -> str:
    return escape(section.heading or section.key)
