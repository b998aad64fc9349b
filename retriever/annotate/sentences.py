"""Cut a document into sentences, and note the heading that each stands under. English only."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LONGEST = 1000  # A longer sentence is cut, so that no step takes more than linear time.
_LINE = re.compile(r"[^\n\r\f\v\x85\u2028\u2029]+")
_ONE_BREAK = re.compile(r"[ \t]*(?:\r*\n|\r)[ \t]*")
_END = re.compile(
    r"[.!?]+[\"'’”)\]]*(?=\s)|(?<=[a-z]{3})\.(?=[A-Z][a-z])|[•●▪。]|(?<=\S)\s(?=\s+[A-Z][A-Za-z /]{1,40}:)"
)
# A full stop ends nothing after these, nor in "E. coli".
_NO_END = re.compile(r"\b(?:(?:Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e|approx|Fig|et al|incl|cf)\.\s\S?|[A-Z]\. [a-z])$")
# A line that ends like this goes on in the next, as does one whose next line starts in lower case.
_UNFINISHED = re.compile(
    r"(?:,|(?<![:=-] )\b(?:and|or|nor|no|not|of|the|an?|for|with|without|in|to|denies|denied|any))$"
)
_WRAPPED_FROM = 40  # A shorter line was ended on purpose, as the items of a list are.
_ITEM = re.compile(r"\s*(?:[-–*+•●▪#]+|\d{1,2}[.)])\s")
_LABEL = re.compile(r"[\s#*]*([^\W\d_][^\d:.,;]{0,45}?)[\s*]*:(?!\d)")
_TITLE = re.compile(r"[\s#*]*((?:[^\W\d_]+[ /&-]*){1,5})[\s*]*")
_SECTION = re.compile(
    r"history|hx|\b(?:[ps][msf]?h|fh|hpi|ros)\b|exam|assessment|plan|impression|medication|allerg(?:y|ies)|review|finding|result"
    r"|diagnos|complaint|course|labs|instruction|summary|problem|vital|precaution|imaging|recommend|objective|^(?:[soap]|a[/&]p)$",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    """A sentence's offsets, and the heading of its section, such as "Family history", or ""."""

    start: int
    end: int
    heading: str
    body: int  # The offset after the name of a section, if the sentence opens with one.


def sentences_of(text: str) -> Iterator[Sentence]:
    """The sentences of a document, in order. A section lasts until the next heading or a blank line below its text.

    >>> text = "Family history:\\n- asthma\\n- gout\\n\\nSeen by Dr. Lee. No fever."
    >>> [(text[start:end].strip(), heading) for start, end, heading, _ in sentences_of(text)][2:]
    [('gout', 'Family history'), ('Seen by Dr. Lee.', ''), ('No fever.', '')]
    """
    section, heading, awaits_text = "", "", False
    for line, end, after_blank in _passages(text):
        if after_blank and not awaits_text:
            section = heading = ""
        item = _ITEM.match(text, line, end)
        start, awaits_text = item.end() if item else line, False
        above = section, heading
        for first, last in _cut(text, start, end):
            body = first
            if found := None if item else _heading(text[first:last], opens_line=first == start):
                awaits_text = not text[first + found.end() : min(end, first + _LONGEST)].strip()
                # Under a heading that has a line of its own, a label such as "Maternal side:" starts no new section.
                if _SECTION.search(found[1]):
                    section, heading = found[1] if awaits_text else "", found[1]
                    body += found.end() if _SECTION.fullmatch(found[1]) else 0
                else:
                    heading = f"{section} {found[1]}".strip()
                above = (section, heading) if first == start or awaits_text else above
            yield Sentence(first, last, heading, body)
        section, heading = above  # A heading in the middle of a line holds for that line alone.


def _heading(sentence: str, *, opens_line: bool) -> re.Match[str] | None:
    """A label before a colon, or a line that only names a section."""
    if label := _LABEL.match(sentence):
        return label if opens_line or _SECTION.search(label[1]) else None
    name = sentence.strip()
    is_title = opens_line and len(name) < _WRAPPED_FROM and not name[:1].islower()
    return _TITLE.fullmatch(sentence) if is_title and _SECTION.search(name) else None


def _passages(text: str) -> Iterator[tuple[int, int, bool]]:
    """The lines, with those joined that were only wrapped, and whether a blank line precedes each."""
    start, end, after_blank, previous = 0, 0, False, ""
    for match in _LINE.finditer(text):
        if not (line := match[0].strip()):
            continue
        adjoins = _ONE_BREAK.fullmatch(text, end, match.start()) is not None
        runs_on = _UNFINISHED.search(previous[-10:]) or (len(previous) >= _WRAPPED_FROM and line[0].islower())
        if not (adjoins and runs_on and not _ITEM.match(line) and not _LABEL.match(line)):
            if previous:
                yield start, end, after_blank
            start, after_blank = match.start(), not adjoins
        end, previous = match.end(), line
    if previous:
        yield start, end, after_blank


def _cut(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    ends = (
        match.end()
        for match in _END.finditer(text, start, end)
        if not _NO_END.search(text, max(start, match.start() - 7), match.end() + 2)
    )
    for last in (*ends, end):
        while last - start > _LONGEST:
            middle, limit = start + _LONGEST // 2, start + _LONGEST
            cut = next((at + 1 for mark in ";, " if (at := text.rfind(mark, middle, limit)) > 0), limit)
            yield start, cut
            start = cut
        if text[start:last].strip():
            yield start, last
        start = last
