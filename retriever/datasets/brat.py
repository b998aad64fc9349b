"""Read a brat corpus: CADEC's folders of .ann files with codes for types, or plain brat with its N lines."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePosixPath

from retriever.datasets.annotated import Document, Marked, text_as_given
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables import Row, Text, read_text
from retriever.language.abbreviations import definitions, expanded
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)

HEADER = ("document", "span", "type", "mention", "text", "concept")
# CADEC writes a SNOMED code with its name, as in "11 | Pain |".
_CODE = r"[\w-]+(?:\s*\|[^|\t]*\|)?"
_MENTION = re.compile(rf"(T\w+)\s+({_CODE}(?:\s*(?:[+/]|\bor\s)\s*{_CODE})*)\s+(\d+ \d+(?:; ?\d+ \d+)*)\s+(\S.*)")
_NORMALIZATION = re.compile(r"N\w+\s+\S+\s+(T\w+)\s+(\S+)")


def brat_rows(name: str, members: Sequence[Member], beside: Sequence[Member], encoding: str | None) -> list[Row]:
    """Make a row for each mention in the .ann files among `members`.

    A document's .txt file is sought among `members`, and then `beside` them. Rows are numbered through all files, in
    place of line numbers.
    """
    files, texts = _files(name, members, beside)
    rows, lines = [], count(1)
    for member in files:
        document = member.path.stem
        defined = definitions(read_text(texts[document], encoding).content) if document in texts else {}
        rows += [
            Row(next(lines), (document, span, kind, mention, expanded(mention, defined), concepts))
            for span, kind, mention, concepts in _mentions(read_text(member, encoding))
        ]
    if lacking := sum(member.path.stem not in texts for member in files):
        logger.warning("%s: no .txt file for %s, whose abbreviations stay.", name, counted(lacking, "document"))
    return rows


def brat_documents(
    name: str, members: Sequence[Member], beside: Sequence[Member], encoding: str | None
) -> list[Document]:
    """Make a document of each .ann file among `members` and its .txt file. A mention with gaps spans them."""
    files, texts = _files(name, members, beside)
    documents = []
    for member in files:
        if (stem := member.path.stem) not in texts:
            raise RetrieverError(f"{member.name} has no {stem}.txt beside it, so its document cannot be read.")
        marked = []
        for span, _, mention, concepts in _mentions(read_text(member, encoding)):
            offsets = list(map(int, re.findall(r"\d+", span)))
            marked += [Marked(min(offsets), max(offsets), mention, code) for code in concepts.split("|") if code]
        documents.append(Document(stem, text_as_given(texts[stem], encoding), marked))
    return documents


def _files(name: str, members: Sequence[Member], beside: Sequence[Member]) -> tuple[list[Member], dict[str, Member]]:
    """The .ann files to read, and the .txt files by their documents."""
    folders: dict[PurePosixPath, list[Member]] = defaultdict(list)
    for member in members:
        if member.key.endswith(".ann"):
            folders[member.path.parent].append(member)
    chosen = [folder for folder in folders if folder.name.lower() == "meddra"] or list(folders)
    if len(chosen) > 1:
        raise RetrieverError(f"{name} has several folders of .ann files: {listed(chosen)}. Name one of them.")
    if len(folders) > 1:
        logger.info("%s: reading the codes in %s. For another set, name its folder.", name, chosen[0])
    texts = {member.path.stem: member for member in (*beside, *members) if member.key.endswith(".txt")}
    return folders[chosen[0]], texts


def _mentions(text: Text) -> Iterator[tuple[str, str, str, str]]:
    """Yield the span, type, text and concepts of each mention in one .ann file."""
    found, references = [], defaultdict(list)
    for number, raw in enumerate(text.content.split("\n"), 1):
        line = raw.strip()
        if reference := _NORMALIZATION.match(line):
            references[reference[1]].append(reference[2])
        elif line.startswith("T") and (mention := _MENTION.fullmatch(line)):
            found.append(mention.groups())
        elif line and not re.match(r"[#*REAM]\d*\s", line):
            raise RetrieverError(
                f"{text.name}, line {number}: expected an id such as T1, a type or code, a span and the text."
            )
    for key, head, span, words in found:
        pieces = [piece for piece in re.findall(r"[\w-]+", re.sub(r"\|[^|]*\|", " ", head)) if piece != "or"]
        coded = all(piece.isdecimal() or piece == "CONCEPT_LESS" for piece in pieces)
        codes = filter(str.isdecimal, pieces) if coded else references[key]
        yield span, "" if coded else head, words, "|".join(dict.fromkeys(codes))
