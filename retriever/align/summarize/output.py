"""Write drafts and scores. Each draft starts with a mark, which stays with it wherever it is pasted."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from retriever.align.summarize.drafting import Draft
from retriever.io.tables import Batch, Cell, Output, write_batches, write_table
from retriever.runtime.messages import counted

_MARK = "[DRAFT]"
_NOTICE = (
    "Machine-written drafts from an experimental model. Not for patients: check every statement against its source."
)
_COLUMNS = ("document", "target_heading", "source_heading", "draft", "unsupported_numbers", "flags")
_FLAGS = {"source_cut": "only the start of the source was read", "unfinished": "the draft breaks off"}
_SYSTEMS = {
    "pointer_generator": "pointer-generator",
    "first_sentences": "first sentences",
    "nearest_guide": "nearest guide",
}
_MEASURES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}


def write_drafts(output: Output, drafts: Sequence[Draft]) -> None:
    if output.format == "table":
        # Columns cannot hold a paragraph, so people get running text.
        write_table(output, [], [], preamble=list(_lines(drafts)))
    else:
        write_batches(output, _COLUMNS, [Batch(map(_cells, drafts))], [str, str, str, str, list, list])


def _cells(draft: Draft) -> list[Cell]:
    pair, flags = draft.pair, [flag for flag in ("unsupported_numbers", *_FLAGS) if getattr(draft, flag)]
    return [
        pair.document,
        pair.target_heading,
        pair.source_heading,
        f"{_MARK} {draft.text}",
        draft.unsupported_numbers,
        flags,
    ]


def _lines(drafts: Sequence[Draft]) -> Iterator[str]:
    yield _NOTICE
    document = None
    for draft in drafts:
        pair = draft.pair
        if pair.document != document:
            document = pair.document
            yield from ("", *_wrapped(f"== {document} =="))
        yield from ("", *_wrapped(pair.target_heading), *_wrapped(f"{_MARK} {draft.text}", "  "))
        yield from _wrapped(f"Source: {pair.source_heading or '(no heading)'}", "  ")
        if draft.unsupported_numbers:
            yield from _wrapped(f"NUMBERS NOT IN THE SOURCE: {'; '.join(draft.unsupported_numbers)}", "  ")
        if notes := [note for flag, note in _FLAGS.items() if getattr(draft, flag)]:
            yield f"  Note: {', and '.join(notes)}."


def _wrapped(text: str, indent: str = "") -> list[str]:
    # Controls could drive the terminal.
    shown = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.wrap(shown, 110, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def score_lines(scores: Mapping[str, Any]) -> Iterator[str]:
    yield (
        f"{counted(scores['pairs'], 'pair')} of {counted(len(scores['documents']), 'document')}; "
        f"a target has {scores['target_words']:.0f} words on average. F1 in percent, with 95% intervals."
    )
    yield f"{'':<19}" + "".join(f"{title:<21}" for title in _MEASURES.values()) + "words  numbers flagged"
    for system, title in _SYSTEMS.items():
        own = scores["systems"][system]
        cells = (
            "{:.1f} ({:.1f} to {:.1f})".format(*(100 * v for v in (own[m], *own[f"{m}_interval"]))) for m in _MEASURES
        )
        ending = f"{own['words']:>5.0f}{own['with_unsupported_numbers']:>17.1%}"
        yield f"{title:<19}" + "".join(f"{cell:<20} " for cell in cells) + ending
