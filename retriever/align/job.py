"""One run of `retriever align`: documents stream through, and each goes to the table, the page and the score."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from retriever.align import results
from retriever.align.document import Document
from retriever.align.gold import Gold
from retriever.align.page import Page
from retriever.align.pairs import align
from retriever.align.reading import members, read_documents
from retriever.align.settings import Settings
from retriever.errors import RetrieverError
from retriever.io.tables import Batch, Output, write_batches
from retriever.runtime.messages import counted, listed
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

_NO_GUIDE, _NO_SOURCE = "neither a medication guide nor a patient package insert", "a guide but no other section"


class Job:
    def __init__(self, files: Sequence[str], encoding: str | None, settings: Settings) -> None:
        self._files, self._encoding, self._settings = members(files), encoding, settings
        # By place in the input, as some methods read it twice.
        self._skipped: dict[str, dict[int, str]] = {_NO_GUIDE: {}, _NO_SOURCE: {}}
        self._documents = self._sections = self._unmatched = 0

    @property
    def names(self) -> list[str]:
        """Of the files that are read, those in folders too."""
        return [file.name for file in self._files]

    def run(self, output: Output, takers: Sequence[Gold | Page]) -> None:
        batches = self._batches(output.format, takers)
        first = list(islice(batches, 1))  # Most mistakes show here, before a header is printed.
        if not first and not any(self._skipped.values()):
            raise RetrieverError(f"There is no label in {listed(self.names)}.")
        batches = chain(first or [Batch([])], batches)
        if output.format == "table":  # Its columns line up only within a batch.
            batches = iter([Batch(row for batch in batches for row in batch.rows)])
        write_batches(output, results.header(output.format), batches, results.kinds(output.format))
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

    def _batches(self, format: str, takers: Sequence[Gold | Page]) -> Iterator[Batch]:
        with progress("Aligning", None, "documents") as advance:
            for alignment in align(self._read, self._settings):
                for taker in takers:
                    taker.add(alignment)
                self._documents += 1
                self._sections += len(alignment.pairs)
                self._unmatched += sum(pair.best is None for pair in alignment.pairs)
                yield Batch(results.rows(alignment, format, for_targets=self._settings.for_targets))
                advance(1)
