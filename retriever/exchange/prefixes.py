"""Write ids as CURIEs, each under the IRI that its vocabulary really uses."""

import re
from functools import cache
from urllib.parse import quote

from retriever.ontology.concept import Origin
from retriever.ontology.identifiers import EDAM_BRANCHES, NAMESPACES, OBO, as_prefix, expand, split_id

# A name that is reserved for examples, and so can be no one else's.
LOCAL = "https://example.org/"
_STANDARD = {
    "semapv": "https://w3id.org/semapv/vocab/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sssom": "https://w3id.org/sssom/",
}
_USUAL_NAMES = {"orphanet": "Orphanet", **{branch: f"EDAM_{branch}" for branch in EDAM_BRANCHES}}


class Prefixes:
    """Makes CURIEs, and collects in `iris` the prefixes that they use."""

    def __init__(self) -> None:
        self.iris = dict(_STANDARD)

    def local(self, name: str, local: str) -> str:
        """Make a CURIE for something that has no public IRI."""
        return self._curie(name, f"{LOCAL}{quote(name, safe='')}/", quote(local, safe=""))

    def of_concept(self, concept_id: str, origin: Origin) -> str:
        """Make a concept's CURIE.

        >>> prefixes = Prefixes()
        >>> prefixes.of_concept("http://www.orpha.net/ORDO/Orphanet_767", Origin()), prefixes.iris["Orphanet"]
        ('Orphanet:767', 'http://www.orpha.net/ORDO/Orphanet_')
        """
        if origin.format in NAMESPACES:
            return self._in_vocabulary(origin.format, concept_id)
        vocabulary, code = split_id(iri := expand(concept_id, origin.prefixes))
        if vocabulary in NAMESPACES and iri == NAMESPACES[vocabulary] + code:
            return self._in_vocabulary(vocabulary, code)
        prefix, _, local = concept_id.partition(":")
        if iri != concept_id:
            return self._curie(prefix, origin.prefixes[prefix], quote(local, safe=""))
        if parts := re.fullmatch(r"(\w+://.*[/#]|urn:.*[:/#])([^/#:]+)", iri):
            return self._curie(origin.name, parts[1], parts[2])
        if not re.fullmatch(r"[A-Za-z][\w.]*:(?!//)\S+", concept_id):
            return self.local(origin.name, concept_id)
        # A table of a hospital's own may have ids such as operation:12 too.
        if vocabulary in NAMESPACES and (vocabulary not in EDAM_BRANCHES or "edam" in (prefix + origin.name).lower()):
            return self._in_vocabulary(vocabulary, code, prefix if code == local else "")
        # The OBO format puts a prefix that nobody has declared under its library.
        by_default = f"{OBO}{prefix}_" if origin.format in ("obo", "obographs", "rdf") else None
        namespace = _registered().get(prefix.upper(), by_default)
        return self._curie(prefix, namespace, quote(local, safe="")) if namespace else self.local(prefix, local)

    def _in_vocabulary(self, vocabulary: str, code: str, name: str = "") -> str:
        name = name or _USUAL_NAMES.get(vocabulary, vocabulary.upper())
        return self._curie(name, NAMESPACES[vocabulary], quote(code, safe=""))

    def _curie(self, name: str, iri: str, local: str) -> str:
        """Make a CURIE under `iri`. A new IRI gets a free prefix that is based on `name`."""
        prefix = next((prefix for prefix, known in self.iris.items() if known == iri), None)
        if prefix is None:
            prefix = as_prefix(name)
            while prefix in self.iris or prefix in ("owl", "rdf", "rdfs"):
                prefix += "_"
            self.iris[prefix] = iri
        return f"{prefix}:{local}"


@cache
def _registered() -> dict[str, str]:
    """Map the prefixes of the OBO library and of BioPortal, in capitals, to their IRIs."""
    from prefixmaps import load_context

    return {
        prefix.upper(): iri for name in ("bioportal", "obo") for prefix, iri in load_context(name).as_dict().items()
    }
