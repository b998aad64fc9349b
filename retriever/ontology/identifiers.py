"""Recognise an id however it is written: as a CURIE (EFO:0001645), as an IRI, or by its local name (EFO_0001645)."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from retriever.ontology.concept import Origin

OBO = "http://purl.obolibrary.org/obo/"
EDAM_BRANCHES = ("data", "format", "operation", "topic")
# The IRIs of vocabularies outside the OBO library, where prefix libraries give a resolver's address instead.
NAMESPACES = {
    "efo": "http://www.ebi.ac.uk/efo/EFO_",
    "loinc": "https://loinc.org/",
    "meddra": "http://purl.bioontology.org/ontology/MEDDRA/",
    "mesh": "http://id.nlm.nih.gov/mesh/",
    "omim": "https://omim.org/entry/",
    "omop": "https://athena.ohdsi.org/search-terms/terms/",
    "orphanet": "http://www.orpha.net/ORDO/Orphanet_",
    "snomedct": "http://snomed.info/id/",
    "umls": "https://uts.nlm.nih.gov/uts/umls/concept/",
    **{kind: f"http://edamontology.org/{kind}_" for kind in EDAM_BRANCHES},
}
_OTHER_NAMES = {
    **dict.fromkeys(("orpha", "ordo"), "orphanet"),
    **dict.fromkeys(("sctid", "snomed", "snomedct_us"), "snomedct"),
    **{"msh": "mesh", "mim": "omim", "mdr": "meddra", "lnc": "loinc"},
    **{f"edam{joint}{kind}": kind for joint in "._" for kind in EDAM_BRANCHES},
    **{iri.partition("://")[2].lower(): name for name, iri in NAMESPACES.items()},
    "ncicb.nci.nih.gov/xml/owl/evs/thesaurus.owl#": "ncit",
}
_PREFIXED = re.compile(r"(\w+://\S*[/#]|urn:\S*[:/#]|[A-Za-z_][\w.-]*:)([^\s/#]+)")
_OBO_STYLE = re.compile(r"([A-Za-z]\w*?)_([A-Z]?\d\S*)")
_RESOLVER = re.compile(r"(?:identifiers\.org|purl\.bioontology\.org/ontology)/([\w.]+)/")


def vocabulary_key(prefix: str) -> str:
    """Give the one name of the vocabulary that a prefix or a namespace stands for.

    >>> vocabulary_key("ORPHA"), vocabulary_key("https://id.nlm.nih.gov/mesh/"), vocabulary_key("HP")
    ('orphanet', 'mesh', 'hp')
    """
    key = prefix.lower().rpartition("://")[2].rstrip(":_")
    key = found[1] if key not in _OTHER_NAMES and (found := _RESOLVER.fullmatch(key)) else key
    return _OTHER_NAMES.get(key, key)


def as_prefix(name: str) -> str:
    """Turn any name, such as a file's, into one that a CURIE may have as its prefix."""
    return re.sub(r"^(?![A-Za-z])|[^A-Za-z0-9_.-]+", "_", name)


def expand(term_id: str, prefixes: Mapping[str, str]) -> str:
    """Write a CURIE as an IRI if `prefixes` has its prefix. Any other id stays as it is."""
    prefix, colon, local = term_id.partition(":")
    return prefixes[prefix] + local if colon and prefix in prefixes and not local.startswith("//") else term_id


def split_id(term_id: str) -> tuple[str, str]:
    """Split an id into the `vocabulary_key` of its vocabulary, which is empty if it names none, and its code there.

    >>> split_id("efo:EFO_0001645"), split_id("http://snomed.info/id/25064002"), split_id("007")
    (('efo', '0001645'), ('snomedct', '25064002'), ('', '007'))
    """
    parts = _PREFIXED.fullmatch(term_id)
    prefix, local = (parts[1], unquote(parts[2])) if parts else ("", term_id)
    if inner := _OBO_STYLE.fullmatch(local):
        prefix, local = inner.groups()
    return vocabulary_key(prefix), local


class IdFinder:
    """Finds the ids of one ontology by their other spellings.

    >>> finder = IdFinder(["http://www.orpha.net/ORDO/Orphanet_767", "100"], Origin())
    >>> finder.find("ORPHA:767"), finder.find("100.0"), finder.find("OMIM:767")
    (['http://www.orpha.net/ORDO/Orphanet_767'], ['100'], [])
    """

    def __init__(self, ids: Iterable[str], origin: Origin) -> None:
        self._prefixes = origin.prefixes
        self._own_name = vocabulary_key(as_prefix(origin.name))
        # A table does not say which vocabulary its bare codes were taken from.
        self._implied = {origin.format} if origin.format in NAMESPACES else {*NAMESPACES, "ncit", "rxnorm"}
        self._ids: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._iris: dict[str, list[str]] = defaultdict(list)  # By local name.
        self._bare: set[str] = set()
        self._has_decimals = False
        for term_id in dict.fromkeys(ids):
            self._add(term_id)

    def add_code(self, vocabulary: str, code: str, term_id: str) -> None:
        """Let another vocabulary's code, such as LOINC:2345-7, find `term_id`."""
        self._ids[vocabulary_key(as_prefix(vocabulary)), code].append(term_id)

    def _add(self, term_id: str) -> None:
        if not (parts := _PREFIXED.fullmatch(expand(term_id, self._prefixes))):
            self._bare.add(term_id)
            self._has_decimals |= bool(re.fullmatch(r"\d+\.\d*[1-9]\d*", term_id))
            keys = [self._key(term_id)] if _OBO_STYLE.fullmatch(term_id) else []
        else:
            keys = [self._key(term_id)]
            if parts[0] == term_id and ("/" in parts[1] or parts[1].startswith("urn:")):
                self._iris[parts[2]].append(term_id)
            # The digits of HP:0001250 alone could be any number, so they do not count as its local name.
            keys += [("", parts[2])] if "/" in parts[1] or not parts[2].isdecimal() else []
        for key in dict.fromkeys(keys):
            self._ids[key].append(term_id)

    def find(self, spelling: str) -> list[str]:
        """List the ids that `spelling` may stand for. There are several if it is a local name that they share."""
        # A Japanese or Chinese keyboard types digits and colons in full width.
        spelling = unicodedata.normalize("NFKC", typed := spelling)
        if spelling != typed and spelling in self._bare:
            return [spelling]
        # pandas writes a column of whole numbers so if it has gaps. Among codes such as ICD-9's, 250.0 is not 250.
        if whole := re.fullmatch(r"(\d+)[.,]0", spelling):
            return [whole[1]] if whole[1] in self._bare and not self._has_decimals else []
        if spelling.isdecimal() and f"{spelling}.0" in self._bare and not self._has_decimals:
            return [f"{spelling}.0"]
        # The second is for efo:0001645, where the file declares efo for ids such as efo:EFO_0001645.
        if found := self._ids.get(self._key(typed)) or self._ids.get(split_id(spelling)):
            return found
        # SSSOM writes an IRI with the ontology's name as its prefix.
        vocabulary, local = self._key(spelling)
        if vocabulary == self._own_name and local in self._iris:
            return self._iris[local]
        prefix, _, local = spelling.partition(":")
        vocabulary, local = self._key(spelling) if "/" in local else (vocabulary_key(prefix), unquote(local))
        return [local] if local in self._bare and vocabulary in (self._own_name, *self._implied) else []

    def _key(self, spelling: str) -> tuple[str, str]:
        return split_id(expand(spelling, self._prefixes))
