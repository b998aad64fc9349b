"""Read OBO Graphs JSON, a node at a time. The graphs of one file are merged."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.nesting import checked_json
from retriever.io.streams import Utf8Reader, text_stream
from retriever.ontology.concept import Synonym
from retriever.ontology.readers.options import ReaderOptions
from retriever.ontology.readers.properties import SCOPES, Properties
from retriever.ontology.readers.terms import ParsedOntology, Term, assemble, origin_of, short_id

_IS_A = ("is_a", "rdfs:subClassOf", "http://www.w3.org/2000/01/rdf-schema#subClassOf")


def is_obo_graphs(head: str) -> bool:
    """Tell whether the start of a file looks like OBO Graphs JSON."""
    return head.lstrip().startswith("{") and re.search(r'"graphs"\s*:\s*\[', head) is not None


def read_obo_graphs(member: Member, options: ReaderOptions) -> ParsedOntology:
    """Read the classes of an OBO Graphs file, with their is-a edges as parents."""
    terms: dict[str, Term] = defaultdict(Term)
    classes, encoding, properties = set(), options.table.encoding, Properties(options.synonym_properties)
    try:
        for node in _items(member, encoding, "nodes.item"):
            if (kind := _text(node.get("type") or "").strip().upper()) not in ("PROPERTY", "INDIVIDUAL"):
                _add_node(terms[term_id := short_id(_text(node["id"]))], node, properties)
                classes.update([term_id] if kind else [])
        for edge in _items(member, encoding, "edges.item"):
            if edge["pred"] in _IS_A and (child := terms.get(short_id(_text(edge.get("sub") or edge["subj"])))):
                child.parents.append(short_id(_text(edge["obj"])))
        iri, version = (_text(next(_items(member, encoding, key), "") or "") for key in ("id", "meta.version"))
    except (KeyError, TypeError, AttributeError) as error:
        raise RetrieverError(
            f"{member.name} is not OBO Graphs JSON: a node or an edge lacks a key, or has a value of the wrong kind "
            f"({error})."
        ) from error
    if classes:  # Beside typed ones, a node with no type and no place in the hierarchy is a subset or a synonym type.
        classes.update(parent for term in terms.values() for parent in term.parents)
        terms = {key: term for key, term in terms.items() if key in classes or term.parents or term.obsolete}
    parsed = assemble(terms, member.name, origin_of(iri, version, member.path.stem, "obographs"))
    properties.report(member.name, parsed)
    return parsed


def _add_node(term: Term, node: Any, properties: Properties) -> None:
    meta = node.get("meta") or {}
    term.names.append(_text(node.get("lbl") or ""))
    term.obsolete |= meta.get("deprecated") in (True, "true")
    term.definition = term.definition or _text((meta.get("definition") or {}).get("val") or "")
    for synonym in meta.get("synonyms") or ():
        scope = SCOPES.get(re.split("[#:]", synonym.get("pred") or "")[-1], "related")
        term.synonyms.append(Synonym(_text(synonym.get("val") or ""), scope))
    for value in meta.get("basicPropertyValues") or ():
        if isinstance(name := value.get("pred"), str) and (properties.role(name) or isinstance(value.get("val"), str)):
            properties.add(term, node["id"], name, _text(value["val"]))


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{type(value).__name__} in place of a string")
    return value


def _items(member: Member, encoding: str | None, path: str) -> Iterator[Any]:
    """Stream the values at this ijson path in every graph of the file."""
    import ijson

    with text_stream(member, encoding) as stream:
        try:
            yield from ijson.items(Utf8Reader(checked_json(member.name, stream)), f"graphs.item.{path}")
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            raise RetrieverError(f"{member.name} is cut short or is not JSON: {cause.splitlines()[0]}") from error
