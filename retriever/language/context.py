"""A text's context: the values of other columns, such as a specimen and a unit, that help to choose its concept.

A text travels with its context as one string, "Glucose [[mg/dL; Urine]]". So whatever tells texts apart, such as a
cache, an example or a decision, tells contexts apart too.
"""

import re
from collections.abc import Mapping

from retriever.language.folding import fold

Context = Mapping[str, str]  # A value for each column's name.

_WITH_CONTEXT = re.compile(r"(.*\S) \[\[([^\[\]]+)\]\]", re.DOTALL)
# What would end a value, or split the text as a composite mention.
_RESERVED = str.maketrans("[];|", "(),,")


def with_context(text: str, context: Context | None) -> str:
    """One string for a text and its context. The columns' names and order do not count, and nor do empty values.

    >>> with_context("Glucose", {"fluid": "Urine", "unit": "mg/dL", "note": ""}), with_context("Glucose", None)
    ('Glucose [[mg/dL; Urine]]', 'Glucose')
    """
    values = {" ".join(value.translate(_RESERVED).split()) for value in (context or {}).values() if fold(value)}
    if not values or not fold(text):
        return text
    return f"{text.rstrip()} [[{'; '.join(sorted(values, key=lambda value: (fold(value), value)))}]]"


def split_context(text: str) -> tuple[str, tuple[str, ...]]:
    """The text and the values that `with_context` joined.

    >>> split_context("Glucose [[mg/dL; Urine]]"), split_context("Glucose [Mass/volume]")
    (('Glucose', ('mg/dL', 'Urine')), ('Glucose [Mass/volume]', ()))
    """
    found = _WITH_CONTEXT.fullmatch(text) if text.endswith("]]") else None
    return (found[1], tuple(found[2].split("; "))) if found else (text, ())
