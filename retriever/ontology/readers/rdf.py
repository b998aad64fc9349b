"""Read OWL and SKOS in any RDF syntax, a triple at a time. Nothing that a file refers to is fetched."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.streams import Utf8Reader, head_of, text_stream
from retriever.io.xml import CheckedXml, declared_encoding
from retriever.ontology.concept import Synonym
from retriever.ontology.identifiers import OBO
from retriever.ontology.readers.options import ReaderOptions, ValueFilter
from retriever.ontology.readers.terms import (
    IN_OWL,
    REFERENCES,
    SCOPES,
    ParsedOntology,
    Term,
    assemble,
    origin_of,
    short_id,
)
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RETIRED = f"{_OWL}DeprecatedClass"
_CLASSES = {_RETIRED, f"{_OWL}Class", f"{_RDFS}Class", f"{_SKOS}Concept"}
_HEADERS = {f"{_OWL}Ontology", f"{_SKOS}ConceptScheme"}
_NAMES = (f"{_SKOS}prefLabel", f"{_XL}prefLabel", f"{_RDFS}label")
_SYNONYMS = {
    **{f"{IN_OWL}{name}": scope for name, scope in SCOPES.items()},
    **{f"{space}altLabel": "exact" for space in (_SKOS, _XL)},
    **{f"{space}hiddenLabel": "related" for space in (_SKOS, _XL)},
    f"{OBO}IAO_0000118": "exact",
}
_DEFINITIONS = (f"{OBO}IAO_0000115", f"{_SKOS}definition")
_PARENTS = (f"{_RDFS}subClassOf", f"{_SKOS}broader")
_REFERENCES = {**REFERENCES, f"{_SKOS}notation": "alt_ids", "http://purl.org/dc/terms/isReplacedBy": "replaced_by"}
_WORDS = {*_NAMES, *_SYNONYMS, f"{_XL}literalForm"}
_ABOUT = {f"{_OWL}{name}" for name in ("deprecated", "imports", "versionInfo", "versionIRI")}
_KEPT = {_TYPE, f"{_SKOS}narrower", *_WORDS, *_DEFINITIONS, *_PARENTS, *_REFERENCES, *_ABOUT}
_SUFFIXES = {
    ".ttl": "TURTLE",
    ".n3": "TURTLE",
    ".nt": "TURTLE",
    ".nq": "N_QUADS",
    ".trig": "TRIG",
    ".jsonld": "JSON_LD",
}
_TURTLE_START = re.compile(r"@prefix|@base|PREFIX\s+[\w.-]*:\s*<|BASE\s+<|(<\S+>|_:\S+)\s+(<\S+>|a)\s")
_BLANK = "_:"

Facts = dict[str, dict[str, list[str]]]  # The objects of triples, by subject and then by predicate.


def rdf_syntax(head: str, suffix: str) -> str | None:
    """Detect a file's RDF syntax, and give pyoxigraph's name for it. The result is None if the file is not RDF."""
    if re.match(r"\s*<(\?xml|!|[\w:]*RDF\s)", head) and re.search(r"<[\w:]*RDF\s", head):
        return "RDF_XML"
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    if re.match(r"\s*[\[{]", head) and re.search(r'"@(context|id|graph)"\s*:', head):
        return "JSON_LD"
    start = re.sub(r"(?m)^\s*#.*", "", head).lstrip()
    return "TURTLE" if _TURTLE_START.match(start) else None


def read_rdf(member: Member, syntax: str, options: ReaderOptions) -> ParsedOntology:
    """Read the classes of an OWL ontology, or the concepts of a SKOS thesaurus."""
    facts = _collect_facts(member, syntax, options)
    typed = {subject: set(own.get(_TYPE, ())) for subject, own in facts.items() if not subject.startswith(_BLANK)}
    terms = {
        short_id(subject): _term(facts[subject], facts)
        for subject, types in typed.items()
        if _is_concept(types, facts[subject]) and not subject.startswith((_OWL, _RDFS, _SKOS, IN_OWL))
    }
    for subject in typed:
        for child in facts[subject].get(f"{_SKOS}narrower", ()):
            terms.get(short_id(child), Term()).parents.append(short_id(subject))
    iri = min((subject for subject, types in typed.items() if types & _HEADERS), default="")
    about = facts.get(iri, {})
    if imports := about.get(f"{_OWL}imports"):
        logger.warning("%s: not fetching its %s. Merge them in first.", member.name, counted(len(imports), "import"))
    version = min(about.get(f"{_OWL}versionInfo") or about.get(f"{_OWL}versionIRI") or [""])
    return assemble(terms, member.name, origin_of(iri, version, member.path.stem, "rdf"))


def _is_concept(types: set[str], own: dict[str, list[str]]) -> bool:
    """Tell whether a subject is a concept.

    A thesaurus need not state the type that its properties imply, and may use types of its own.
    """
    other = types & _HEADERS or any(kind.endswith(("Property", "Collection")) for kind in types)
    return bool(types & _CLASSES) or (not other and any(key in own for key in (*_PARENTS, *_NAMES[:2])))


def _collect_facts(member: Member, syntax: str, options: ReaderOptions) -> Facts:
    """Gather the useful triples by subject and predicate.

    Texts are in the order of the chosen languages, with untagged ones last.
    """
    wanted = [language.lower() for language in options.languages] or ["en"]
    languages, untagged = ValueFilter("languages", wanted), False
    found: dict[str, dict[str, list[tuple[int, str]]]] = defaultdict(dict)
    for subject, predicate, value, tag in _triples(member, syntax, options.table.encoding):
        rank = len(wanted)
        if tag and (predicate in _WORDS or predicate in _DEFINITIONS):
            if not (taken := [code for code in dict.fromkeys((tag, tag.partition("-")[0])) if languages.accepts(code)]):
                continue
            rank = wanted.index(taken[0])
        untagged |= not tag and predicate in _WORDS
        found[subject].setdefault(predicate, []).append((rank, value))
    if found and (options.languages or not untagged):
        languages.check_all_found(member.name)
    return {key: {p: [value for _, value in sorted(own)] for p, own in found.pop(key).items()} for key in list(found)}


def _term(own: dict[str, list[str]], facts: Facts) -> Term:
    def values(*predicates: str) -> list[str]:
        return [value for predicate in predicates for value in own.get(predicate, ())]

    def texts(predicate: str) -> list[str]:
        if not predicate.startswith(_XL):
            return [text for text in values(predicate) if not text.startswith(_BLANK)]
        return [text for label in values(predicate) for text in facts.get(label, {}).get(f"{_XL}literalForm", ())]

    term = Term(
        names=[text for predicate in _NAMES for text in texts(predicate)],
        synonyms=[Synonym(text, scope) for predicate, scope in _SYNONYMS.items() for text in texts(predicate)],
        parents=[short_id(parent) for parent in values(*_PARENTS) if not parent.startswith(_BLANK)],
        definition=next((text for predicate in _DEFINITIONS for text in texts(predicate)), ""),
        obsolete=_RETIRED in values(_TYPE)
        or any(value.lower() in ("true", "1") for value in values(f"{_OWL}deprecated")),
    )
    for predicate, field in _REFERENCES.items():
        getattr(term, field).extend(map(short_id, values(predicate)))
    return term


def _triples(member: Member, syntax: str, encoding: str | None) -> Iterator[tuple[str, str, str, str]]:
    """Stream the useful triples, each as (subject, predicate, object, language tag)."""
    import pyoxigraph

    def text(node: Any) -> str:
        return _BLANK + node.value if isinstance(node, pyoxigraph.BlankNode) else str(getattr(node, "value", _BLANK))

    is_xml = syntax == "RDF_XML"
    with text_stream(member, encoding or (declared_encoding(head_of(member)) if is_xml else None)) as stream:
        source: Any = CheckedXml(member.name, stream) if is_xml else Utf8Reader(stream)
        form = getattr(pyoxigraph.RdfFormat, syntax)
        try:
            for quad in pyoxigraph.parse(source, form, base_iri="urn:local:/", lenient=True):
                if (predicate := quad.predicate.value) in _KEPT:
                    tag = getattr(quad.object, "language", None) or ""
                    yield text(quad.subject), predicate, text(quad.object), tag.lower()
        except SyntaxError as error:
            raise RetrieverError(f"{member.name} is cut short or is not valid {form.name}: {error.msg}") from error
