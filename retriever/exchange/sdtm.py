"""The MedDRA coding columns of SDTM's domains AE (adverse events) and MH (medical history)."""

from retriever.datasets.reviewed import bare_name
from retriever.errors import RetrieverError
from retriever.exchange.codings import concept_columns
from retriever.exchange.selection import ExportedConcept, ExportedRow, Selection, warn_of_lines
from retriever.io.tables import Cell, Table
from retriever.io.tables.headers import header_key
from retriever.ontology.concept import Synonym
from retriever.ontology.ontology import Ontology

# Each name follows the domain's two letters, in the order of the implementation guide. The body system is the primary
# SOC, as it is for most sponsors.
_COLUMNS = {
    "LLT": "llt_name",
    "LLTCD": "llt_code",
    "DECOD": "concept_name",
    "PTCD": "concept_id",
    "HLT": "hlt_name",
    "HLTCD": "hlt_code",
    "HLGT": "hlgt_name",
    "HLGTCD": "hlgt_code",
    "BODSYS": "soc_name",
    "BDSYCD": "soc_code",
    "SOC": "soc_name",
    "SOCCD": "soc_code",
}
_DOMAINS = ("AE", "MH")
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


def domain_of(table: Table) -> str:
    """Tell a table's domain by its texts' header, its DOMAIN cells or any header such as MHTERM. Else it is AE."""
    keys = [header_key(name).upper() for name in table.header]
    stated = {row.cells[keys.index("DOMAIN")].strip().upper() for row in table.rows} if "DOMAIN" in keys else set()
    for found in (
        [domain for domain in _DOMAINS if keys[table.positions["text"]] in (f"{domain}TERM", f"{domain}MODIFY")],
        [domain for domain in _DOMAINS if domain in stated],
        [domain for domain in _DOMAINS if f"{domain}TERM" in keys],
    ):
        if len(found) > 1:
            raise RetrieverError(f"{table.name} has both AE and MH. Export each domain from a file of its own.")
        if found:
            return found[0]
    return _DOMAINS[0]


def table_of(selection: Selection) -> tuple[list[str], list[list[Cell]]]:
    """Give the header and the rows to write.

    No event is dropped: a row that is held back keeps whatever it had in the coding columns.
    """
    given, domain = selection.table.header, domain_of(selection.table)
    added, decision = set(map(header_key, _ADDED)), selection.table.positions["decision"]
    own = [at for at, name in enumerate(given) if at < selection.added_from or bare_name(name) not in added]
    own = [at for at in own if at != decision]
    header = [given[at] for at in own]
    header += [domain + name for name in _COLUMNS if header_key(domain + name) not in map(header_key, header)]
    places = {name: list(map(header_key, header)).index(header_key(domain + name)) for name in _COLUMNS}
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
    warn_of_lines(split, "event", f"Wrote a row for each concept of %s with several (%s). Renumber {domain}SEQ.")
    return header, rows


def _coding(target: ExportedConcept) -> dict[str, str]:
    values = concept_columns(target.concept, target.llt or Synonym(target.concept.name, code=target.concept.id))
    return {name: values[field] for name, field in _COLUMNS.items()}
