"""Read OWL and SKOS in any RDF syntax, a triple at a time. Nothing that a file refers to is fetched."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.nesting import checked_json, checked_turtle
from retriever.io.streams import Utf8Reader, head_of, text_stream
from retriever.io.xml import CheckedXml, declared_encoding
from retriever.ontology.readers.options import ReaderOptions, ValueFilter
from retriever.ontology.readers.properties import IN_OWL, NCIT, SKOS, SKOS_XL, SYNONYM_ROLES, TEXT_ROLES, Properties
from retriever.ontology.readers.terms import ParsedOntology, Term, assemble, origin_of, short_id
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_TYPE = f"{_RDF}type"
_SUBCLASS = f"{_RDFS}subClassOf"
_RETIRED = f"{_OWL}DeprecatedClass"
_LIVE_CLASSES = {f"{_OWL}Class", f"{_RDFS}Class", f"{SKOS}Concept"}
_CLASSES = {_RETIRED, *_LIVE_CLASSES}
_HEADERS = {f"{_OWL}Ontology", f"{SKOS}ConceptScheme"}
_NAMES = (f"{SKOS}prefLabel", f"{SKOS_XL}prefLabel", f"{_RDFS}label", f"{NCIT}P108")
# A name, a synonym or a definition may be a node of its own, which has its text in one of these.
_FORMS = (f"{SKOS_XL}literalForm", f"{_RDF}value", f"{_RDFS}label")
_WORDS = {*_NAMES, *_FORMS}
_PARENTS = (_SUBCLASS, f"{SKOS}broader")
_ABOUT = {f"{_OWL}{name}" for name in ("deprecated", "imports", "versionInfo", "versionIRI")}
_KEPT = {_TYPE, f"{SKOS}narrower", *_WORDS, *_PARENTS, *_ABOUT}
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
_NODE = "\0"  # Marks a node that stands where a text is expected.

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
    properties = Properties(options.synonym_properties)
    facts = _collect_facts(member, syntax, options, properties)
    typed = {subject: set(own.get(_TYPE, ())) for subject, own in facts.items() if not subject.startswith(_BLANK)}
    concepts = {
        subject
        for subject, types in typed.items()
        if _is_concept(types, facts[subject]) and not subject.startswith((_OWL, _RDFS, SKOS, IN_OWL))
    }
    if metaclasses := concepts & _metaclasses(facts, typed):
        logger.info("%s: left out the kinds of concept %s.", member.name, listed(sorted(metaclasses)))
    terms = {short_id(subject): _term(subject, facts, properties) for subject in sorted(concepts - metaclasses)}
    for subject in typed:
        for child in facts[subject].get(f"{SKOS}narrower", ()):
            terms.get(short_id(child), Term()).parents.append(short_id(subject))
    iri = min((subject for subject, types in typed.items() if types & _HEADERS), default="")
    about = facts.get(iri, {})
    if imports := about.get(f"{_OWL}imports"):
        logger.warning("%s: not fetching its %s. Merge them in first.", member.name, counted(len(imports), "import"))
    version = min(about.get(f"{_OWL}versionInfo") or about.get(f"{_OWL}versionIRI") or [""])
    parsed = assemble(terms, member.name, origin_of(iri, version, member.path.stem, "rdf"))
    properties.report(member.name, parsed)
    return parsed


def _is_concept(types: set[str], own: dict[str, list[str]]) -> bool:
    """Tell whether a subject is a concept.

    A thesaurus need not state the type that its properties imply, and may use types of its own.
    """
    other = types & _HEADERS or any(kind.endswith(("Property", "Collection")) for kind in types)
    return bool(types & _CLASSES) or (not other and any(key in own for key in (*_PARENTS, *_NAMES[:2])))


def _metaclasses(facts: Facts, typed: dict[str, set[str]]) -> set[str]:
    """Find the classes whose members are themselves concepts or classes, such as a thesaurus's kinds of term."""
    children = defaultdict(list)
    for subject in typed:
        for parent in facts[subject].get(_SUBCLASS, ()):
            children[parent].append(subject)
    below, pending = set[str](), [*_LIVE_CLASSES, *_HEADERS, f"{SKOS}Collection"]
    while pending:
        fresh = set(children.get(pending.pop(), ())) - below
        below |= fresh
        pending += fresh
    # An ontology may also put its own terms below skos:Concept. It then has no members of those classes.
    if not {f"{SKOS}Concept", *below} & set().union(*typed.values()):
        below = set()
    kinds = {kind for subject, types in typed.items() if types & _CLASSES for kind in types - {subject}}
    return below | {kind for kind in kinds - children.keys() if f"{SKOS}Concept" not in typed.get(kind, ())}


