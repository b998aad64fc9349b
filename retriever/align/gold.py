"""Score an alignment against a table of correct pairs."""

import logging
from collections import defaultdict

from retriever.align.document import Section
from retriever.align.pairs import Alignment
from retriever.errors import RetrieverError
from retriever.io.tables import Column, TableOptions, read_table
from retriever.language.folding import fold
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)

_COLUMNS = (
    Column("document", required=False),
    Column("target_heading", ("target",)),
    Column("source_heading", ("source",)),
)


class Gold:
    """Counts the sections for which the table names a partner, and how many of them were aligned with one."""

    def __init__(self, file: str, encoding: str | None, *, for_targets: bool) -> None:
        table = read_table(file, _COLUMNS, TableOptions(encoding=encoding))
        if not table.rows:
            raise RetrieverError(f"{table.name} has a header but no pairs.")
        self._name, self._for_targets = table.name, for_targets
        self._rows: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
        for row in table.rows:
            document, target, source = (_comparable(table.cell(row, column.role)) for column in _COLUMNS)
            self._rows[document].append((row.line, target, source) if for_targets else (row.line, source, target))
        self._unused = {row.line for row in table.rows}
        self.right = self.total = 0

    def add(self, alignment: Alignment) -> None:
        document = alignment.document
        rows = [
            row
            for name in {"", _comparable(document.id), _comparable(document.name)}
            for row in self._rows.get(name, ())
        ]
        offered = {""}.union(*map(_names, document.sources if self._for_targets else document.targets))
        for pair in alignment.pairs:
            own = _names(pair.query)
            partners = {line: partner for line, query, partner in rows if query in own and partner in offered}
            if partners:
                self._unused -= partners.keys()
                self.total += 1
                self.right += not (_names(pair.best.section) if pair.best else {""}).isdisjoint(partners.values())

    def summary(self) -> str:
        """The accuracy as a sentence. Rows of the table that matched no section are reported."""
        if not self.total:
            raise RetrieverError(
                f"No row of {self._name} names a document and two of its headings. Spell them as the results do."
            )
        if self._unused:
            logger.warning(
                "Left %s of %s out of the score, as the files have no such document or heading: %s.",
                counted(len(self._unused), "row"),
                self._name,
                on_lines(sorted(self._unused)),
            )
        return f"Accuracy {self.right / self.total:.1%}: {self.right:,} of {counted(self.total, 'section')} with gold."


def _names(section: Section) -> set[str]:
    return {_comparable(section.title), _comparable(section.key)}


def _comparable(name: str) -> str:
    """A heading or a document's name, without the differences that a typed table may have."""
    # The apostrophe is the one that guards a cell in our own CSV.
    return fold(name).lstrip("'").replace("’", "'").rstrip(" ?:.")
