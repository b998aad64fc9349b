"""What readers return, and the steps that the readers of OBO, OBO Graphs, OWL and SKOS share."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Obsolete, Origin, Synonym
from retriever.ontology.identifiers import OBO
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)

THING = "http://www.w3.org/2002/07/owl#Thing"
# ORDO, EDAM and older OWL files retire a term by moving it below such a class.
_RETIRED_CLASS = re.compile(r"[/#:](ObsoleteClass|DeprecatedClass)$")


@dataclass(frozen=True)
class ParsedOntology:
    """What every reader returns: the arguments from which an `Ontology` is made."""

    concepts: Sequence[Concept]
    origin: Origin
    groups: Sequence[Concept] = ()
    obsolete: Sequence[Obsolete] = ()


@dataclass(slots=True)
class Term:
    """What a file has said about a term so far. The first name is the preferred one."""

    names: list[str] = field(default_factory=list)
    synonyms: list[Synonym] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    alt_ids: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)
    consider: list[str] = field(default_factory=list)
    definition: str = ""
    obsolete: bool = False


def assemble(terms: Mapping[str, Term], file: str, origin: Origin) -> ParsedOntology:
    """Sort a file's terms into concepts, nameless groups and obsolete terms.

    Their lists are sorted, so that the same terms give the same ontology in any format.
    """
    concepts, nameless, obsolete = [], [], []
    merged = {alt_id for term in terms.values() for alt_id in term.alt_ids}
    for term_id, term in terms.items():
        name, *others = [_one_line(text) for text in term.names if fold(text)] or [""]
        parents, alt_ids = _sorted_ids(term.parents), _sorted_ids(term.alt_ids)
        if term.obsolete and not name and term_id in merged:
            continue  # This is how OWL writes an alternative id.
        if term.obsolete or name.startswith("OBSOLETE:") or any(map(_RETIRED_CLASS.search, (term_id, *parents))):
            obsolete.append(Obsolete(term_id, name, _sorted_ids(term.replaced_by), _sorted_ids(term.consider), alt_ids))
        elif name:
            texts = {*((text, "exact") for text in others), *((_one_line(s.text), s.scope) for s in term.synonyms)}
            synonyms = tuple(Synonym(*pair) for pair in sorted(texts - {(name, "exact")}) if pair[0])
            concepts.append(Concept(term_id, name, synonyms, parents, alt_ids, _one_line(term.definition)))
        else:
            nameless.append(Concept(term_id, term_id, parents=parents))
    if nameless:
        shown = listed([term.id for term in nameless])
        logger.warning("%s: %s with no name cannot be an answer (%s).", file, counted(len(nameless), "term"), shown)
    if not concepts:
        raise RetrieverError(f"{file} has no term with an id and a name that is not obsolete.")
    return ParsedOntology(concepts, origin, nameless, obsolete)


def short_id(iri: str) -> str:
    """Shorten the IRI of an OBO Library term to its usual id. Any other IRI is its own id.

    >>> short_id("http://purl.obolibrary.org/obo/HP_0001250"), short_id("http://example.org/a_1")
    ('HP:0001250', 'http://example.org/a_1')
    """
    match = re.fullmatch(rf"{re.escape(OBO)}([A-Za-z]\w*?)_(\d[^/#]*|[^_/#]+)", iri)
    return f"{match[1]}:{match[2]}" if match else iri


def origin_of(iri: str, version: str, default_name: str, format: str) -> Origin:
    """Take an ontology's name from the end of its IRI, and its release from the date in its version, if any."""
    name = re.sub(r"\.(obo|owl|json|ttl|rdf)$", "", iri.rstrip("/#").rpartition("/")[2])
    dated = re.search(r"\d{4}-\d\d-\d\d", version)
    return Origin(name or default_name, dated[0] if dated else version, format)


def _one_line(text: str) -> str:
    return re.sub(r"[\n\r\t]", " ", text).strip()


def _sorted_ids(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(ids) - {THING, "owl:Thing"}))
