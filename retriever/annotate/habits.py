"""What annotated documents say about which wordings count as mentions."""

from collections import Counter
from dataclasses import dataclass, field

from retriever.annotate.candidates import Proposal
from retriever.annotate.words import Meanings

_PRIOR_WEIGHT = 1.0  # The chance from the index alone counts as this many occurrences.


@dataclass(frozen=True)
class Habits:
    """For each set of meanings, in how many documents it occurred, and in how many of those it was marked."""

    seen: Counter[Meanings] = field(default_factory=Counter)
    marked: Counter[Meanings] = field(default_factory=Counter)

    def adjusted(self, proposal: Proposal, chance: float) -> float:
        """A proposal's chance of being a mention, moved towards the share of its occurrences that were marked."""
        meanings = proposal.span.meanings
        return (self.marked[meanings] + _PRIOR_WEIGHT * chance) / (self.seen[meanings] + _PRIOR_WEIGHT)
