"""Keep one miscoded example from deciding its text's answer, as an exact match otherwise does."""

from dataclasses import fields, replace

import numpy as np

from retriever.index.entries import Source
from retriever.index.index import Index
from retriever.ranking.candidates import CANDIDATES, Candidates

# In the cosine. With less, a team's choice among related concepts would be overruled too, and so would its jargon.
_NEARER_BY = 0.6


def without_contradicted(index: Index, found: Candidates) -> Candidates:
    """Leave out the only example of a text if another concept is near it, and all else of its own concept is far.

    The rival must be nearer both in meaning and in spelling, and must not rest on one example itself. An example that
    was added since the build is kept: someone has just seen the index's answer, and overruled it.
    """
    single = (index.traits.sources[found.rows] == Source.EXAMPLE) & (found.votes == 1)
    lone = single & found.exact & (found.rows < len(index) - len(index.segments.get("added", ())))
    if not lone.any():
        return found
    # For each candidate: its best cosine and spelling without the lone example, and those without any single one.
    own, firm = best = np.full((2, found.concepts.size, 2), -np.inf)
    likeness = np.column_stack([found.dense, found.lexical])
    for most, among in zip(best, (~lone, ~single), strict=True):
        np.maximum.at(most, found.slots[among], likeness[among])
    dense, lexical = own[found.slots[lone]].T[:, :, None]
    rivals = firm.reshape(-1, CANDIDATES, 2)[found.slots[lone] // CANDIDATES]
    contradicts = (rivals[..., 0] >= dense + _NEARER_BY) & (rivals[..., 1] > lexical)
    kept = ~lone
    kept[lone] = ~(contradicts & np.isfinite(dense)).any(axis=1)  # --sources may leave a concept no other entry.
    return replace(found, **{field.name: getattr(found, field.name)[kept] for field in fields(found)[1:]})
