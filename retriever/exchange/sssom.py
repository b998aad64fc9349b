"""SSSOM, the Simple Standard for Sharing Ontological Mappings, as one TSV file with its metadata on top."""

import hashlib
import json
import re
import uuid
from collections.abc import Sequence
from urllib.parse import quote

from retriever.exchange.selection import ExportedConcept, ExportedRow, Selection, by_source
from retriever.io.tables import Cell
from retriever.ontology.concept import Origin
from retriever.ontology.identifiers import OBO

HEADER = (
    "subject_id",
    "subject_label",
    "predicate_id",
    "object_id",
    "object_label",
    "mapping_justification",
    "confidence",
)
_STANDARD = {
    "semapv": "https://w3id.org/semapv/vocab/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sssom": "https://w3id.org/sssom/",
}
_BY_FORMAT = {
    "meddra": ("MEDDRA", "http://purl.bioontology.org/ontology/MEDDRA/"),
    "umls": ("UMLS", "https://uts.nlm.nih.gov/uts/umls/concept/"),
    "omop": ("OMOP", "https://athena.ohdsi.org/search-terms/terms/"),
}
# A name that is reserved for examples, and so can be no one else's.
_LOCAL = "https://example.org/"


class _Prefixes:
    """Makes CURIEs, and collects the prefixes that they use for the curie_map."""

    def __init__(self) -> None:
        self.iris = dict(_STANDARD)

    def curie(self, name: str, iri: str, local: str) -> str:
        """Make a CURIE under `iri`. A new IRI gets a free prefix that is based on `name`."""
        prefix = next((prefix for prefix, known in self.iris.items() if known == iri), None)
        if prefix is None:
            prefix = re.sub(r"^(?![A-Za-z])|[^A-Za-z0-9_.-]+", "_", name)
            while prefix in self.iris or prefix in ("owl", "rdf", "rdfs"):
                prefix += "_"
            self.iris[prefix] = iri
        return f"{prefix}:{local}"

    def local(self, name: str, local: str) -> str:
        """Make a CURIE for something that has no public IRI."""
        return self.curie(name, f"{_LOCAL}{quote(name, safe='')}/", quote(local, safe=""))

    def of_concept(self, concept_id: str, origin: Origin) -> str:
        if origin.format in _BY_FORMAT:
            return self.curie(*_BY_FORMAT[origin.format], quote(concept_id, safe=""))
        if iri := re.fullmatch(r"(\w+://.*[/#]|urn:.*[:/#])([^/#:]+)", concept_id):
            return self.curie(origin.name, iri[1], iri[2])
        if short := re.fullmatch(r"([A-Za-z]\w*):(\S+)", concept_id):
            return self.curie(short[1], f"{OBO}{short[1]}_", quote(short[2], safe=""))
        return self.local(origin.name, concept_id)


def mapping_set(selection: Selection, vocabulary: str | None) -> tuple[list[str], list[list[Cell]]]:
    """Give the metadata lines and the rows. A text with no source code is identified by its hash."""
    table, origin, prefixes = selection.table, selection.ontology.origin, _Prefixes()
    rows: list[list[Cell]] = []
    for key, exported in by_source(selection).items():
        code = key if "code" in table.positions else hashlib.sha256(key.encode()).hexdigest()[:16]
        subject = prefixes.local(vocabulary or "source", code), " ".join(table.cell(exported.row, "text").split())
        justification = _justification(exported)
        for target in exported.targets:
            concept = prefixes.of_concept(target.concept.id, origin)
            rows.append([*subject, _predicate(target, exported.targets), concept, target.concept.name, *justification])
        if not exported.targets:
            rows.append([*subject, "skos:exactMatch", "sssom:NoTermFound", "", justification[0], None])
    metadata = {
        "mapping_set_id": f"{_LOCAL}mappings/{uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(rows))}",
        "license": "https://w3id.org/sssom/license/unspecified",
        "mapping_tool": "retriever",
        "object_source": prefixes.local("ontology", origin.name),
        **({"object_source_version": origin.release} if origin.release else {}),
    }
    # JSON's strings are YAML's too.
    curies = [f"#   {json.dumps(prefix)}: {json.dumps(iri)}" for prefix, iri in sorted(prefixes.iris.items())]
    return ["# curie_map:", *curies, *(f"# {key}: {json.dumps(value)}" for key, value in metadata.items())], rows


def _predicate(target: ExportedConcept, targets: Sequence[ExportedConcept]) -> str:
    """Choose the SKOS predicate. With several concepts, each is broader than the text, since it covers a part."""
    return "skos:relatedMatch" if target.is_value else "skos:exactMatch" if len(targets) == 1 else "skos:broadMatch"


def _justification(exported: ExportedRow) -> list[Cell]:
    """Give the cells mapping_justification and confidence."""
    if exported.reviewed:
        return ["semapv:ManualMappingCuration", None]
    share = re.fullmatch(r"0[.,]\d+|1([.,]0+)?", exported.confidence)
    return ["semapv:CompositeMatching", float(share[0].replace(",", ".")) if share else None]
