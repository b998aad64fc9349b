"""Find the texts and the coded examples in users' tables."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from retriever.datasets.corpus import read_corpus
from retriever.datasets.example import Example
from retriever.datasets.mappings import approved_only
from retriever.datasets.reviewed import accepted_only
from retriever.errors import RetrieverError
from retriever.io.tables import Column, Row, Stream, Table, TableOptions
from retriever.language.context import Context, with_context

logger = logging.getLogger(__name__)

_TEXT = ("mention", "verbatim", "verbatim_term", "reported_term", "aeterm", "ae", "phrase", "source_name", "texts")
_LABEL = ("label", "concept_id", "code", "term", "preferred_term", "pt", "pt_code", "pt_name", "aedecod")
_DOCUMENT = ("document_id", "doc", "doc_id", "samp_id", "pmid", "case_id", "report_id", "usubjid")
_CONTEXT = "context "


@dataclass(frozen=True)
class Layout:
    """How to read a table of texts. A column that is None is detected by its header."""

    options: TableOptions = TableOptions()  # noqa: RUF009 (it is frozen)
    text_column: str | None = None
    label_column: str | None = None
    document_column: str | None = None
    context_columns: tuple[str, ...] = ()

    @property
    def text(self) -> Column:
        """The column of texts, with the headers that it is known by."""
        return Column("text", _TEXT, self.text_column, "--text-column", fallbacks=("subject_label", "mhterm"))

    @property
    def context(self) -> list[Column]:
        """The columns that help to choose a text's concept."""
        return [Column(_CONTEXT + name, (), name, "--context-column") for name in self.context_columns]


def text_columns(layout: Layout, code_column: str | None = None) -> list[Column]:
    """List the columns to find: the texts, and the labels and source codes only if their columns are named."""
    named = (("label", layout.label_column, "--label-column"), ("code", code_column, "--code-column"))
    return [layout.text, *(Column(role, (), name, option) for role, name, option in named if name), *layout.context]


def read_texts(source: str | Path, layout: Layout, code_column: str | None = None) -> Table:
    """Read a table or corpus that needs no labels."""
    return read_corpus(source, text_columns(layout, code_column), layout.options)


def read_coded(source: str | Path, layout: Layout) -> Table:
    """Read a table or corpus with texts, labels and, if it has them, documents.

    Of a Usagi save file or an SSSOM file, only the approved mappings are kept.
    """
    fallbacks = ("object_id", "mhdecod", "target_concept_id")
    label = Column("concept", _LABEL, layout.label_column, "--label-column", fallbacks=fallbacks)
    document = Column("document", _DOCUMENT, layout.document_column, "--document-column", required=False)
    return approved_only(read_corpus(source, [layout.text, label, document, *layout.context], layout.options))


def context_of(table: Table | Stream, row: Row) -> Context:
    """Give the row's values in the context columns, by their headers."""
    return {table.header[at]: row.cells[at] for role, at in table.positions.items() if role.startswith(_CONTEXT)}


def examples_of(table: Table) -> list[Example]:
    """Make an example of each row of a table from `read_coded`."""
    return [
        Example(
            with_context(table.cell(row, "text"), context_of(table, row)),
            table.cell(row, "concept"),
            table.cell(row, "document"),
            table.name,
            row.line,
        )
        for row in table.rows
    ]


def read_examples(files: Iterable[str | Path], layout: Layout) -> list[Example]:
    """Read the examples in these files. A file with the same rows as an earlier one is left out."""
    examples: list[Example] = []
    names: dict[frozenset[tuple[Example, int]], str] = {}
    for file in files:
        table = accepted_only(read_coded(file, layout))
        if not table.rows:
            raise RetrieverError(f"{table.name} has a header but no rows, or no mentions.")
        own = examples_of(table)
        # A copy would vouch for each of its rows when that row is held out.
        if (rows := frozenset(Counter(own).items())) in names:
            logger.warning("%s is left out, since it has the same rows as %s.", table.name, names[rows])
        else:
            names[rows] = table.name
            examples += own
    return examples
