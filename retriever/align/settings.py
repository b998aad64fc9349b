"""The settings of an alignment. The command imports this module even if the extra `align` is not installed."""

from dataclasses import dataclass

from retriever.encoders.checkpoints import DEFAULT_MODEL

METHODS = ("combined", "tfidf", "tfidf-average", "tfidf-median", "jaccard", "lsh", "bm25", "embedding")
DIRECTIONS = ("source-for-target", "target-for-source")


@dataclass(frozen=True)
class Settings:
    method: str = METHODS[0]
    direction: str = DIRECTIONS[0]
    model: str = DEFAULT_MODEL
    device: str = "cpu"

    @property
    def for_targets(self) -> bool:
        """True if each target gets a source, and False if each source gets a target."""
        return self.direction == DIRECTIONS[0]
