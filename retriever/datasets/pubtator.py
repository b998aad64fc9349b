"""Read PubTator: each article's title and abstract, and then a tab-separated line for each mention."""

import re
from collections import defaultdict

from retriever.datasets.annotated import Document, Marked
from retriever.errors import RetrieverError
from retriever.io.tables import Row, Text
from retriever.io.tables.layout import report
from retriever.language.abbreviations import definitions, expanded

HEADER = ("document", "start", "end", "type", "mention", "text", "concept")
_PASSAGE = re.compile(r"([^\s|]+)\|[a-z]\|(.*)")
_NO_CONCEPT = ("-1", "-", "")


def is_pubtator(content: str) -> bool:
    """Tell whether a file starts with a PubTator title line."""
    return re.match(r'\s*"?[^\s|]+\|t\|', content) is not None


def pubtator_rows(text: Text) -> list[Row]:
    """Make a row for each mention, with the abbreviations that its article defines written out in `text`."""
    passages, mentions = _read(text)
    defined = {document: definitions("\n\n".join(own)) for document, own in passages.items()}
    return [
        Row(number, (document, start, end, kind, mention, expanded(mention, defined[document]), _concepts(ids)))
        for number, (document, start, end, mention, kind, ids, *_) in mentions
    ]


def pubtator_documents(text: Text) -> list[Document]:
    """Make a document of each article. A line break parts the title from the abstract, and counts as one character."""
    passages, mentions = _read(text)
    marked: dict[str, list[Marked]] = defaultdict(list)
    for _, (document, start, end, mention, _, ids, *_) in mentions:
        marked[document] += [Marked(int(start), int(end), mention, code) for code in _concepts(ids).split("|") if code]
    return [Document(name, "\n".join(own), marked[name]) for name, own in passages.items()]


def _read(text: Text) -> tuple[dict[str, list[str]], list[tuple[int, list[str]]]]:
    """Each article's passages, and each mention's line number and cells."""
    # By their whole lines, since an article that stands twice in the file has the same passages twice.
    passages: dict[str, dict[str, str]] = defaultdict(dict)
    mentions, relations = [], []
    for number, line in enumerate(text.content.split("\n"), 1):
        cells = [cell.strip() for cell in line.split("\t")]
        if passage := _PASSAGE.match(line.lstrip()):
            passages[passage[1]][passage[0]] = passage[2]
        elif len(cells) >= 5 and cells[1].isdecimal() and cells[2].isdecimal() and cells[0] in passages:
            mentions.append((number, [*cells, ""]))
        elif len(cells) >= 4 and cells[0] in passages and not cells[1].isdecimal():
            relations.append(number)
        elif line.strip():
            raise RetrieverError(
                f"{text.name}, line {number}: neither 'ID|t|title', 'ID|a|abstract' nor a mention of an article above "
                "(ID, start, end, text, type and concept, separated by tabs). Is the file cut short or edited?"
            )
    report(text.name, "passed over %s of relations", relations)
    return {document: list(own.values()) for document, own in passages.items()}, mentions


def _concepts(ids: str) -> str:
    return "|".join(code for code in map(str.strip, re.split("[|+,;]", ids)) if code not in _NO_CONCEPT)
