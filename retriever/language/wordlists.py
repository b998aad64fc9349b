"""The lists of English words in `data/`, and a way to find their expressions among a text's tokens."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from retriever.language.notation import tokens_of

T = TypeVar("T")


class Found(NamedTuple, Generic[T]):
    """An expression in a text: its first token, the one after its last, and all that the list says of it."""

    start: int
    end: int
    values: Sequence[T]


class WordList(Generic[T]):
    """Expressions, each with a value. "^" before one or "$" after it means that no word may stand on that side.

    Nor may a colon follow a "$", since it leads on to more words.

    >>> words = WordList([("no", "ahead"), (": no $", "behind")])
    >>> [found.values for text in ("fever: no", "plan: no fever") for found in words.find(tokens_of(text))]
    [['behind'], ['ahead']]
    """

    def __init__(self, items: Iterable[tuple[str, T]]) -> None:
        values: dict[tuple[tuple[str, ...], bool, bool], list[T]] = defaultdict(list)
        for text, value in items:
            tokens = [text] if text.isalpha() else tokens_of(text.strip("^$ "))
            values[tuple(tokens), text.startswith("^"), text.endswith("$")].append(value)
        # By an expression's first token, and then by its second, or by "" if it has no more.
        self._by_start: dict[str, dict[str, list[tuple[list[str], bool, bool, list[T]]]]] = {}
        for key in sorted(values, key=lambda key: (len(key[0]), key[1] + key[2]), reverse=True):
            first, second, *_ = *key[0], ""
            self._by_start.setdefault(first, {}).setdefault(second, []).append((list(key[0]), *key[1:], values[key]))

    def find(self, tokens: list[str]) -> list[Found[T]]:
        """The expressions among the tokens, from left to right. Of those that start together, the longest holds."""
        found, free = [], 0
        for at, token in enumerate(tokens):
            if token not in self._by_start or at < free:
                continue
            by_second = self._by_start[token]
            longer = by_second.get(tokens[at + 1], ()) if at + 1 < len(tokens) else ()
            for words, opens, closes, values in (*longer, *by_second.get("", ())):
                if tokens[at : (end := at + len(words))] != words:
                    continue
                goes_on = end < len(tokens) and (tokens[end][0].isalnum() or tokens[end] == ":")
                if not (opens and at and tokens[at - 1][0].isalnum()) and not (closes and goes_on):
                    found.append(Found(at, free := end, values))
                    break
        return found

    def starts(self, token: str) -> bool:
        """Whether some expression starts with the token."""
        return token in self._by_start

    def by_place(self, tokens: list[str]) -> dict[int, T]:
        """The first value of each token that is part of an expression."""
        return {at: values[0] for start, end, values in self.find(tokens) for at in range(start, end)}


def rows_of(name: str) -> list[dict[str, str]]:
    """The rows of one of the tables in `data/`."""
    with (Path(__file__).with_name("data") / f"{name}.tsv").open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def kinds_of_words(name: str) -> WordList[str]:
    """A table with the columns `kind` and `words`, as a list that gives each expression's kind."""
    return WordList((item, row["kind"]) for row in rows_of(name) for item in row["words"].split("|"))
