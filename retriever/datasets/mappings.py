"""Read the mappings that people approved in other tools: Usagi's save files, and SSSOM."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables import Column, Row, Table, TableOptions, open_table
from retriever.io.tables.cells import unguarded
from retriever.io.tables.headers import header_key
from retriever.io.tables.layout import report
from retriever.io.tables.source import member_of, unpacked
from retriever.language.folding import fold

_COLUMNS = (
    Column("text", ("sourceName", "subject_label"), required=False),
    Column("concept", ("conceptId", "object_id"), fallbacks=("targetConceptId",)),
)
_USAGI_TARGETS = {"conceptid", "targetconceptid"}  # In a save file, and in an export for review.
_USAGI_STATUSES = ("APPROVED", "UNCHECKED", "FLAGGED", "IGNORED", "INVALID_TARGET", "AUTO_MAPPED", "AUTO_MAPPED_TO_1")
_SAME = ("skos:exactmatch", "owl:equivalentclass", "owl:sameas")
_COVERING = ("skos:closematch", "skos:broadmatch", "rdfs:subclassof")
_BY_A_PERSON = ("manualmappingcuration", "mappingreview", "humancurated")
_NO_CONCEPT = ("", "0", "0.0", "omop:0", "sssom:notermfound", "sssom:nomapping")

Cells = Callable[[str], str]  # Gives a row's cell by its header, or "" if there is no such column.


@dataclass(frozen=True)
class ApprovedMapping:
    """A source text, and what a person mapped it to. `Labels.resolve` finds the concept of each id.

    Attributes:
        text: The source's name.
        source_code: The source's own code, or "" if it has none.
        concepts: The targets' ids as the file writes them. There are none if the text was found unmappable.
        values: The ids of OMOP's "Maps to value" targets.
        reviewer: Who approved the mapping, if the file says.
        comment: Their comment.
        row: The first of the file's rows that make up the mapping.
        further: The cells of Usagi's ADD_INFO columns, by the name that follows "ADD_INFO:".
    """

    text: str
    source_code: str
    concepts: tuple[str, ...]
    values: tuple[str, ...]
    reviewer: str
    comment: str
    row: Row
    further: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Link:
    """One approved row. Its `kind` is "same", "covering" or "value"."""

    kind: str
    mapping: ApprovedMapping


def read_mappings(source: str | Path | Member, options: TableOptions = TableOptions()) -> list[ApprovedMapping]:  # noqa: B008
    """Read the approved mappings in a Usagi save file or an SSSOM file. The other rows are counted in a warning."""
    member = unpacked(source if isinstance(source, Member) else member_of(source))
    table = open_table(member, _COLUMNS, options).whole()
    if not is_mapping_table(table.header):
        raise RetrieverError(f"{table.name} is neither Usagi's nor SSSOM: it has no mappingStatus or predicate_id.")
    return mappings_of(table)


def is_mapping_table(header: Sequence[str]) -> bool:
    """Tell whether a header is that of a Usagi save file or an SSSOM file."""
    keys = set(map(header_key, header))
    return ("mappingstatus" in keys and bool(keys & _USAGI_TARGETS)) or keys >= {"predicateid", "objectid"}


def mappings_of(table: Table) -> list[ApprovedMapping]:
    """Collect a table's approved rows into one mapping for each source. `is_mapping_table` must hold for its header."""
    places = {header_key(name): at for at, name in enumerate(table.header)}
    is_sssom = "predicateid" in places
    further = [name for name in table.header if name.upper().startswith("ADD_INFO:")]
    if "text" not in table.positions:
        raise RetrieverError(
            f"{table.name} has no column {'subject_label' if is_sssom else 'sourceName'} with its texts."
        )
    sources: dict[tuple[str, str], list[_Link]] = defaultdict(list)
    for row in table.rows:
        cells = _cells_of(row, places)
        text = unguarded(table.cell(row, "text")).strip()
        if link := _sssom_link(row, text, cells, places) if is_sssom else _usagi_link(row, text, cells, further):
            sources[link.mapping.source_code, fold(text)].append(link)
    if table.rows and not sources:
        rule = (
            "In SSSOM, that is an exact, close or broad match that was curated manually or has a reviewer. If all rows "
            "are right, delete the column mapping_justification."
            if is_sssom
            else "Approve the right ones in Usagi, and save the file again."
        )
        raise RetrieverError(f"{table.name} has no approved mapping. {rule}")
    used = [_best_links(links) for links in sources.values()]
    lines = {link.mapping.row.line for links in used for link in links}
    left = [row.line for row in table.rows if row.line not in lines]
    report(table.name, "left out %s not approved as the concept of a text", left)
    return list(map(_joined, used))


