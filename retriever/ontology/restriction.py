"""Which concepts may be answers, when a query is held to a part of the ontology."""

from collections.abc import Iterable, Mapping

from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.hierarchy import subtree
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import listed

# The details that each kind of restriction looks at, in OMOP, UMLS and MedDRA.
_DETAILS = {
    "class": ("concept_class_id", "semantic_types", "semantic_type_ids", "soc_name", "soc_code"),
    "domain": ("domain_id",),
    "vocabulary": ("vocabulary_id", "vocabularies"),
}
KINDS = ("subtree", *_DETAILS)

Restriction = tuple[tuple[str, tuple[str, ...]], ...]


def as_restriction(given: Mapping[str, str | Iterable[str]] | None) -> Restriction:
    if given is not None and (not isinstance(given, Mapping) or not set(given) <= set(KINDS)):
        raise RetrieverError(f"A restriction maps some of {', '.join(KINDS)} to their values.")
    values = {kind: (own,) if isinstance(own, str) else tuple(map(str, own)) for kind, own in (given or {}).items()}
    return tuple((kind, values[kind]) for kind in KINDS if values.get(kind))


def permitted(ontology: Ontology, restriction: Restriction) -> set[str]:
    """The concepts that meet one value of every kind."""
    chosen = {concept.id for concept in ontology}
    for kind, values in restriction:
        if kind == "subtree":
            chosen &= subtree(ontology, [_root(ontology, text) for text in values])
        else:
            chosen &= _having(ontology, kind, values)
    if not chosen:
        raise RetrieverError(
            f"No concept meets {' and '.join(f'--{kind} {listed(own)}' for kind, own in restriction)}."
        )
    return chosen


def _root(ontology: Ontology, text: str) -> str:
    if text in ontology or text in ontology.groups:
        return text
    named = [term.id for term in (*ontology, *ontology.groups.values()) if fold(term.name) == fold(text)]
    if len(named) > 1:
        raise RetrieverError(f"--subtree {text!r} names several terms ({listed(named)}). Use an id.")
    if named:
        return named[0]
    labels = Labels(ontology)
    if target := labels.resolve(text):
        return target.concept_id
    raise RetrieverError(f"--subtree {text!r} {labels.explain(text)}.")


def _having(ontology: Ontology, kind: str, wanted: Iterable[str]) -> set[str]:
    owners: dict[str, set[str]] = {}
    for concept in ontology:
        for column in _DETAILS[kind]:
            for value in filter(None, concept.details.get(column, "").split("|")):
                owners.setdefault(value, set()).add(concept.id)
    if not owners:
        raise RetrieverError(f"The concepts of {ontology.origin.name} have no {kind}. Try --subtree.")
    chosen: set[str] = set()
    for text in wanted:
        if not (found := [own for value, own in owners.items() if fold(value) == fold(text)]):
            raise RetrieverError(f"This index has no {kind} {text!r}. It has {listed(sorted(owners), 60)}.")
        chosen.update(*found)
    return chosen
