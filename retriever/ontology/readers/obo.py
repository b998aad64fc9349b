"""Read OBO files, versions 1.0 to 1.4.

A line reader, because strict parsers refuse ordinary files: old releases, unknown tags, a missing final newline.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from retriever.errors import RetrieverError
from retriever.io.tables import Text
from retriever.ontology.concept import Synonym
from retriever.ontology.identifiers import OBO, expand
from retriever.ontology.readers.properties import IN_OWL, SKOS, Properties
from retriever.ontology.readers.terms import ParsedOntology, Term, assemble, origin_of, short_id
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)

Tags = dict[str, list[str]]

_SCOPES = ("exact", "narrow", "broad", "related")
# The format's own tags for a term. Any other is a property, as is each `property_value`.
_OWN_TAGS = {
    *("id", "name", "def", "synonym", "is_a", "alt_id", "replaced_by", "consider", "use_term", "is_obsolete"),
    *("namespace", "subset", "xref", "relationship", "intersection_of", "union_of", "disjoint_from", "equivalent_to"),
    *("created_by", "creation_date", "is_anonymous", "builtin", "property_value"),
    *(f"{scope}_synonym" for scope in _SCOPES),
}
_IMPLIED_PREFIXES = {"IAO": f"{OBO}IAO_", "oboInOwl": IN_OWL, "skos": SKOS}
_ESCAPES = {"n": " ", "t": " ", "W": " "}
_TERM = re.compile(rb"\[term\][ \t]*(![^\r\n]*)?[\r\n]\s*[\w-]+ ?:", re.IGNORECASE)
_STANZA = re.compile(r"\s*\[[A-Za-z]{4,}\]\s*$")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"(.*)')
# A name may hold "!" or braces, so a comment needs a space before it and modifiers need a "key=".
_COMMENT = re.compile(r"(?:^|\s)!.*")
_MODIFIERS = re.compile(r"\s\{\s*[^\s={}]+\s*=.*\}\s*$")


def is_obo(data: bytes) -> bool:
    """Tell whether a file holds an OBO [Term] stanza."""
    # Without its NULs, UTF-16 reads as ASCII.
    return _TERM.search(data.replace(b"\0", b"")) is not None


def read_obo(text: Text, default_name: str, synonym_properties: Sequence[str] = ()) -> ParsedOntology:
    """Read an OBO file. The ontology is called `default_name` if the header gives it no name."""
    header: Tags = {}
    terms: dict[str, Tags] = {}
    without_id = []
    for kind, line, tags in _stanzas(text):
        if kind == "header":
            header = tags
        elif kind == "term" and (ids := _ids(tags, "id")):
            # The format lets several stanzas describe one term.
            if (known := terms.setdefault(ids[0], tags)) is not tags:
                for tag, values in tags.items():
                    known.setdefault(tag, []).extend(values)
        elif kind == "term":
            without_id.append(line)
    if without_id:
        logger.warning(
            "%s: left out %s with no id (%s).", text.name, counted(len(without_id), "term"), on_lines(without_id)
        )

    version = _first(header, "data-version") or _first(header, "date")
    prefixes = {words[0]: words[1] for value in header.get("idspace", ()) if len(words := _plain(value).split()) > 1}
    origin = origin_of(_first(header, "ontology"), version, default_name, "obo")
    # Without a hash of the file, the ontology gets one of its terms, which shows the chosen properties too.
    origin = replace(origin, sha256="" if synonym_properties else text.digest, prefixes=prefixes)
    properties, built = Properties(synonym_properties), {key: _term(tags) for key, tags in terms.items()}
    for key, tags in terms.items():
        for name, value in _properties(tags, _IMPLIED_PREFIXES | prefixes):
            properties.add(built[key], key, name, value)
    parsed = assemble(built, text.name, origin)
    properties.report(text.name, parsed)
    return parsed


def _stanzas(text: Text) -> Iterator[tuple[str, int, Tags]]:
    """Yield each stanza's kind, first line and raw values by tag."""
    kind, start, tags = "header", 1, defaultdict[str, list[str]](list)
    unread = []
    continued = ""
    for number, raw in enumerate([*text.content.split("\n"), ""], 1):
        if continued and _STANZA.match(raw):
            raise RetrieverError(f"{text.name}, line {number - 1}: a backslash joins it to the next stanza. Double it.")
        line, continued = continued + raw, ""
        if line.endswith("\\") and (len(line) - len(line.rstrip("\\"))) % 2:
            continued = line[:-1]
            continue
        line = line.strip()
        if not line or line[0] in "!#":
            continue
        if line[0] == "[":
            yield kind, start, tags
            kind, start, tags = line[1:].partition("]")[0].strip().lower(), number, defaultdict(list)
            continue
        tag, colon, value = line.partition(":")
        if colon and tag == "id" and "id" in tags and _ids({"id": [value.lstrip()]}, "id") != _ids(tags, "id"):
            raise RetrieverError(f"{text.name}, line {number}: a second id in one stanza. Is a [Term] line missing?")
        if colon:
            tags[tag.rstrip().lower()].append(value.lstrip())
        elif kind == "term":
            unread.append(number)
    yield kind, start, tags
    if unread:
        logger.warning(
            "%s: passed over %s with no tag (%s).", text.name, counted(len(unread), "line"), on_lines(unread)
        )


