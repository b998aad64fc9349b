"""Samples as the rows of a table."""

from collections.abc import Iterable, Iterator

from retriever.contrastive.corpus import Item
from retriever.contrastive.samplers import Sample

COLUMNS = ("kind", "anchor", "relation", "positive", "negative", "anchor_id", "positive_id", "negative_id")
_NOTHING = Item("", "")


def sample_rows(samples: Iterable[Sample]) -> Iterator[tuple[str, ...]]:
    """One row for each negative. A relation's tail stands under `positive`, and its corrupted tail under `negative`."""
    for kind, anchor, other, negatives, variant in samples:
        positive, wrong = (_NOTHING, (other,)) if kind == "negative" else (other, negatives or (_NOTHING,))
        shown = "triplet" if kind == "positive" and negatives else kind
        relation = "RO" if kind == "relation" else ""
        for negative in wrong:
            yield (
                shown,
                variant or anchor.text,
                relation,
                positive.text,
                negative.text,
                anchor.concept,
                positive.concept,
                negative.concept,
            )
