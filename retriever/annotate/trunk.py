"""Tell from an ontology's shape which of its concepts are no findings, such as HPO's "All" and "Mild"."""

import numpy as np
from numpy.typing import NDArray

_TRUNK_SHARE = 0.9
_LEAST_IN_TRUNK = 100


def outside_trunk(parents: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Where one branch holds nearly all concepts, as HPO's "Phenotypic abnormality" does, those that are not below it.

    The other branches of such an ontology hold what is said of its findings: severity, onset, inheritance, frequency.
    """
    inside, tops = np.ones(len(parents), dtype=bool), np.flatnonzero(parents[:, 0] < 0)
    while len(parents) >= _LEAST_IN_TRUNK:
        # Each concept's ancestor among the tops, by its first parents. The steps double, so a cycle cannot hold it up.
        above = np.where(parents[:, 0] < 0, np.arange(len(parents)), parents[:, 0])
        above[tops] = tops
        for _ in range(8):
            above = above[above]
        sizes = np.bincount(above, minlength=len(parents))[tops]
        if not len(tops) or sizes.max() < _TRUNK_SHARE * len(parents) or not inside[trunk := tops[sizes.argmax()]]:
            break
        inside, tops = _below(parents, trunk), np.flatnonzero((parents == trunk).any(axis=1))
    return ~inside


def _below(parents: NDArray[np.int32], top: int) -> NDArray[np.bool_]:
    below = (parents == top).any(axis=1)
    while (more := (below[parents] & (parents >= 0)).any(axis=1) & ~below).any():
        below |= more
    below[top] = False
    return np.asarray(below)
