"""A lexicon as it is written down: rows of phrases, shorthand and equivalent words, read from tables."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import xxhash

from retriever.errors import RetrieverError
from retriever.io.tables import Column, read_table
from retriever.io.tables.lists import list_items, seems_joined_by_semicolons
from retriever.language.folding import fold
from retriever.runtime.messages import on_lines

logger = logging.getLogger(__name__)

DATA = Path(__file__).with_name("data")
# A file's header says which layer it holds.
_LAYERS = (("terms", "phrases"), ("shorthand", "senses"), ("word", "equivalents"))
_COLUMNS = [Column(name, required=False) for layer in (*_LAYERS, ("broader", "case")) for name in layer]


@dataclass(frozen=True)
class Phrases:
    """One meaning: the formal names by which an ontology may know it, and other ways to say it."""

    terms: tuple[str, ...]
    phrases: tuple[str, ...]
    broader: tuple[str, ...] = ()  # Formal names of what it is a kind of, nearest first.
    file: str = ""  # Of a user's own row, for messages.
    line: int = 0


@dataclass(frozen=True)
class Shorthand:
    """An abbreviation and its senses, the commonest first. With `exact_case`, "all" is not "ALL"."""

    text: str
    senses: tuple[str, ...]
    exact_case: bool = False


@dataclass(frozen=True)
class Lexicon:
    """Three layers of rows. Where two rows have the same phrase, abbreviation or word, the earlier one holds."""

    phrases: Sequence[Phrases] = field(default_factory=list)
    shorthand: Sequence[Shorthand] = field(default_factory=list)
    words: Sequence[Sequence[str]] = field(default_factory=list)  # Each is a set of words that mean the same.

    @classmethod
    def join(cls, pieces: Iterable["Lexicon"]) -> "Lexicon":
        layers = zip(*((piece.phrases, piece.shorthand, piece.words) for piece in pieces), strict=True)
        return cls(*([row for rows in layer for row in rows] for layer in layers))

    def __bool__(self) -> bool:
        return bool(self.phrases or self.shorthand or self.words)

    @cached_property
    def digest(self) -> str:
        """A hash of the rows, which the files' names and the way they were saved do not change."""
        rows = (
            [(row.terms, row.phrases, row.broader) for row in self.phrases],
            list(map(vars, self.shorthand)),
            self.words,
        )
        return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


@cache
def builtin_lexicon() -> Lexicon:
    """The medical lexicon that ships with the package."""
    return Lexicon.join(read_lexicon(path, own=False) for path in _builtin_files())


def builtin_checksum() -> str:
    """A checksum of the built-in lexicon's files, which is much quicker than reading their rows."""
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in _builtin_files()))


def _builtin_files() -> list[Path]:
    return sorted(DATA.glob("*/*.tsv"))


def read_lexicon(path: str | Path, *, own: bool = True) -> Lexicon:
    """Read a table with the columns of one layer. Items in a cell are joined by "|", or stand on lines of their own."""
    table = read_table(path, _COLUMNS)
    layers = [layer for layer in _LAYERS if set(layer) <= set(table.positions)]
    if len(layers) != 1:
        raise RetrieverError(
            f"{table.name} must have the columns of one layer of a lexicon: terms and phrases, or shorthand and "
            f"senses, or word and equivalents. Its header is: {', '.join(table.header)}."
        )
    (layer,) = layers
    if own and seems_joined_by_semicolons(table, layer[1]):
        logger.warning("%s: each cell of %s is read as one item. Join several by '|', not ';'.", table.name, layer[1])
    rows = [(row, [_items(table.cell(row, name)) for name in layer]) for row in table.rows]
    if incomplete := [row.line for row, cells in rows if not all(cells)]:
        raise RetrieverError(f"{table.name}, {on_lines(incomplete)}: a row needs both its {' and its '.join(layer)}.")
    if not rows:
        raise RetrieverError(f"{table.name} has a header and no rows.")
    if layer == ("word", "equivalents"):
        return Lexicon(words=[word + equivalents for _, (word, equivalents) in rows])
    if layer == ("terms", "phrases"):
        file = table.name if own else ""
        return Lexicon(
            [
                Phrases(terms, phrases, _items(table.cell(row, "broader")), file, row.line)
                for row, (terms, phrases) in rows
            ]
        )
    cases = [fold(table.cell(row, "case")) for row, _ in rows]
    if unknown := [row.line for (row, _), case in zip(rows, cases, strict=True) if case not in ("", "exact")]:
        raise RetrieverError(f'{table.name}, {on_lines(unknown)}: case must be "exact" or empty.')
    pairs = zip(rows, cases, strict=True)
    return Lexicon(shorthand=[Shorthand(t, senses, bool(case)) for (_, (texts, senses)), case in pairs for t in texts])


def _items(cell: str) -> tuple[str, ...]:
    return tuple(item for item in list_items(cell) if fold(item))
