"""Normalize an input chunk by chunk, and write each chunk as it is done."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from itertools import chain

from retriever.batch.answering import Request, kinds_of
from retriever.batch.chunks import Input, rows_at_once
from retriever.batch.journal import Answers, Journal, workspace
from retriever.datasets.table import context_of
from retriever.engine.columns import ResultColumns
from retriever.engine.engine import Engine
from retriever.exchange.coded import coded_file
from retriever.exchange.export import Export
from retriever.io.tables import Batch, Output, Row, Table, merge_headers, write_batches
from retriever.io.tables.cells import flatten
from retriever.language.context import with_context
from retriever.runtime.messages import counted
from retriever.runtime.progress import progress

logger = logging.getLogger(__name__)

Answered = Iterator[tuple[list[Row], Answers]]


@dataclass
class Run:
    """One run of `normalize` over an input. `identity` names the index and the device, for the journal."""

    source: Input
    engine: Engine
    request: Request
    identity: object
    texts: int = 0
    resumed: int = 0
    decisions: Counter[object] = field(default_factory=Counter)

    def write(self, output: Output, export: Export | None = None) -> None:
        """Answer every row and write it to `output`, as a table or an `export`. A run to a file can be resumed."""
        most, journal = rows_at_once(self.request.options.get("top_k")), None
        with ExitStack() as stack:
            if output.format == "xlsx":
                from retriever.io.tables.xlsx_writer import check_rows

                check_rows(self.source.count or 0)
            if output.file:
                # Other options discard an earlier attempt's work, so a mistake in them must show before that.
                self.request.answer(self.engine, [])
                basis = [_version(), self.identity, asdict(self.request)]
                folder, own = stack.enter_context(workspace(output.file, basis))
                output = replace(output, scratch=folder)
                if (self.source.count or 0) > most:
                    journal = own
                    doing = "Going on from the work" if own.found else "Keeping finished work, until the end,"
                    logger.info("%s in %s.", doing, folder)
            # A bar would get among the rows on a terminal.
            total = 0 if output.path is None and sys.stdout.isatty() else self.source.count
            with progress("Normalizing", total, "texts") as advance:
                answered = self._answered(most, journal, advance)
                # A mistake in the options shows with the first chunk, and no header is written before it.
                answered = chain([next(answered)], answered)
                if export:
                    table = self._whole(answered)
                else:
                    self._write(output, answered)
            if export:
                export.write(coded_file(table), self.engine.ontology, output)

    def summary(self) -> str:
        """Describe the finished run in a line: its texts, their decisions, and how many were resumed."""
        shares = ", ".join(f"{self.decisions[decision]:,} {decision}" for decision in ("auto", "review", "no_match"))
        resumed = f", {self.resumed:,} of them from an earlier attempt" if self.resumed else ""
        return f"{counted(self.texts, 'text')} ({shares}){resumed}"

    def _answered(self, most: int, journal: Journal | None, advance: Callable[[float], object]) -> Answered:
        table, decision = self.source.table, self._columns.header.index("decision")
        for rows in self.source.chunks(most):
            texts = [with_context(row.cells[table.positions["text"]], context_of(table, row)) for row in rows]
            if journal and (answers := journal.get(texts)) is not None:
                self.resumed += len(rows)
            else:
                answers = self.request.answer(self.engine, texts)
                if journal:
                    journal.put(texts, answers)
            self.texts += len(rows)
            self.decisions.update(added[decision] for own in answers for added in own)
            advance(len(rows))
            yield rows, answers

    @property
    def _columns(self) -> ResultColumns:
        return self.request.columns(self.engine)

    @property
    def _header(self) -> list[str]:
        return merge_headers(self.source.table.header, self._columns.header)

    def _write(self, output: Output, answered: Answered) -> None:
        table = self.source.table
        originals = table.originals if output.format == "parquet" else None
        batches = (
            Batch(
                [[*row.cells, *added] for row, own in zip(rows, answers, strict=True) for added in own],
                originals.take([len(own) for own in answers]) if originals else None,
            )
            for rows, answers in answered
        )
        write_batches(output, self._header, batches, [str] * len(table.header) + kinds_of(self._columns))

    def _whole(self, answered: Answered) -> Table:
        """Collect all results in a table of text cells, for an export, which needs rows from all over the file."""
        coded = [
            Row(row.line, (*row.cells, *(str(flatten(cell)) for cell in added)))
            for rows, answers in answered
            for row, own in zip(rows, answers, strict=True)
            for added in own
        ]
        return Table(self.source.table.name, tuple(self._header), coded, self.source.table.positions)


def _version() -> str:
    from importlib.metadata import version

    return version("term-retriever")
