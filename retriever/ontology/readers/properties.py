"""What the annotation properties of OBO, OBO Graphs, OWL and SKOS mean, and a tally of those that we do not know."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from retriever.errors import RetrieverError
from retriever.ontology.concept import Synonym
from retriever.ontology.identifiers import OBO
from retriever.ontology.readers.terms import ParsedOntology, Term, short_id
from retriever.runtime.messages import listed

logger = logging.getLogger(__name__)

IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
NCIT = "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#"
_EFO = "http://www.ebi.ac.uk/efo/"
SCOPES = {f"has{scope.title()}Synonym": scope for scope in ("exact", "narrow", "broad", "related")}
# Each known property's role: the scope of the synonym that it gives, or the field of a Term that it fills.
_ROLES = {
    **{f"{IN_OWL}{name}": scope for name, scope in SCOPES.items()},
    **dict.fromkeys((f"{SKOS}altLabel", f"{SKOS_XL}altLabel", f"{OBO}IAO_0000118"), "exact"),
    **dict.fromkeys((f"{NCIT}P90", f"{_EFO}alternative_term"), "exact"),
    **dict.fromkeys((f"{SKOS}hiddenLabel", f"{SKOS_XL}hiddenLabel", f"{IN_OWL}hasSynonym"), "related"),
    **dict.fromkeys((f"{OBO}IAO_0000115", f"{SKOS}definition", f"{IN_OWL}hasDefinition"), "definition"),
    **dict.fromkeys((f"{NCIT}P97", f"{_EFO}definition"), "definition"),
    **dict.fromkeys((f"{IN_OWL}hasAlternativeId", f"{SKOS}notation", f"{NCIT}NHC0"), "alt_ids"),
    **dict.fromkeys(
        (f"{OBO}IAO_0100001", f"{IN_OWL}replacedBy", "http://purl.org/dc/terms/isReplacedBy"), "replaced_by"
    ),
    f"{IN_OWL}consider": "consider",
    f"{_EFO}reason_for_obsolescence": "reason",
    f"{NCIT}P310": "status",
}
SYNONYM_ROLES = tuple(SCOPES.values())
TEXT_ROLES = (*SYNONYM_ROLES, "definition")
_OWNERS_KEPT = 50
_LIKE_SYNONYM = re.compile(r"(?i)(synonym|alias(es)?|alt\w*(label|name|term))s?$")


class Properties:
    """Gives properties their roles while one file is read. Those that the user has `chosen` give synonyms."""

    def __init__(self, chosen: Sequence[str]) -> None:
        self._chosen, self._used = chosen, set[str]()
        self._roles: dict[str, str] = {}
        self._unread = Counter[str]()
        self._examples: dict[str, dict[str, str]] = defaultdict(dict)  # A value for each of a property's first owners.

    def role(self, name: str) -> str:
        """Give the role of the property with this IRI, or "" if it has none."""
        if (role := self._roles.get(name)) is None:
            naming = {given for given in self._chosen if _names(given, name)}
            self._used |= naming
            role = self._roles[name] = "exact" if naming else _ROLES.get(name, "")
        return role

    def add(self, term: Term, term_id: str, name: str, value: str) -> None:
        """Put a property's value where it belongs in the term, or else count it as unread."""
        if not (role := self.role(name)):
            self.count_unread(term_id, name, value)
        elif role in SYNONYM_ROLES:
            term.synonyms.append(Synonym(value, role))
        elif role == "definition":
            term.definition = term.definition or value
        elif role == "status":
            term.obsolete |= value in ("Obsolete_Concept", "Retired_Concept")
        elif role != "reason":
            getattr(term, role).append(short_id(value))
        elif successor := re.match(r"use\s+(https?://\S+)", value):  # This is how ORDO names a replacement.
            term.replaced_by.append(short_id(successor[1]))

    def count_unread(self, owner: str, name: str, value: str) -> None:
        """Count a value that is passed over, if it could be a name: it has words, and is no address, CURIE or date."""
        if re.search(r"[^\W\d_]{2}", value) and not re.fullmatch(r"\S+:\S+", value):
            self._unread[name] += 1
            if len(examples := self._examples[name]) < _OWNERS_KEPT:
                examples.setdefault(owner, value)

    def report(self, file: str, parsed: ParsedOntology) -> None:
        """Refuse a chosen property that never occurred, and list the unread ones that may hold synonyms."""
        unread = self._commonest({concept.id for concept in parsed.concepts})
        if absent := [given for given in self._chosen if given not in self._used]:
            offered = listed(list(unread.values())) or "none"
            raise RetrieverError(f"{file} has nothing for --synonym-property {listed(absent)}. It has {offered}.")
        state = "gives no synonyms"
        if any(concept.synonyms for concept in parsed.concepts):
            state, unread = "may have further synonyms", {k: v for k, v in unread.items() if _LIKE_SYNONYM.search(k)}
        if unread:
            message = "%s %s. If any of these unread properties holds them, give --synonym-property: %s."
            logger.warning(message, file, state, listed(list(unread.values())))

    def _commonest(self, concepts: Container[str]) -> dict[str, str]:
        """Describe each unread property of concepts, with its count and an example."""
        return {
            name: f"{_local_name(name)} ({count:,}, such as {values[0][:40]!r})"
            for name, count in self._unread.most_common()
            if (values := [value for owner, value in self._examples[name].items() if short_id(owner) in concepts])
        }


def _names(given: str, name: str) -> bool:
    """Tell whether what the user gave, an IRI, a CURIE or a local name, names this property."""
    return given == name or (
        "://" not in given and (given == short_id(name) or _local_name(given) == _local_name(name))
    )


def _local_name(name: str) -> str:
    return re.split("[/#:]", name)[-1]
