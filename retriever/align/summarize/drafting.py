"""Draft sections, and say what a writer must check in each."""

from collections.abc import Sequence
from dataclasses import dataclass

from retriever.align.summarize.beams import beam_search
from retriever.align.summarize.numbers import unsupported_numbers
from retriever.align.summarize.pairs import Pair
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.stored import Summarizer
from retriever.align.summarize.words import text_of
from retriever.runtime.progress import progress

# Bounds the attention's largest tensor, in numbers, so that it stays near the processor's cache.
_FEATURES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Draft:
    """A drafted section, with the warnings that a writer must check."""

    pair: Pair
    text: str
    unsupported_numbers: list[str]
    source_cut: bool
    unfinished: bool


def make_drafts(model: Summarizer, pairs: Sequence[Pair], settings: Settings) -> list[Draft]:
    """Draft a section for each pair, in order. The pairs' target texts are not read."""
    encoded = [model.vocabulary.encode(pair, settings) for pair in pairs]
    order = sorted(range(len(pairs)), key=lambda at: len(encoded[at].source))
    size = max(1, _FEATURES_AT_ONCE // (settings.beams * settings.max_source * settings.attention))
    drafts = {}
    with progress("Drafting", len(pairs), "sections") as advance:
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            for at, best in zip(
                batch, beam_search(model.network, [encoded[at].source for at in batch], settings), strict=True
            ):
                text = text_of(model.vocabulary.decode(best.ids, encoded[at].copyable))
                numbers = unsupported_numbers(text, pairs[at].source_text)
                drafts[at] = Draft(pairs[at], text, numbers, encoded[at].source_cut, not best.stopped)
            advance(len(batch))
    return [drafts[at] for at in range(len(pairs))]
