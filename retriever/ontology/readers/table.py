"""Read an ontology from a table: one row a concept, one row a synonym, or a bare list of names."""

import hashlib
import json
import logging
from collections import defaultdict

from retriever.errors import RetrieverError
from retriever.io.tables import Column, Row, Table, read_table
from retriever.io.tables.cells import SPREADSHEET_ERRORS
from retriever.io.tables.lists import list_items, seems_joined_by_semicolons
from retriever.io.tables.source import Source
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Obsolete, Origin, Synonym
from retriever.ontology.readers.options import OPTIONS, TABLE_OPTIONS, ReaderOptions
from retriever.ontology.readers.properties import IN_OWL
from retriever.ontology.readers.terms import ParsedOntology
from retriever.runtime.messages import counted, listed, on_lines

logger = logging.getLogger(__name__)

_YES = ("true", "t", "yes", "y", "1", "1.0", "x", "obsolete")
_NO = ("false", "f", "no", "n", "0", "0.0", "")


def _columns(options: ReaderOptions) -> list[Column]:
    def chosen(role: str, aliases: tuple[str, ...], option: str, *fallbacks: str) -> Column:
        return Column(role, aliases, getattr(options, option), OPTIONS[option], role == "name", fallbacks)

    names = ("concept_name", "preferred_name", "preferred_term", "term", "label", "names")
    return [
        chosen("name", names, "name_column", "preferred_label", "pref_label"),
        chosen("id", ("concept_id", "code", "concept_code", "identifier"), "id_column", "class_id", "concept_uri"),
        chosen("synonyms", ("synonym",), "synonym_column", "alt_labels", "alt_label"),
        chosen("parents", ("parent", "parent_id", "parent_ids"), "parent_column"),
        Column("alt_ids", ("alt_id",), required=False),
        Column("definition", required=False, fallbacks=("definitions",)),
        Column("obsolete", required=False, fallbacks=("is_obsolete",)),
        Column("replaced_by", required=False, fallbacks=(f"{IN_OWL}replacedBy",)),
    ]


def read_ontology_table(source: Source, name: str, options: ReaderOptions) -> ParsedOntology:
    """Read a table as the ontology called `name`. Rows with the same id describe one concept."""
    table, separator = read_table(source, _columns(options), options.table), options.list_separator or "|"
    separator = {"\\n": "\n", "\\t": "\t"}.get(separator, separator)  # As they are typed in a shell.
    has_ids = "id" in table.positions
    if unused := [header for at, header in enumerate(table.header) if header and at not in table.positions.values()]:
        hint = "" if has_ids else " No column is called 'id', so the names serve as ids."
        logger.warning("%s: not using the columns %s.%s", table.name, listed(unused), hint)

    rows_by_id: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        if any(cell.strip() for cell in row.cells):
            rows_by_id[_cell(table, row, "id" if has_ids else "name")].append(row)

    concepts, obsolete, left_out, renamed = [], [], [], []
    for concept_id, rows in rows_by_id.items():
        names = [name for name in dict.fromkeys(_cell(table, row, "name") for row in rows) if fold(name)]
        if not concept_id or not names:
            left_out += [row.line for row in rows]
            continue
        if all(_cell(table, row, "obsolete").lower() in _YES for row in rows):
            successors, alt_ids = (_items(table, rows, role, separator) for role in ("replaced_by", "alt_ids"))
            obsolete.append(Obsolete(concept_id, names[0], successors, alt_ids=alt_ids))
            continue
        if len(names) > 1:
            renamed.append(concept_id)
        synonyms = dict.fromkeys([*names[1:], *_items(table, rows, "synonyms", separator)])
        concepts.append(
            Concept(
                concept_id,
                names[0],
                synonyms=tuple(Synonym(text) for text in synonyms if text != names[0]),
                parents=_items(table, rows, "parents", separator),
                alt_ids=_items(table, rows, "alt_ids", separator),
                definition=next(filter(None, (table.cell(row, "definition").strip() for row in rows)), ""),
            )
        )
    if left_out:
        how_many, where = counted(len(left_out), "row"), on_lines(sorted(left_out))
        logger.warning("%s: left out %s with no id or no name (%s).", table.name, how_many, where)
    if unclear := [row.line for row in table.rows if _cell(table, row, "obsolete").lower() not in (*_YES, *_NO)]:
        message = "%s: 'obsolete' is neither true nor false on %s, so those terms can still be answers."
        logger.warning(message, table.name, on_lines(unclear))
    if obsolete:
        logger.info("%s marks %s as obsolete.", table.name, counted(len(obsolete), "term"))
    if renamed:
        logger.warning(
            "%s: found several names for %s (%s). The first is the preferred name and the others are synonyms.",
            table.name,
            counted(len(renamed), "id"),
            listed(renamed),
        )
    if not options.list_separator:
        _warn_of_semicolons(table)
    if not concepts:
        raise RetrieverError(f"{table.name} has no row with a concept's name. Check that it was saved in full.")
    if len(table.header) == 1:
        logger.info("%s is read as a list of %s, each its own id.", table.name, counted(len(concepts), "name"))
    # The hash is of the cells, since one file can give several tables, such as a workbook's sheets.
    how = [table.positions, separator] if any(getattr(options, option) for option in TABLE_OPTIONS) else []
    digest = hashlib.sha256(json.dumps([*how, table.header, *(row.cells for row in table.rows)]).encode()).hexdigest()
    return ParsedOntology(concepts, Origin(name, "", "table", digest), obsolete=obsolete)


def _warn_of_semicolons(table: Table) -> None:
    for role in ("synonyms", "parents", "alt_ids"):
        if seems_joined_by_semicolons(table, role):
            message = "%s: each cell of %r is read as one item. If ';' separates them, give --list-separator ';'."
            logger.warning(message, table.name, table.header[table.positions[role]])


def _cell(table: Table, row: Row, role: str) -> str:
    """Give a cell's text. An error value, such as the #N/A of a failed lookup, is empty."""
    text = table.cell(row, role).strip()
    return "" if text in SPREADSHEET_ERRORS else text


def _items(table: Table, rows: list[Row], role: str, separator: str) -> tuple[str, ...]:
    """Collect the distinct values that these rows list in the column of this role."""
    return tuple(dict.fromkeys(item for row in rows for item in list_items(_cell(table, row, role), separator)))
