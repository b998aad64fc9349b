"""SSSOM, the Simple Standard for Sharing Ontological Mappings, as one TSV file with its metadata on top."""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from retriever.datasets.mappings import text_code
from retriever.exchange.prefixes import LOCAL, Prefixes
from retriever.exchange.selection import ExportedConcept, ExportedRow, Selection, by_source, source_text, warn_of_lines
from retriever.io.tables import Cell
from retriever.io.tables.cells import unguarded
from retriever.language.folding import fold

HEADER = (
    "subject_id",
    "subject_label",
    "predicate_id",
    "object_id",
    "object_label",
    "mapping_justification",
    "confidence",
)


def mapping_set(selection: Selection, vocabulary: str | None) -> tuple[list[str], list[list[Cell]]]:
    """Give the metadata lines and the rows."""
    table, origin, prefixes = selection.table, selection.ontology.origin, Prefixes()
    rows: list[list[Cell]] = []
    for code, exported in _subjects(selection):
        subject = prefixes.local(vocabulary or "source", code), " ".join(source_text(table, exported.row).split())
        justification = _justification(exported)
        for target in exported.targets:
            concept = prefixes.of_concept(target.concept.id, origin)
            rows.append([*subject, _predicate(target, exported.targets), concept, target.concept.name, *justification])
        if not exported.targets:
            rows.append([*subject, "skos:exactMatch", "sssom:NoTermFound", "", justification[0], None])
    metadata = {
        "mapping_set_id": f"{LOCAL}mappings/{uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(rows))}",
        "license": "https://w3id.org/sssom/license/unspecified",
        "mapping_tool": "retriever",
        "object_source": prefixes.local("ontology", origin.name),
        **({"object_source_version": origin.release} if origin.release else {}),
    }
    # JSON's strings are YAML's too.
    curies = [f"#   {json.dumps(prefix)}: {json.dumps(iri)}" for prefix, iri in sorted(prefixes.iris.items())]
    return ["# curie_map:", *curies, *(f"# {key}: {json.dumps(value)}" for key, value in metadata.items())], rows


def _subjects(selection: Selection) -> list[tuple[str, ExportedRow]]:
    """Give each source its code, in the file's order.

    A text with no code gets its hash. So does each text of a code whose texts are mapped in different ways.
    """
    table, subjects = selection.table, list[tuple[str, ExportedRow]]()
    uncoded = replace(table, positions={role: at for role, at in table.positions.items() if role != "code"})
    by_code: dict[str, list[ExportedRow]] = defaultdict(list)
    for exported in selection.exported:
        by_code[unguarded(table.cell(exported.row, "code").strip())].append(exported)
    blank, shared = list[int](), list[int]()
    for code, rows in by_code.items():
        texts = {fold(source_text(table, exported.row)) for exported in rows}
        mappings = {frozenset((target.concept.id, target.is_value) for target in exported.targets) for exported in rows}
        if code and 1 in (len(texts), len(mappings)):
            subjects.append((code, next(iter(by_source(replace(selection, rows=rows)).values()))))
            continue
        by_text = by_source(replace(selection, table=uncoded, rows=rows))
        subjects += [
            (f"{code}_" * bool(code) + text_code(unguarded(text)), exported) for text, exported in by_text.items()
        ]
        (shared if code else blank).extend(exported.row.line for exported in rows if "code" in table.positions)
    warn_of_lines(blank, "row", "%s: a hash of the text stands for the missing source code in %s (%s).", table.name)
    message = "%s: a hash of the text follows the source code in %s (%s), since that code has several meanings."
    warn_of_lines(sorted(shared), "row", message, table.name)
    return sorted(subjects, key=lambda subject: subject[1].row.line)


def _predicate(target: ExportedConcept, targets: Sequence[ExportedConcept]) -> str:
    """Choose the SKOS predicate. With several concepts, each is broader than the text, since it covers a part."""
    return "skos:relatedMatch" if target.is_value else "skos:exactMatch" if len(targets) == 1 else "skos:broadMatch"


def _justification(exported: ExportedRow) -> list[Cell]:
    """Give the cells mapping_justification and confidence."""
    if exported.reviewed:
        return ["semapv:ManualMappingCuration", None]
    share = re.fullmatch(r"0[.,]\d+|1([.,]0+)?", exported.confidence)
    return ["semapv:CompositeMatching", float(share[0].replace(",", ".")) if share else None]
