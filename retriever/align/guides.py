"""Split a guide that has lost its layout, as in openFDA's files, at its headings."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from retriever.align import headings
from retriever.align.document import OPENING, Section
from retriever.align.headings import TOPICS, Topic

_QUESTION_WORD = r"\b(?:What|Who|How|When|Why|Where|Which|WHAT|WHO|HOW)\b"
_QUESTION = re.compile(
    rf"(?:{_QUESTION_WORD}|\b(?:Can|Should|Is|Are|Does|Will)\b)(?:(?!{_QUESTION_WORD})[^.:?•“”\"]|\.(?=\w)){{3,200}}\?"
)
_BEFORE_REFERENCE = re.compile(
    r"(?:[“‘(\[]|\b(?:(?i:see|section|entitled|titled|called|under)|also|read|and|or|to|in|the)[ :,]*[\"'”]*) ?$"
)
_AFTER_REFERENCE = re.compile(r" ?[.,]? ?(?:[”’)\]]|(?:section|above|below)\b)")
_CONTEXT_CHARACTERS = 40


@dataclass(frozen=True)
class _Heading:
    start: int
    end: int
    key: str
    topic: Topic | None


def split_guide(text: str, names: Iterable[str] = ()) -> list[Section]:
    """Split a guide into sections, which together hold every word of `text`. `names` are the drug's, if known."""
    text = " ".join(text.split())
    drug = headings.drug_pattern(text, names)
    questions = _without_subheadings(list(_questions(text, drug)))
    found: list[_Heading] = []
    for heading in sorted([*questions, *_statements(text, drug, questions)], key=lambda heading: heading.start):
        if not found or heading.start >= found[-1].end:
            found.append(heading)
    bounds = [_Heading(0, 0, OPENING, None), *found, _Heading(len(text), len(text), "", None)]
    sections = (
        Section(text[a.start : a.end].strip(), text[a.end : b.start].strip(), a.key) for a, b in pairwise(bounds)
    )
    return [section for section in sections if section.heading or section.text]


def _questions(text: str, drug: str) -> Iterator[_Heading]:
    """The headings that are questions."""
    for match in _QUESTION.finditer(text):
        if not _is_reference(text, match):
            plain = headings.plain_heading(match[0], drug)
            topic = headings.topic_of(plain)
            yield _Heading(*match.span(), topic.key if topic else plain, topic)


def _is_reference(text: str, match: re.Match[str]) -> bool:
    """Whether a heading is only being referred to, as after "See" or within quotation marks."""
    before, after = (
        text[max(0, match.start() - _CONTEXT_CHARACTERS) : match.start()],
        text[match.end() : match.end() + _CONTEXT_CHARACTERS],
    )
    # A straight mark before a heading may as well close the reference that ends the last section.
    quoted = before.rstrip().endswith(('"', "'")) and after.lstrip(" .,").startswith(('"', "'"))
    return quoted or bool(_BEFORE_REFERENCE.search(before) or _AFTER_REFERENCE.match(after))


def _without_subheadings(questions: Sequence[_Heading]) -> list[_Heading]:
    """Drop the questions that start no section: those within a list of risks, and those that repeat the last."""
    standard = [heading for heading in questions if heading.topic]
    lists = [(a, b) for a, b in pairwise(standard) if a.topic in (headings.IMPORTANT, headings.SIDE_EFFECTS)]
    kept = [heading for heading in questions if not any(a.start < heading.start < b.start for a, b in lists)]
    return [next(same) for _, same in groupby(kept, lambda heading: heading.key)]


def _statements(text: str, drug: str, questions: Sequence[_Heading]) -> Iterator[_Heading]:
    """The headings that are statements. "Do not take X if" heads a section only where that section is expected."""
    standard = [(heading.start, heading.topic) for heading in questions if heading.topic]
    starts, around = [start for start, _ in standard], [None, *(topic for _, topic in standard), None]
    for topic in TOPICS:
        taken = set()  # Between two questions, only the first counts.
        for match in re.finditer(headings.statement_pattern(topic, drug), text):
            gap = bisect(starts, match.start())
            if (
                gap not in taken
                and _fits_between(topic, around[gap], around[gap + 1])
                and not _is_reference(text, match)
            ):
                taken.add(gap)
                yield _Heading(*match.span(), topic.key, topic)


def _fits_between(topic: Topic, last: Topic | None, following: Topic | None) -> bool:
    """Whether guides print `topic` between the standard questions `last` and `following`."""
    rank = TOPICS.index
    if last and topic in (headings.GENERAL, headings.INSTRUCTIONS):
        # Leaflets differ in the order of what follows the side effects, but instructions come after all of it.
        early = topic is headings.INSTRUCTIONS and following is headings.INGREDIENTS
        return rank(last) >= rank(headings.SIDE_EFFECTS) and last is not topic and not early
    return (not last or rank(last) < rank(topic)) and (not following or rank(topic) < rank(following))