def approved_only(table: Table) -> Table:
    """Turn Usagi's or SSSOM's rows into examples, with a row for each approved source. Other tables stay whole."""
    if not is_mapping_table(table.header) or _has_own_statuses(table):
        return table
    mappings, label = mappings_of(table), table.positions["concept"]
    # Without its value, "family history of asthma" would be learned as "family history".
    unusable = [mapping.row.line for mapping in mappings if mapping.values or not mapping.concepts]
    report(table.name, "left out %s unmappable or with a 'Maps to value'", unusable)
    rows = [mapping for mapping in mappings if mapping.concepts and not mapping.values]
    if header_key(table.header[label]) not in (*_USAGI_TARGETS, "objectid"):  # The user chose a column of names.
        return replace(table, rows=[mapping.row for mapping in rows])
    cells = ((m.row.line, (*m.row.cells[:label], "|".join(m.concepts), *m.row.cells[label + 1 :])) for m in rows)
    return replace(table, rows=[Row(*row) for row in cells])


def text_code(text: str) -> str:
    """Make the code under which SSSOM lists a text that has no code of its own."""
    return hashlib.sha256(fold(text).encode()).hexdigest()[:16]


def _has_own_statuses(table: Table) -> bool:
    """Tell whether a table has a column of mapping statuses in which none is Usagi's, as a team's own table may."""
    places = [at for at, name in enumerate(table.header) if header_key(name) == "mappingstatus"]
    return bool(places) and not any(row.cells[places[0]].strip().upper() in _USAGI_STATUSES for row in table.rows)


def _cells_of(row: Row, places: dict[str, int]) -> Cells:
    return lambda name: row.cells[places[header_key(name)]].strip() if header_key(name) in places else ""


def _usagi_link(row: Row, text: str, cell: Cells, further: Sequence[str]) -> _Link | None:
    # Older versions write EVENT and VALUE, or no type. Units and operators are not what a text means.
    kinds = {"": "same", "MAPS_TO": "same", "EVENT": "same", "MAPS_TO_VALUE": "value", "VALUE": "value"}
    if cell("mappingStatus").upper() != "APPROVED" or not (kind := kinds.get(cell("mappingType").upper())):
        return None
    ids = _ids(cell("conceptId") or cell("targetConceptId"))
    added = {name.partition(":")[2]: cell(name) for name in further}
    return _Link(
        kind, ApprovedMapping(text, cell("sourceCode"), ids, (), cell("statusSetBy"), cell("comment"), row, added)
    )


def _sssom_link(row: Row, text: str, cell: Cells, places: dict[str, int]) -> _Link | None:
    reviewer = cell("reviewer_label") or cell("reviewer_id")
    how = (cell("mapping_justification") or cell("match_type")).lower()
    unstated = not places.keys() & {"mappingjustification", "matchtype"}
    if cell("predicate_modifier").lower() == "not" or not (reviewer or unstated or how.endswith(_BY_A_PERSON)):
        return None
    predicate, target = cell("predicate_id").lower(), cell("object_id")
    # Our own exports write a "Maps to value" as a related match.
    is_value = predicate == "skos:relatedmatch" and target.lower().startswith("omop:")
    if not (kind := "same" if predicate in _SAME else "covering" if predicate in _COVERING else "value" * is_value):
        return None
    code = unquote(cell("subject_id").partition(":")[2] or cell("subject_id"))
    code = "" if code == text_code(text) else code.removesuffix(f"_{text_code(text)}")
    who = reviewer or cell("author_label") or cell("author_id")
    return _Link(kind, ApprovedMapping(text, code, _ids(target), (), who, cell("comment"), row))


def _ids(cell: str) -> tuple[str, ...]:
    return tuple(one for one in map(str.strip, cell.split("|")) if one.lower() not in _NO_CONCEPT)


def _best_links(links: Sequence[_Link]) -> Sequence[_Link]:
    """Drop a source's close and broad matches if it has an exact one."""
    exact = any(link.kind == "same" and link.mapping.concepts for link in links)
    return [link for link in links if link.kind != "covering"] if exact else links


def _joined(links: Sequence[_Link]) -> ApprovedMapping:
    def ids(*kinds: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one for link in links if link.kind in kinds for one in link.mapping.concepts))

    return replace(links[0].mapping, concepts=ids("same", "covering"), values=ids("value"))
