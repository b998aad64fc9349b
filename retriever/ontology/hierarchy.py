"""What lies below a term, and what is amiss in a hierarchy."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted


def children_of(ontology: Ontology) -> dict[str, list[str]]:
    children = defaultdict(list)
    for term in (*ontology, *ontology.groups.values()):
        for parent in term.parents:
            children[parent].append(term.id)
    return dict(children)


def subtree(ontology: Ontology, roots: Iterable[str]) -> set[str]:
    """The ids of these concepts or groups, and of all below them on any path."""
    children, found, pending = children_of(ontology), set(), list(roots)
    while pending:
        if (term_id := pending.pop()) not in found:
            found.add(term_id)
            pending += children.get(term_id, ())
    return found


def flaws_of(ontology: Ontology) -> str:
    """In words, or nothing. None of them does harm."""
    cycles = _cycle_sizes(ontology)
    flaws = {
        f"{counted(len(cycles), 'cycle')} through {counted(sum(cycles), 'term')}": cycles,
        f"{counted(ontology._self_loops, 'self-loop')}, left out": ontology._self_loops,
        f"{counted(ontology._dangling, 'dangling parent')}, kept to group concepts": ontology._dangling,
    }
    return "; ".join(text for text, present in flaws.items() if present)


def _cycle_sizes(ontology: Ontology) -> list[int]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    terms = (*ontology, *ontology.groups.values())
    place = {term.id: at for at, term in enumerate(terms)}
    links = np.array([(at, place[parent]) for at, term in enumerate(terms) for parent in term.parents]).reshape(-1, 2)
    graph = coo_array((np.ones(len(links)), tuple(links.astype(int).T)), shape=(len(terms), len(terms)))
    sizes = np.bincount(connected_components(graph.tocsr(), connection="strong")[1])
    return [int(size) for size in sizes[sizes > 1]]
