"""A whole document, with the mentions that someone has marked in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.streams import blocks_of, decoded

MAX_DOCUMENT_CHARACTERS = 1_000_000


class Marked(NamedTuple):
    """A marked mention: its offsets, its words as the corpus quotes them, and one of its concepts' labels."""

    start: int
    end: int
    text: str
    label: str


@dataclass(frozen=True)
class Document:
    """A text with its name. `marked` has a row for each concept of each mention in an annotated corpus."""

    name: str
    text: str
    marked: Sequence[Marked] = ()

    def __post_init__(self) -> None:
        if len(self.text) > MAX_DOCUMENT_CHARACTERS:
            raise _too_long(self.name)


def text_as_given(file: Member, encoding: str | None) -> str:
    """A file's text with its own line endings, which offsets count. A byte-order mark is not part of it."""
    blocks, pieces, size = blocks_of(file), [], 0
    for piece in decoded(blocks, iter(blocks), encoding):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_DOCUMENT_CHARACTERS + 1:
            raise _too_long(file.name)
    return "".join(pieces).removeprefix("\ufeff")


def _too_long(name: str) -> RetrieverError:
    return RetrieverError(
        f"Document {name} has over {MAX_DOCUMENT_CHARACTERS:,} characters, which is the limit. Cut it into parts."
    )
