"""One run of `retriever align`: documents stream through, and each goes to the table, the page and the score."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from retriever.align.document import Document, Section
from retriever.align.gold import Gold
from retriever.align.page import Page
from retriever.align.pairs import Alignment, align
from retriever.align.reading import members, read_documents
from retriever.align.settings import Settings
from retriever.errors import RetrieverError
from retriever.io.tables import Batch, Cell, Output, write_batches
from retriever.runtime.messages import counted, listed
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

_NO_GUIDE, _NO_SOURCE = "neither a medication guide nor a patient package insert", "a guide but no other section"
_COLUMNS = ("document", "name", "target_heading", "source_heading", "score", "target_key")
_NO_SECTION = Section("", "", "")
_COLUMNS_WITH_TEXTS = (*_COLUMNS, "target_text", "source_text")
_TERMINAL_WIDTHS = {"name": 20, "target_heading": 56, "source_heading": 36}


class Job:
    """Aligns the documents in some files, and writes a row for each pair of sections."""

    def __init__(self, files: Sequence[str], encoding: str | None, settings: Settings) -> None:
        self._files, self._encoding, self._settings = members(files), encoding, settings
        # Skipped labels are kept by their place in the input, because some methods read it twice.
        self._skipped: dict[str, dict[int, str]] = {_NO_GUIDE: {}, _NO_SOURCE: {}}
        self._documents = self._sections = self._unmatched = 0

    @property
    def names(self) -> list[str]:
        """The names of the files that are read, including those in folders."""
        return [file.name for file in self._files]

    def run(self, output: Output, collectors: Sequence[Gold | Page]) -> None:
        """Write the pairs to `output`, and hand each aligned document to the `collectors` too."""
        batches = self._batches(output.format, collectors)
        first = list(islice(batches, 1))  # Most mistakes show here, before a header is printed.
        if not first and not any(self._skipped.values()):
            raise RetrieverError(f"There is no label in {listed(self.names)}.")
        batches = chain(first or [Batch([])], batches)
        if output.format == "table":  # A table for the terminal lines its columns up only within a batch.
            batches = iter([Batch(row for batch in batches for row in batch.rows)])
        header = _header(output.format)
        write_batches(output, header, batches, [float if column == "score" else str for column in header])
        logger.info("Aligned %s of %s.", counted(self._sections, "section"), counted(self._documents, "document"))
        if self._unmatched:
            logger.warning("Found no match for %s.", counted(self._unmatched, "section"))
        for reason, names in self._skipped.items():
            if names:
                shown = listed(list(names.values()))
                logger.warning("Skipped %s with %s: %s.", counted(len(names), "label"), reason, shown)

    def _read(self) -> Iterator[Document]:
        for place, document in enumerate(read_documents(self._files, self._encoding)):
            if document.targets and document.sources:
                yield document
            else:
                self._skipped[_NO_SOURCE if document.targets else _NO_GUIDE][place] = document.name

    def _batches(self, format: str, collectors: Sequence[Gold | Page]) -> Iterator[Batch]:
        with progress("Aligning", None, "documents") as advance:
            for alignment in align(self._read, self._settings):
                for collector in collectors:
                    collector.add(alignment)
                self._documents += 1
                self._sections += len(alignment.pairs)
                self._unmatched += sum(pair.best is None for pair in alignment.pairs)
                yield Batch(_rows(alignment, format, for_targets=self._settings.for_targets))
                advance(1)


def _header(format: str) -> tuple[str, ...]:
    """The columns. A section is often too long for a spreadsheet's cell, so only JSON Lines and Parquet have texts."""
    return {"table": (*_TERMINAL_WIDTHS, "score"), "jsonl": _COLUMNS_WITH_TEXTS, "parquet": _COLUMNS_WITH_TEXTS}.get(
        format, _COLUMNS
    )


def _rows(alignment: Alignment, format: str, *, for_targets: bool) -> Iterator[list[Cell]]:
    for pair in alignment.pairs:
        partner = pair.best.section if pair.best else _NO_SECTION
        target, source = (pair.query, partner) if for_targets else (partner, pair.query)
        texts = {
            "document": alignment.document.id,
            "name": alignment.document.name,
            "target_heading": target.title,
            "source_heading": source.title,
            "target_key": target.key,
            "target_text": target.text,
            "source_text": source.text,
        }
        if format == "table":
            texts = {column: _shortened(texts[column], width) for column, width in _TERMINAL_WIDTHS.items()}
        cells: dict[str, Cell] = {**texts, "score": round(pair.best.score, 4) if pair.best else None}
        yield [cells[column] for column in _header(format)]


def _shortened(text: str, width: int) -> str:
    """Cut `text` to `width`. textwrap.shorten would cut at a space, which a file's name may lack."""
    return text if len(text) <= width else f"{text[: width - 1].rstrip()}…"
