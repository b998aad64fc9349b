"""Read and write lists of approved terms. A list is a coded file, so `upgrade` checks it like any other."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from retriever.datasets.decisions import APPROVED_CONTEXT, approved_in_log, is_log, join_concepts
from retriever.datasets.mappings import is_mapping_table
from retriever.datasets.table import Layout, read_coded, read_texts
from retriever.engine.engine import Engine
from retriever.errors import RetrieverError
from retriever.exchange.coded import coded_file
from retriever.exchange.codings import concept_columns
from retriever.exchange.selection import by_source, select, source_text, warn_of_lines
from retriever.index.approved import ApprovedTerm
from retriever.io.store import is_index
from retriever.io.tables import Row, Table
from retriever.io.tables.cells import unguarded
from retriever.io.tables.headers import header_key, locate
from retriever.language.context import split_context
from retriever.language.folding import fold
from retriever.ontology.ontology import Ontology

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ApprovedList:
    """A table of approved terms, whose labels have not been checked yet."""

    table: Table

    @classmethod
    def read(cls, source: str, layout: Layout, *, beside_examples: bool = False) -> "ApprovedList":
        """Read a table, the approved decisions of a log, or the terms of an index.

        If the list is given `beside_examples`, the layout's columns are theirs, and it need not have them too.
        """
        if is_index(Path(source)):
            table = _table(source, *index_list(Engine.load(Path(source))))
        elif is_log(Path(source)):
            table = _table(source, *approved_in_log(Path(source)))
        else:
            table = _read_table(source, _columns_it_has(source, layout) if beside_examples else layout)
            # A term matches only its very text, so "-ve" must not keep the apostrophe that a CSV file gave it.
            table = replace(table, rows=[Row(row.line, tuple(map(unguarded, row.cells))) for row in table.rows])
        if not table.rows:
            raise RetrieverError(f"{table.name} has no approved terms.")
        own = Layout(context_columns=tuple(name for name in table.header if _is_context(name))).context
        return cls(replace(table, positions={**table.positions, **locate(table.name, table.header, own)}))

    def texts(self) -> list[str]:
        """Each row's text with its context."""
        return [source_text(self.table, row) for row in self.table.rows]

    def terms(self, ontology: Ontology) -> Iterator[ApprovedTerm]:
        """Check every label against the ontology. A rule must be right as it stands, so any fault is an error."""
        coded = coded_file(self.table)
        if "decision" not in coded.table.positions:
            rows = [Row(row.line, (*row.cells, "accepted")) for row in self.table.rows]
            coded = coded_file(replace(self.table, header=(*self.table.header, "decision"), rows=rows))
        selection = select(coded, ontology, include_auto=False)
        usable = [row for row in selection.exported if row.targets]
        if not usable:
            raise RetrieverError(f"{self.table.name} has no row with a concept whose decision is 'accepted'.")
        others = sorted({record[0].row.line for record in coded.records} - {row.row.line for row in usable})
        warn_of_lines(others, "row", "%s: left out %s not accepted (%s).", self.table.name)
        for row in by_source(replace(selection, rows=usable)).values():
            if any(target.is_value or target.concept.id not in ontology for target in row.targets):
                raise RetrieverError(
                    f"{self.table.name}, line {row.row.line}: a value, or a concept that is never an answer, cannot "
                    "be approved."
                )
            concepts = {target.concept.id: target.llt.code if target.llt else "" for target in row.targets}
            yield ApprovedTerm(source_text(self.table, row.row), concepts)


def approved_terms(lists: Iterable[ApprovedList], ontology: Ontology) -> list[ApprovedTerm]:
    """The terms of several lists, in order."""
    return [term for each in lists for term in each.terms(ontology)]


def index_list(engine: Engine) -> tuple[tuple[str, ...], list[Row]]:
    """Give an index's approved terms as a header and rows. An index keeps no names of context columns."""
    index, cells = engine.bundle.index, []
    for term in index.approved.values():
        concepts = [(index.catalog.concept(concept_id), code) for concept_id, code in term.concepts.items()]
        text, context = split_context(term.text)
        coding = join_concepts([concept_columns(concept, concept.llt(code)) for concept, code in concepts])
        shown: dict[str, str] = {
            name: coding[name] for name in ("concept_id", "concept_name", "llt_code", "llt_name") if name in coding
        }
        numbered = {f"{APPROVED_CONTEXT}{at}": value for at, value in enumerate(context, 1)}
        cells.append({"text": text} | shown | numbered)
    header = tuple(dict.fromkeys(["text", "concept_id", "concept_name", *(name for row in cells for name in row)]))
    return header, [Row(line, tuple(row.get(name, "") for name in header)) for line, row in enumerate(cells, 2)]


def _table(name: str, header: tuple[str, ...], rows: list[Row]) -> Table:
    return Table(name, header, rows, {"text": 0})


def _read_table(source: str, layout: Layout) -> Table:
    table = read_texts(source, layout)
    if not is_mapping_table(table.header):
        return table
    table = read_coded(source, layout)
    return replace(table, positions={**table.positions, "label": table.positions["concept"]})


def _columns_it_has(source: str, layout: Layout) -> Layout:
    """The layout without the columns that this table lacks."""
    try:
        table = read_texts(source, Layout(layout.options, layout.text_column))
    except RetrieverError:
        table = read_texts(source, Layout(layout.options))
    header = set(map(header_key, table.header))

    def kept(name: str | None) -> str | None:
        return name if name and (name.isdecimal() or header_key(name) in header) else None

    context = tuple(filter(kept, layout.context_columns))
    return Layout(layout.options, kept(layout.text_column), kept(layout.label_column), context_columns=context)


def _is_context(name: str) -> bool:
    return fold(name) == "context" or fold(name).startswith(APPROVED_CONTEXT)
