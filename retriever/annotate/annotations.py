"""What `annotate` returns: lists that a notebook can show."""

from collections.abc import Iterable

from retriever.annotate.mention import Mention
from retriever.annotate.page import notebook_html


class Mentions(list[Mention]):
    """One document's mentions, in order. A notebook shows them marked in the text."""

    def __init__(self, mentions: Iterable[Mention] = (), text: str = "", name: str = "") -> None:
        super().__init__(mentions)
        self.text, self.name = text, name

    def _repr_html_(self) -> str:
        return Annotations([self])._repr_html_()


class Annotations(list[Mentions]):
    """The mentions of several documents. A notebook shows the first documents with their mentions marked."""

    def _repr_html_(self) -> str:
        return notebook_html(self)