def _collect_facts(member: Member, syntax: str, options: ReaderOptions, properties: Properties) -> Facts:
    """Gather the useful triples by subject and predicate.

    Texts are in the order of the chosen languages, with untagged ones last.
    """
    wanted = [language.lower() for language in options.languages] or ["en"]
    languages, untagged = ValueFilter("languages", wanted), False
    found: dict[str, dict[str, list[tuple[int, str]]]] = defaultdict(dict)
    for subject, predicate, value, tag in _triples(member, syntax, options.table.encoding):
        if not (role := properties.role(predicate)) and predicate not in _KEPT:
            if tag is not None and not subject.startswith(_BLANK):
                properties.count_unread(subject, predicate, value)
            continue
        rank, is_text = len(wanted), predicate in _WORDS or role in TEXT_ROLES
        if is_text:
            if tag:
                codes = dict.fromkeys((tag, tag.partition("-")[0]))
                if not (taken := [code for code in codes if languages.accepts(code)]):
                    continue
                rank = wanted.index(taken[0])
            untagged |= not tag and (predicate in _WORDS or role in SYNONYM_ROLES)
        found[subject].setdefault(predicate, []).append((rank, _NODE + value if is_text and tag is None else value))
    if found and (options.languages or not untagged):
        languages.check_all_found(member.name)
    return {key: {p: [value for _, value in sorted(own)] for p, own in found.pop(key).items()} for key in list(found)}


def _term(subject: str, facts: Facts, properties: Properties) -> Term:
    own = facts[subject]

    def values(*predicates: str) -> Iterator[str]:
        for value in (value for predicate in predicates for value in own.get(predicate, ())):
            if value.startswith(_NODE):
                forms = next(filter(None, map(facts.get(value[1:], {}).get, _FORMS)), ())
                yield from (form for form in forms if not form.startswith(_NODE))
            else:
                yield value

    term = Term(
        names=list(values(*_NAMES)),
        parents=[short_id(parent) for parent in values(*_PARENTS) if not parent.startswith(_BLANK)],
        obsolete=_RETIRED in values(_TYPE)
        or any(value.lower() in ("true", "1") for value in values(f"{_OWL}deprecated")),
    )
    for predicate in sorted(filter(properties.role, own)):
        for value in values(predicate):
            properties.add(term, subject, predicate, value)
    return term


def _triples(member: Member, syntax: str, encoding: str | None) -> Iterator[tuple[str, str, str, str | None]]:
    """Stream the triples, each as (subject, predicate, object, language tag). The tag is None for a node."""
    import pyoxigraph

    def text(node: Any) -> str:
        return _BLANK + node.value if isinstance(node, pyoxigraph.BlankNode) else str(getattr(node, "value", _BLANK))

    is_xml = syntax == "RDF_XML"
    with text_stream(member, encoding or (declared_encoding(head_of(member)) if is_xml else None)) as stream:
        checked = checked_json if syntax == "JSON_LD" else checked_turtle
        source: Any = (
            CheckedXml(member.name, stream).limit_depth() if is_xml else Utf8Reader(checked(member.name, stream))
        )
        form = getattr(pyoxigraph.RdfFormat, syntax)
        try:
            for quad in pyoxigraph.parse(source, form, base_iri="urn:local:/", lenient=True):
                value = quad.object
                tag = (value.language or "").lower() if isinstance(value, pyoxigraph.Literal) else None
                yield text(quad.subject), quad.predicate.value, text(value), tag
        except SyntaxError as error:
            raise RetrieverError(f"{member.name} is cut short or is not valid {form.name}: {error.msg}") from error
