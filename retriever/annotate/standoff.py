"""Mentions in the formats of other tools: PubTator and brat."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from retriever.annotate.annotations import Mentions
from retriever.language.status import STATUSES
from retriever.ontology.identifiers import as_prefix

# What would end a line or a cell becomes a space, which leaves the offsets as they are.
_BREAK = re.compile(r"[^\S \xa0]")
_LINE_OF_TEXT = re.compile(r"\S(?:[^\n\r\t\f\v\x85\u2028\u2029]*\S)?")
_TITLE_END = re.compile(r"\n|(?<=[.!?]) |$")
_LONGEST_NAME = 60
_BRAT_CONFIGURATION = f"""\
[entities]
Concept
[relations]
<OVERLAP>\tArg1:Concept, Arg2:Concept, <OVL-TYPE>:<ANY>
[events]
[attributes]
Status\tArg:Concept, Value:{"|".join(STATUSES)}
"""


def pubtator_lines(documents: Iterable[Mentions]) -> Iterator[str]:
    """Each document as an article whose title is its first line or sentence. A mention's type is its status."""
    taken: set[str] = set()
    for mentions in documents:
        name, text = _unique(re.sub(r"[\s|]+", "_", mentions.name), taken), _BREAK.sub(" ", mentions.text)
        cut = mentions.text.find("\n") if "\n" in mentions.text else next(_TITLE_END.finditer(text)).start()
        lines = [f"{name}|t|{text[:cut]}", f"{name}|a|{text[cut + 1 :]}"]
        lines += (f"{name}\t{m.start}\t{m.end}\t{text[m.start : m.end]}\t{m.status}\t{m.concept_id}" for m in mentions)
        yield "\n".join(lines) + "\n\n"


def brat_files(documents: Iterable[Mentions], ontology_name: str) -> Iterator[tuple[str, str]]:
    """The name and content of each file of a brat folder."""
    yield "annotation.conf", _BRAT_CONFIGURATION
    taken: set[str] = set()
    for mentions in documents:
        stem = re.sub(r"\.(?:txt|text|md)(?:\.gz)?$", "", PurePath(mentions.name).name, flags=re.IGNORECASE)
        name = _unique(re.sub(r"[^\w.-]+", "_", stem).lstrip(".")[:_LONGEST_NAME] or "document", taken)
        yield f"{name}.txt", mentions.text
        yield f"{name}.ann", "".join(_brat_lines(mentions, as_prefix(ontology_name)))


def _brat_lines(mentions: Mentions, prefix: str) -> Iterator[str]:
    for number, mention in enumerate(mentions, 1):
        # brat wants a mention that runs over a line's end as fragments, and each concept's id with a prefix.
        pieces = list(_LINE_OF_TEXT.finditer(mentions.text, mention.start, mention.end))
        span, words = ";".join(f"{p.start()} {p.end()}" for p in pieces), " ".join(p[0] for p in pieces)
        concept = (mention.concept_id or "").replace(" ", "%20")
        reference = concept if ":" in concept else f"{prefix}:{concept}"
        yield f"T{number}\tConcept {span}\t{words}\n"
        yield f"N{number}\tReference T{number} {reference}\t{_BREAK.sub(' ', mention.concept_name or '')}\n"
        if mention.status != "present":
            yield f"A{number}\tStatus T{number} {mention.status}\n"


def _unique(name: str, taken: set[str]) -> str:
    """The name, with a number if it was given out before. Some disks do not tell upper from lower case."""
    while name.casefold() in taken:
        name = f"{name}-{len(taken) + 1}"
    taken.add(name.casefold())
    return name
