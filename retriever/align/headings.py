"""The standard headings of FDA's patient labelling, and the form of a heading that compares across labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from retriever.language.folding import fold

DRUG = "[drug]"

# Words within one sentence. A full stop between letters or digits, as in "100/3.6", does not end it.
_WORDS = r"(?:[^.:?•]|\.(?=\w))"
_NAME = rf"{_WORDS}{{1,110}}?"
_USE = r"(?:take|use|receive|give|apply|inject|start)"
_USING = r"(?:tak|us|receiv|giv|apply|inject|start)ing"


@dataclass(frozen=True)
class Topic:
    """A section that guides share. It is headed by a `question`, searched for in folded text, or by a `statement`."""

    key: str
    question: str
    statement: str | None = None


IMPORTANT = Topic(
    f"what is the most important information i should know about {DRUG}",
    r"most important (?:information|thing)",
    rf"Important [Ii]nformation about {_NAME}:",
)
WHAT_IS = Topic(f"what is {DRUG}", rf"^what (?:is|are) {re.escape(DRUG)}", r"{drug} (?:is|are) ?:")
NOT_FOR = Topic(
    f"who should not take {DRUG}",
    rf"^(?:who|when) should (?:i )?not|^do not {_USE}",
    rf"(?:Do|You should) (?i:not) {_USE} {{drug}}"
    rf"(?:{_WORDS}{{0,40}}?\bif\b{_WORDS}{{0,25}}:| ?:|(?={_WORDS}{{0,40}}\bif\b))",
)
TELL = Topic(
    f"what should i tell my healthcare provider before taking {DRUG}",
    r"^what .*\b(?:tell|talk|discuss|know)\b.*\bbefore\b",
    rf"(?:Before {_NAME}\b(?:[Tt]ell|talk (?:to|with)) (?:your?|the)\b|Tell your {_NAME}(?:medical|health) conditions)"
    rf"{_WORDS}{{0,140}}[:.]?",
)
HOW = Topic(
    f"how should i take {DRUG}",
    rf"^how (?:should|do|will|is|are|to) .*\b(?:{_USE}|taken|used|given)\b",
    rf"When {_USING} {{drug}} ?:",
)
AVOID = Topic(
    f"what should i avoid while taking {DRUG}", r"^what .*\bavoid\b", rf"While {_USING} {_NAME} (?i:do not) ?:"
)
SIDE_EFFECTS = Topic(
    f"what are the possible side effects of {DRUG}",
    r"^what .*\bside[ -]effects\b",
    rf"(?:The p|P)ossible side effects of {_NAME}:",
)
STORAGE = Topic(f"how should i store {DRUG}", r"^(?:how|where) .*\b(?:stored?|keep)\b")
GENERAL = Topic(
    f"general information about {DRUG}",
    r"^what .*\bgeneral information\b",
    rf"(?:General|Other|GENERAL) (?i:(?:information|advice) (?:about|on|regarding)) "
    rf"(?:{_WORDS}{{0,40}}?(?>{{drug}})(?= [A-Z][a-z]+ [a-z])|{_NAME}(?:[:.](?!\w)|(?= •| Medic(?:ine|ation)s\b)))",
)
INGREDIENTS = Topic(f"what are the ingredients in {DRUG}", r"^what .*\bingredients?\b")
INSTRUCTIONS = Topic(
    "instructions for use",
    r"^instructions for use$",
    r"(?:(?:Patient )?Instructions [Ff]or Use|INSTRUCTIONS FOR USE)(?= [A-Z])",
)
# In the order in which they are printed.
TOPICS = (IMPORTANT, WHAT_IS, NOT_FOR, TELL, HOW, AVOID, SIDE_EFFECTS, STORAGE, GENERAL, INGREDIENTS, INSTRUCTIONS)

_NAMED = re.compile(
    r"\b(?:What (?:are|is) [\w ]{0,30}(?:side effects of|ingredients in|know about)|How should I (?:take|use|store))"
    r" ([^?.:]{2,80})\?"
)
_FORMS = (
    r"(?:[ ,]*(?:[®™]|\b(?:tablets?|capsules?|injection|cream|gel|ointment|granules|oral|solution|suspension|usp"
    r"|(?:extended|delayed)[- ]release)\b))*"
)


def drug_pattern(text: str, names: Iterable[str] = ()) -> str:
    """A pattern for the drug and its dosage form, made from the label's `names` and the guide's own headings."""
    found = {" ".join(name.split()) for name in (*names, *_NAMED.findall(text))} - {""}
    found |= {first for name in found if len(first := re.split(r"[\s,®™/]", name)[0]) > 3}
    choices = "|".join(map(re.escape, sorted(found, key=lambda name: (-len(name), name))))
    return rf"(?i:(?<!\w)(?:{choices})(?!\w){_FORMS})" if found else "(?!)"


def plain_heading(heading: str, drug: str = "(?!)") -> str:
    """A heading without its number, its closing mark and the drug's name.

    >>> plain_heading("4. Can I drink with Zorvex Tablets?", drug_pattern("", ["ZORVEX"]))
    'can i drink with [drug]'
    """
    return re.sub(r"^\d+(?:\.\d+)*[.)]? (?=\D)", "", fold(re.sub(drug, DRUG, heading))).rstrip(" ?:.")


def topic_of(plain: str) -> Topic | None:
    """The standard section that a question heads, if any. The question is given as `plain_heading` returns it."""
    # "How should I store the pen after use?" is about storage.
    return next((topic for topic in (IMPORTANT, STORAGE, *TOPICS) if re.search(topic.question, plain)), None)


def heading_key(heading: str, drug: str) -> str:
    """The key of a heading: the fixed wording of a standard heading, or the plain form of any other."""
    plain = plain_heading(heading, drug)
    stated = (topic for topic in TOPICS if re.match(statement_pattern(topic, drug), heading))
    topic = topic_of(plain) or next(stated, None)
    return topic.key if topic else plain


def statement_pattern(topic: Topic, drug: str) -> str:
    """The pattern of the statement that heads `topic`. For a topic that has none, it matches nothing."""
    return (topic.statement or "(?!)").replace("{drug}", drug)
