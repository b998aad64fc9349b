"""Split plain text or Markdown into sections, by the best sign of structure that it has."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from markdown_it import MarkdownIt

from retriever.align.document import OPENING, Section
from retriever.align.guides import split_guide
from retriever.align.headings import GENERAL, TOPICS, drug_pattern, heading_key, plain_heading, statement_pattern

_LONGEST_HEADING = 120
_STANDARD_HEADINGS = 3  # With fewer, a text is not taken for a medication guide.

# A heading's first line, the line after it, and its words.
_Heading = tuple[int, int, str]


def split_text(text: str, *, for_patients: bool, names: Iterable[str] = ()) -> list[Section]:
    """Split a text at its Markdown headings, standard guide headings, heading-like lines or else paragraphs.

    A title or a source's heading with nothing under it makes no section, since it could only be a wrong match.
    """
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    lines = text.split("\n")
    found = _markdown_headings(text)
    if len(found) < 2:
        guide = split_guide(text, names) if for_patients else []
        if len({section.key for section in guide} & {topic.key for topic in TOPICS}) >= _STANDARD_HEADINGS:
            return guide
        found = sorted(
            [*found, *(line for line in _lone_lines(lines) if not any(a <= line[0] < b for a, b, _ in found))]
        )
    if len(found) < 2:
        return _paragraphs(text)
    drug = drug_pattern(text, names)
    sections = []
    for (_, start, heading), (end, _, _) in pairwise([(0, 0, ""), *found, (len(lines), 0, "")]):
        key = heading_key(heading, drug) if for_patients else plain_heading(heading, drug)
        sections.append(Section(heading, "\n".join(lines[start:end]).strip(), key or OPENING))
    first = 1 if sections[0].text else 2  # After the opening, and after the title if it comes first.
    kept = [one for at, one in enumerate(sections) if one.text or (for_patients and at >= first and one.heading)]
    return kept if any(section.text for section in kept) else _paragraphs(text)


def _markdown_headings(text: str) -> list[_Heading]:
    """The Markdown headings. If there are few, bold lines count too, as word processors export headings so."""
    # The rule that closes front matter would make a heading of it.
    text = re.sub(r"\A---\n.*?\n---(?=\n)", lambda matter: "\n" * matter[0].count("\n"), text, flags=re.DOTALL)
    marked, bold = [], []
    for opening, inline in pairwise(MarkdownIt().parse(text)):
        if opening.level == 0 and opening.map and inline.children:
            words = "".join(" " if part.type == "softbreak" else part.content for part in inline.children).strip()
            heading = (opening.map[0], opening.map[1], words)
            # A warning is bold too, and a rule below a paragraph underlines it.
            if opening.markup.startswith("#") or (opening.type == "heading_open" and not _is_prose(words)):
                marked.append(heading)
            elif re.fullmatch(r"(\*\*|__)[^*_\n]+\1", inline.content) and not _is_prose(words):
                bold.append(heading)
    return marked if len(marked) > 1 else _without_lead_ins(sorted(marked + bold), text.split("\n"))


def _is_prose(words: str) -> bool:
    sentence = words.endswith((".", "!")) and not re.match(statement_pattern(GENERAL, "(?!)"), words)
    return sentence or len(words) > _LONGEST_HEADING


def _without_lead_ins(found: Sequence[_Heading], lines: Sequence[str]) -> list[_Heading]:
    """Drop a bold line such as "X can cause:" that directly follows a question, because it starts the answer."""
    answers = {b for a, b in pairwise(found) if a[2].endswith("?") and not "".join(lines[a[1] : b[0]]).strip()}
    return [heading for heading in found if heading not in answers or heading[2].endswith("?")]


def _lone_lines(lines: Sequence[str]) -> list[_Heading]:
    """The headings of plain text: short lines that are no sentence, list item or start of a wrapped paragraph."""
    found = set()
    for at, (before, line, after) in enumerate(
        zip(["", *lines], map(str.strip, lines), [*lines[1:], ""], strict=False)
    ):
        words = re.sub(r"^\d+(?:\.\d+)*\.? +", "", line)
        if not words[:1].isupper() or len(line) > _LONGEST_HEADING or line.endswith((".", ",", ";", "!")):
            continue
        apart = not before.strip()
        # A line that was wrapped is about as long as the next.
        short = not after.strip() or (len(line) < 50 and len(line) < 0.7 * len(after) and not after[:1].islower())
        plain = apart and (line.endswith("?") or (short and not line.endswith(":")) or re.fullmatch(r"\S+:", line))
        if plain or (words.isupper() and len(words) > 3 and (apart or before.rstrip().endswith("."))):
            found.add(at)
    # Such a line may be text after all, so it is a heading only with something under it.
    filled = [at for at, line in enumerate(lines) if line.strip()]
    kept = []
    for alike, group in groupby(filled, found.__contains__):
        run = list(group)
        if alike and run[-1] != filled[-1]:
            kept += [run[0], run[-1]] if len(run) > 2 else run[-1:]
        elif alike and len(run) > 1:
            kept.append(run[0])
    return [(at, at + 1, lines[at].strip()) for at in kept]


def _paragraphs(text: str) -> list[Section]:
    blocks = re.split(r"\n\s*\n", re.sub(r"(?m)^ *[-=*_]{3,} *$", "", text).strip())  # A rule parts them too.
    lines = blocks[0].split("\n")
    if len(blocks) == 1 and all(line.rstrip().endswith(tuple('.?!:")”')) or len(line) < 50 for line in lines):
        blocks = lines  # A paragraph or a sentence to a line, not one wrapped paragraph.
    return [Section("", block.strip(), f"(paragraph {number})") for number, block in enumerate(blocks, 1) if block]
