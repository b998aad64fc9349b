"""Spell out the clinical abbreviations in a text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from retriever.language.folding import fold
from retriever.language.lexicon.lexicon import Shorthand
from retriever.language.quantities import UNITS

# Signs may belong to an abbreviation ("N/V", "K+") or stand between two ("HTN/DM"), so a token is tried whole first.
_TOKEN = re.compile(r"[\w'’/&+-]+")
_PIECE = re.compile(r"[\w'’]+")


class Expansion(NamedTuple):
    """A text with each abbreviation replaced by its first sense, folded."""

    text: str
    abbreviations: tuple[str, ...] = ()  # Those that were replaced, folded.
    ambiguous: bool = False  # One of them has further senses.


class Expander:
    """Expands the given abbreviations, and their plurals.

    >>> expander = Expander([Shorthand("abd", ("abdominal",)), Shorthand("ALL", ("acute leukemia",), exact_case=True)])
    >>> expander.expand("Abd. pain all day").text, expander.expand("relapsed ALL").text
    ('abdominal. pain all day', 'relapsed acute leukemia')
    """

    def __init__(self, shorthand: Iterable[Shorthand]) -> None:
        self.rows: dict[str, Shorthand] = {}
        for row in shorthand:
            self.rows.setdefault(fold(row.text), row)
        # A text that has none of these words has no abbreviation, which spares most texts the closer look.
        self._telling = {
            max(_PIECE.findall(text), key=len, default="") + end for text in self.rows for end in ("", "s")
        }

    def expand(self, text: str) -> Expansion:
        """Expand a text as it was written, since its case tells some abbreviations from words."""
        if self._telling.isdisjoint(_PIECE.findall(text.lower())):
            return Expansion(fold(text))
        found: list[Shorthand] = []
        shouted = text.isupper() and len(text.split()) > 1  # Then capitals mark nothing.

        def spelled(match: re.Match[str]) -> str:
            token = match[0]
            row = self.rows.get(token.lower()) or (self.rows.get(token[:-1].lower()) if _is_plural(token) else None)
            if row is None:
                return token if token.isalnum() or match.re is _PIECE else _PIECE.sub(spelled, token)
            is_word = row.exact_case and (shouted or not token.startswith(row.text))
            is_unit = token in UNITS and match.string[: match.start()].rstrip()[-1:].isdigit()  # As in "5 mg".
            if is_word or is_unit:
                return token
            found.append(row)
            return row.senses[0]

        expanded = fold(_TOKEN.sub(spelled, text))
        return Expansion(expanded, tuple(fold(row.text) for row in found), any(len(row.senses) > 1 for row in found))


def _is_plural(token: str) -> bool:
    return token[-1] == "s" and len(token) > 2 and token[:-1].isupper()
