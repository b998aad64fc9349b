"""Restrict the answers to a part of the ontology: a subtree, a class, a domain or a vocabulary."""

from collections.abc import Iterable, Mapping

from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology, all_terms, children_of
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
    """Check the `restrict` argument of `normalize`, and turn it into a hashable value."""
    if given is not None and (not isinstance(given, Mapping) or not set(given) <= set(KINDS)):
        raise RetrieverError(f"A restriction maps some of {', '.join(KINDS)} to their values.")
    values = {kind: (own,) if isinstance(own, str) else tuple(map(str, own)) for kind, own in (given or {}).items()}
    return tuple((kind, values[kind]) for kind in KINDS if values.get(kind))


def permitted(ontology: Ontology, restriction: Restriction) -> set[str]:
    """Find the ids of the concepts that match at least one value of every kind in the restriction."""
    chosen = {concept.id for concept in ontology}
    for kind, values in restriction:
        if kind == "subtree":
            chosen &= _subtree(ontology, [_find_root(ontology, text) for text in values])
        else:
            chosen &= _concepts_with_detail(ontology, kind, values)
    if not chosen:
        raise RetrieverError(
            f"No concept meets {' and '.join(f'--{kind} {listed(own)}' for kind, own in restriction)}."
        )
    return chosen


def _find_root(ontology: Ontology, text: str) -> str:
    """Find the id of the concept or group that a value of --subtree names."""
    if text in ontology or text in ontology.groups:
        return text
    named = [term.id for term in all_terms(ontology) if fold(term.name) == fold(text)]
    if len(named) > 1:
        raise RetrieverError(f"--subtree {text!r} names several terms ({listed(named)}). Use an id.")
    if named:
        return named[0]
    labels = Labels(ontology)
    if target := labels.resolve(text):
        return target.concept_id
    raise RetrieverError(f"--subtree {text!r} {labels.explain(text)}.")


def _concepts_with_detail(ontology: Ontology, kind: str, wanted: Iterable[str]) -> set[str]:
    """Find the ids of the concepts whose class, domain or vocabulary (the `kind`) is among those `wanted`."""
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


def _subtree(ontology: Ontology, roots: Iterable[str]) -> set[str]:
    """Collect the ids of these concepts or groups, and of all terms below them on any path."""
    children, found, pending = children_of(ontology), set(), list(roots)
    while pending:
        if (term_id := pending.pop()) not in found:
            found.add(term_id)
            pending += children.get(term_id, ())
    return found
