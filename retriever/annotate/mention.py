"""A concept at a place in a document."""

from dataclasses import dataclass, fields

from retriever.engine.result import Result
from retriever.engine.stages.decide import with_flags
from retriever.ranking.flags import status_flag


@dataclass(frozen=True, slots=True, kw_only=True)
class Mention(Result):
    """A place in a document that speaks of a concept. It has all the fields of a `Result`, and these.

    Attributes:
        start: The offset of its first character in the document as it was given.
        end: The offset after its last character, so that `text` is `document[start:end]`.
        status: "present", "absent", "uncertain", "historical", "hypothetical" or "other_person".

    >>> mention = Mention(text="fever", start=3, end=8, status="absent", concept_name="Pyrexia")
    >>> "No fever."[mention.start : mention.end], mention.concept_name, mention.status
    ('fever', 'Pyrexia', 'absent')
    """

    start: int
    end: int
    status: str = "present"


_FIELDS = [field.name for field in fields(Result)]


def mention_of(result: Result, document: str, start: int, end: int, status: str) -> Mention:
    """A result at a place in a document. Any status but "present" is a flag too, as it is for a short text."""
    result = result if status == "present" else with_flags(result, status_flag(status))
    values = {name: getattr(result, name) for name in _FIELDS}
    values |= {"text": document[start:end], "details": dict(result.details)}
    return Mention(**values, start=start, end=end, status=status)
