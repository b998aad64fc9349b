"""Texts that join several findings, and the ways to read them as one text a finding. English only."""

import re
from collections.abc import Iterator, Sequence

from retriever.language.folding import fold
from retriever.language.words import is_plain, words_of

_LISTING = "and/or|and|or|plus|as well as"
_LINKING = (
    "due to|owing to|secondary to|related to|attributed to|d/t|leading to|leads to|led to|progressing to|progressed to"
    "|resulting in|resulted in|results in|result in|resulting from|resulted from|results from|result from"
    "|as a result of|because of|but|caused by|causing|complicated by|followed by|accompanied by|associated with"
    "|requiring|then"
)
_FIRST_WORDS = frozenset(joint.split()[0] for joint in f"{_LISTING}|{_LINKING}|with".split("|"))
_JOINT = rf"\s*(?:[,&+]|\b(?:{_LISTING})\b|(?<=[^\W\d]{{3}})\s*[/\\](?=\s*[^\W\d]{{3}}))"
_LIST = re.compile(rf"(?<!\d(?=[,+]\d))(?:{_JOINT})+\s*", re.IGNORECASE)
# Across these, the findings share no words.
_LINK = re.compile(
    rf"\s*(?:[;()\[\]—]|(?<=\s)[-–]+\s|-+>|→|(?<=[^\W\d]{{3}})[.!](?=\s+[^\W\d])|\b(?:{_LINKING})\b)\s*",
    re.IGNORECASE,
)
_COMPANY = re.compile(r"\s(?:with|w/)\s")
_NO_COMPANY = re.compile(r"\b(problems?|trouble|difficult(?:y|ies)|issues?|wrong|down) with\b")
_PREPOSITION = re.compile(r"(.+\b(?:in|of|on|at|to|around|behind)\b(?: (?:my|the|both|his|her))*) \S", re.IGNORECASE)
_NEGATOR = re.compile(r"(?:no|not|never|without|den(?:ies|ied)|negative for)\b", re.IGNORECASE)
_STATEMENT = re.compile(rf"{_NEGATOR.pattern}|(?:i|he|she|ha[sd]|have|is|was|now|reports?|feels?)\b", re.IGNORECASE)
# Some ontologies have these as terms.
_MODIFIERS = frozenset(
    words_of(
        "mild moderate severe profound acute chronic recurrent episodic transient progressive frequent occasional left "
        "right unilateral bilateral generalized generalised localized localised focal diffuse distal proximal central "
        "peripheral sharp dull nocturnal"
    )
)
_MOST_PARTS = 40
_MOST_UNJOINED = 5
_MOST_SHARING = 2  # A piece with more words than this stands by itself.


def clauses_of(text: str) -> list[str]:
    """The pieces of a text between its "due to", "leading to", brackets, dashes, full stops and the like.

    >>> clauses_of("Dizziness due to hypotension (new) - fell, hit head")
    ['Dizziness', 'hypotension', 'new', 'fell, hit head']
    """
    return [clause for clause in _LINK.split(text.strip()) if words_of(clause)]


def pieces_of(text: str) -> list[str]:
    """The pieces of a text between its commas, "and", "or" and the like.

    >>> pieces_of("Nausea, chills and/or fever"), pieces_of("46,XY and 1,000 mg/dl")
    (['Nausea', 'chills', 'fever'], ['46', 'XY', '1,000 mg/dl'])
    """
    return [piece for piece in _LIST.split(text.strip()) if words_of(piece)]


def findings_in(folded: str) -> list[str]:
    """The pieces of a folded text that may each be a finding, however they are joined."""
    if is_plain(folded) and _FIRST_WORDS.isdisjoint(folded.split()):
        return [folded]
    clauses = clauses_of(_NO_COMPANY.sub(r"\1", folded))
    return [piece for clause in clauses for part in pieces_of(clause) for piece in _COMPANY.split(part)]


def halves(text: str) -> list[tuple[str, str]]:
    """The ways to read a short folded text as two findings with nothing between them.

    >>> halves("fever dry cough"), halves("severe cough")
    ([('fever', 'dry cough'), ('fever dry', 'cough')], [])
    """
    if len(words := text.split()) > _MOST_UNJOINED:
        return []
    pairs = [(" ".join(words[:at]), " ".join(words[at:])) for at in range(1, len(words))]
    return [pair for pair in pairs if _MODIFIERS.isdisjoint(pair)]


def ways_to_split(text: str) -> list[list[list[str]]]:
    """For each clause, the ways to make one text of each piece: with a shared beginning or end, and last as they stand.

    A leading negation goes to each piece that starts no statement of its own. A text with one piece, or with too many,
    has no ways.

    >>> ways_to_split("pain in hands and feet")[0][0], ways_to_split("no neck or back pain")[0][0]
    (['pain in hands', 'pain in feet'], ['no neck pain', 'no back pain'])
    """
    clauses = [pieces for clause in clauses_of(" ".join(text.split())) if (pieces := pieces_of(clause))]
    return [list(_ways(pieces)) for pieces in clauses] if 2 <= sum(map(len, clauses)) <= _MOST_PARTS else []


def _ways(pieces: Sequence[str]) -> Iterator[list[str]]:
    first, *rest = pieces
    denial = found[0] + " " if (found := _NEGATOR.match(first)) and words_of(first[found.end() :]) else ""
    for parts in _completed([first.removeprefix(denial), *rest]):
        yield [denial + parts[0], *(part if _STATEMENT.match(part) else denial + part for part in parts[1:])]


def _completed(pieces: Sequence[str]) -> Iterator[list[str]]:
    first, *rest = pieces
    *others, last = pieces
    if any(map(_NEGATOR.match, rest)):  # No words are shared across a negation.
        yield list(pieces)
        return
    if rest and all(len(piece.split()) <= _MOST_SHARING for piece in rest) and " " in first:
        beginning = found[1] if (found := _PREPOSITION.match(first)) else first.rpartition(" ")[0]
        yield [first, *(f"{beginning} {piece}" for piece in rest)]
    if others and all(len(piece.split()) <= _MOST_SHARING for piece in others) and " " in last:
        if found := _PREPOSITION.match(last):
            yield [*(f"{piece} {last[found[1].rstrip().find(' ') + 1 :]}" for piece in others), last]
        yield [*(f"{piece} {last.partition(' ')[2]}" for piece in others), last]
    yield list(pieces)


def names_one_disease(text: str) -> bool:
    """A list before a singular "disease" or "syndrome" is usually a name, such as a list of its sites."""
    return fold(text).endswith((" disease", " syndrome")) and len(clauses_of(text)) == 1
