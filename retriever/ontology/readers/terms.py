"""Terms as OBO, OBO Graphs, OWL and SKOS describe them, and the ontology that they make."""

import hashlib
import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Obsolete, Origin, Synonym
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)

OBO = "http://purl.obolibrary.org/obo/"
IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
THING = "http://www.w3.org/2002/07/owl#Thing"
SCOPES = {f"has{scope.title()}Synonym": scope for scope in ("exact", "narrow", "broad", "related")}
# The properties that name other terms, with the field of a Term that each fills.
REFERENCES = {
    f"{OBO}IAO_0100001": "replaced_by",
    f"{IN_OWL}consider": "consider",
    f"{IN_OWL}hasAlternativeId": "alt_ids",
}


@dataclass(slots=True)
class Term:
    """What a file has said of a term so far. The first name is the preferred one."""

    names: list[str] = field(default_factory=list)
    synonyms: list[Synonym] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    alt_ids: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)
    consider: list[str] = field(default_factory=list)
    definition: str = ""
    obsolete: bool = False


def ontology_of(terms: Mapping[str, Term], file: str, origin: Origin) -> Ontology:
    """Lists are sorted, so that the same terms give the same ontology in any format."""
    concepts, nameless, obsolete = [], [], []
    merged = {alt_id for term in terms.values() for alt_id in term.alt_ids}
    for term_id, term in terms.items():
        name, *others = [_tidy(text) for text in term.names if fold(text)] or [""]
        parents, alt_ids = _distinct(term.parents), _distinct(term.alt_ids)
        if term.obsolete and not name and term_id in merged:
            continue  # This is how OWL writes an alternative id.
        if term.obsolete:
            obsolete.append(Obsolete(term_id, name, _distinct(term.replaced_by), _distinct(term.consider), alt_ids))
        elif name:
            texts = {*((text, "exact") for text in others), *((_tidy(s.text), s.scope) for s in term.synonyms)}
            synonyms = tuple(Synonym(*pair) for pair in sorted(texts - {(name, "exact")}) if pair[0])
            concepts.append(Concept(term_id, name, synonyms, parents, alt_ids, _tidy(term.definition)))
        else:
            nameless.append(Concept(term_id, term_id, parents=parents))
    if nameless:
        shown = listed([term.id for term in nameless])
        logger.warning("%s: %s with no name cannot be an answer (%s).", file, counted(len(nameless), "term"), shown)
    if not concepts:
        raise RetrieverError(f"{file} has no term with an id and a name that is not obsolete.")
    return hashed(Ontology(concepts, groups=nameless, obsolete=obsolete, origin=origin))


def hashed(ontology: Ontology) -> Ontology:
    """If it has no hash yet, give it one of what was kept, so that another part of the same files gets another."""
    if not ontology.origin.sha256:
        digest = hashlib.sha256()
        for term in (*ontology, *ontology.groups.values(), *ontology.obsolete.values()):
            digest.update(repr(term).encode())
        ontology.origin = replace(ontology.origin, sha256=digest.hexdigest())
    return ontology


def short_id(iri: str) -> str:
    """An OBO library's term by its usual id. Any other IRI is its own id.

    >>> short_id("http://purl.obolibrary.org/obo/HP_0001250"), short_id("http://example.org/a_1")
    ('HP:0001250', 'http://example.org/a_1')
    """
    match = re.fullmatch(rf"{re.escape(OBO)}([A-Za-z]\w*?)_(\d[^/#]*|[^_/#]+)", iri)
    return f"{match[1]}:{match[2]}" if match else iri


def origin_of(iri: str, version: str, default_name: str, format: str) -> Origin:
    name = re.sub(r"\.(obo|owl|json|ttl|rdf)$", "", iri.rstrip("/#").rpartition("/")[2])
    dated = re.search(r"\d{4}-\d\d-\d\d", version)
    return Origin(name or default_name, dated[0] if dated else version, format)


def _tidy(text: str) -> str:
    return re.sub(r"[\n\r\t]", " ", text).strip()


def _distinct(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(ids) - {THING, "owl:Thing"}))
