"""The MedDRA coding columns of SDTM's AE domain."""

from retriever.datasets.reviewed import bare_name
from retriever.errors import RetrieverError
from retriever.exchange.codings import concept_columns
from retriever.exchange.selection import ExportedConcept, ExportedRow, Selection, warn_of_lines
from retriever.io.tables import Cell
from retriever.io.tables.headers import header_key
from retriever.ontology.concept import Synonym
from retriever.ontology.ontology import Ontology

# In the order of the implementation guide. The body system is the primary SOC, as it is for most sponsors.
_COLUMNS = {
    "AELLT": "llt_name",
    "AELLTCD": "llt_code",
    "AEDECOD": "concept_name",
    "AEPTCD": "concept_id",
    "AEHLT": "hlt_name",
    "AEHLTCD": "hlt_code",
    "AEHLGT": "hlgt_name",
    "AEHLGTCD": "hlgt_code",
    "AEBODSYS": "soc_name",
    "AEBDSYCD": "soc_code",
    "AESOC": "soc_name",
    "AESOCCD": "soc_code",
}
_ADDED = (
    *("part", "upgrade_status"),
    *_COLUMNS.values(),
    *("part_text", "score", "confidence", "decision", "matched_text", "matched_source", "flags", "rank"),
    *("meddra_version", "upgrade_reasons", "candidates", "candidate_names"),
)


def check(ontology: Ontology) -> None:
    """Refuse an ontology other than MedDRA."""
    if "soc_code" not in next(iter(ontology)).details:
        raise RetrieverError(f"The SDTM columns need an index of MedDRA, and this is one of {ontology.origin.name}.")


def table_of(selection: Selection) -> tuple[list[str], list[list[Cell]]]:
    """Give the header and the rows to write.

    No event is dropped: a row that is held back keeps whatever it had in the coding columns.
    """
    given = selection.table.header
    added, decision = set(map(header_key, _ADDED)), selection.table.positions["decision"]
    own = [at for at, name in enumerate(given) if at < selection.added_from or bare_name(name) not in added]
    own = [at for at in own if at != decision]
    header = [given[at] for at in own]
    header += [name for name in _COLUMNS if header_key(name) not in map(header_key, header)]
    places = {name: list(map(header_key, header)).index(header_key(name)) for name in _COLUMNS}
    rows: list[list[Cell]] = []
    recoded, stale, split = list[int](), list[int](), list[int]()
    for item in selection.rows:
        row = item.row if isinstance(item, ExportedRow) else item
        cells = [*(row.cells[at] for at in own), *[""] * (len(header) - len(own))]
        if not isinstance(item, ExportedRow):
            stale += [row.line] * any(cells[at] for at in places.values())
            rows.append([*cells])
            continue
        codings = [_coding(target) for target in item.targets] or [dict.fromkeys(_COLUMNS, "")]
        recoded += [row.line] * any(cells[at] not in ("", codings[0][name]) for name, at in places.items())
        split += [row.line] * (len(codings) > 1)
        for coding in codings:
            filled = {places[name]: value for name, value in coding.items()}
            rows.append([filled.get(at, cell) for at, cell in enumerate(cells)])
    warn_of_lines(recoded, "event", "Replaced the earlier coding of %s (%s).")
    warn_of_lines(stale, "event", "Left the earlier coding, unchecked, in %s that was held back (%s).")
    warn_of_lines(split, "event", "Wrote a row for each concept of %s with several (%s). Renumber AESEQ.")
    return header, rows


def _coding(target: ExportedConcept) -> dict[str, str]:
    values = concept_columns(target.concept, target.llt or Synonym(target.concept.name, code=target.concept.id))
    return {name: values[field] for name, field in _COLUMNS.items()}