def _term(tags: Tags) -> Term:
    synonyms = []
    for value in tags.get("synonym", ()):
        text, rest = _quoted(value)
        scope = rest.partition("[")[0].lower().split()[:1]
        synonyms.append(Synonym(text, scope[0] if scope and scope[0] in _SCOPES else "related"))
    for old_scope in _SCOPES:
        synonyms += [Synonym(_quoted(value)[0], old_scope) for value in tags.get(f"{old_scope}_synonym", ())]
    return Term(
        names=[_plain(value) for value in tags.get("name", ())],
        synonyms=synonyms,
        parents=_ids(tags, "is_a"),
        alt_ids=_ids(tags, "alt_id"),
        replaced_by=_ids(tags, "replaced_by"),
        consider=_ids(tags, "consider") + _ids(tags, "use_term"),
        definition=_quoted(tags["def"][0])[0] if "def" in tags else "",
        obsolete=_first(tags, "is_obsolete").lower() == "true",
    )


def _properties(tags: Tags, prefixes: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the name and the value of each of a term's properties."""
    named = ((*value.split(None, 1), "")[:2] for value in tags.get("property_value", ()) if value)
    others = ((tag, value) for tag in tags if tag not in _OWN_TAGS for value in tags[tag])
    for name, value in (*named, *others):
        yield expand(name, prefixes), _quoted(value)[0] if value.startswith('"') else _plain(value)


def _first(tags: Tags, tag: str) -> str:
    return _plain(tags[tag][0]) if tag in tags else ""


def _ids(tags: Tags, tag: str) -> list[str]:
    words = (re.split(r"[\s!{]", value, maxsplit=1)[0] for value in tags.get(tag, ()))
    return list(dict.fromkeys(short_id(_unescape(word)) for word in words if word))


def _plain(value: str) -> str:
    """Strip a value of its comment, its modifiers and its escapes."""
    return _unescape(_MODIFIERS.sub("", _COMMENT.sub("", value))).strip()


def _quoted(value: str) -> tuple[str, str]:
    """Split a value into its quoted text and what follows. Quotes inside may be unescaped, or the pair missing."""
    match = _QUOTED.match(value)
    if match and '"' not in re.split(r"[\[{!]", match[2], maxsplit=1)[0]:
        return _unescape(match[1]).strip(), match[2]
    match = re.match(r'"?(.*?)"?\s*((?:\b(?:EXACT|NARROW|BROAD|RELATED)\b[^"\[]*)?(?:\[[^\]]*\])?)$', _plain(value))
    return (match[1].strip(), match[2]) if match else ("", "")


def _unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value) if "\\" in value else value
