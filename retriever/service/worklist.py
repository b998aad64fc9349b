"""An upload's items with their decisions: counted, listed a page at a time, and written out as a coded file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from retriever.datasets.decisions import Decision, joined
from retriever.engine.columns import ResultColumns
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.exchange.coded import coded_file
from retriever.exchange.export import Export
from retriever.io.tables import Output, Row, merge_headers, write_table
from retriever.io.tables.cells import flatten
from retriever.language.folding import fold
from retriever.service.session import ReviewSession
from retriever.service.uploads import Upload

_STATUSES_SHOWN = {
    "open": ("review", "no_match"),
    "auto": ("auto",),
    "decided": ("accepted", "uncodable"),
    "all": ("review", "no_match", "auto", "accepted", "uncodable"),
}
_PAGE_SIZE = 50


@dataclass(frozen=True)
class Worklist:
    """A view of an upload for one request: the items that have proposals so far, with their decisions."""

    session: ReviewSession
    upload: Upload

    @cached_property
    def _decisions(self) -> list[Decision | None]:
        return self.session.decisions_on(item.key for item in self.upload.items[: len(self.upload.proposals)])

    @cached_property
    def _proposals(self) -> Sequence[Result]:
        rows = zip(self._decisions, self.upload.items, self.upload.proposals, strict=False)
        return [self.session.check_against_log(item.key, proposal) for _, item, proposal in rows]

    @cached_property
    def _statuses(self) -> list[str]:
        pairs = zip(self._decisions, self._proposals, strict=True)
        return [(decision or proposal).decision for decision, proposal in pairs]

    def status(self) -> dict[str, Any]:
        """Describe the upload and its progress, and count its items and rows by status."""
        upload, rows = self.upload, Counter[str]()
        for item, status in zip(upload.items, self._statuses, strict=False):
            rows[status] += item.count
        return {
            "id": upload.folder.name,
            "name": upload.info.name,
            "columns": {role: upload.table.header[at] for role, at in upload.table.positions.items()},
            "items": len(upload.items),
            "done": upload.done,
            "error": upload.error,
            "notes": upload.notes,
            "statuses": Counter(self._statuses),
            "rows": rows,
        }

    def page(self, order: str, shown: str, query: str, start: int | None, way: str) -> list[dict[str, Any]]:
        """List a page of the items "from", "after" or "before" (the `way`) the item `start`.

        Decisions do not change the order, so a reviewer keeps their place.
        """
        numbers = list(range(len(self._proposals)))
        if order == "uncertain":
            numbers.sort(key=lambda number: self._proposals[number].confidence or 0.0)
        at = numbers.index(start) if start is not None and start < len(numbers) else 0
        words, items = fold(query).split(), self.upload.items
        found = (
            number
            for number in (reversed(numbers[:at]) if way == "before" else numbers[at + (way == "after") :])
            if self._statuses[number] in _STATUSES_SHOWN[shown]
            and all(word in " ".join(items[number].key).lower() for word in words)
        )
        return [self.item(number) for number in islice(found, _PAGE_SIZE)][:: -1 if way == "before" else 1]

    def item(self, number: int) -> dict[str, Any]:
        """Describe one item as it stands now."""
        item = self.upload.items[number]
        self.session.log.refresh()
        # The entry is read first. If another comes between, a decision on this view is refused, not let through.
        latest = self.session.log.current.get(item.key)
        (decision,) = self.session.decisions_on([item.key])
        proposal = self.session.check_against_log(item.key, self.upload.proposals[number])
        return {
            "number": number,
            "text": item.text,
            "source_code": item.key[0],
            "count": item.count,
            "status": (decision or proposal).decision,
            "concept_name": joined(decision.concepts, "concept_name") if decision else proposal.concept_name,
            "confidence": None if decision else proposal.confidence,
            "seen": latest.id if latest else 0,
            "decision": vars(decision) if decision else None,
        }

    def write(self, path: Path, format: str, export: Export | None) -> None:
        """Write every row of the upload, with its decision or else its proposal."""
        table, items = self.upload.table, self.upload.items
        if len(self._proposals) < len(items):
            raise RetrieverError("The file is still being coded. Download it when that is done.")
        answers = {
            item.key: self.session.as_decided(proposal, decision) if decision else proposal
            for item, proposal, decision in zip(items, self._proposals, self._decisions, strict=True)
        }
        empty = Result(text="", flags=("empty_text",))
        columns = ResultColumns(self.session.engine.detail_columns, None)
        header, output = merge_headers(table.header, columns.header), Output(path, format)
        pairs = ((row, added) for row in table.rows for added in columns.rows(answers.get(self.upload.key(row), empty)))
        if export:
            # The rows keep the upload's line numbers, for the export's messages.
            rows = [Row(row.line, (*row.cells, *(str(flatten(cell)) for cell in added))) for row, added in pairs]
            export.write(coded_file(replace(table, header=tuple(header), rows=rows)), self.session.ontology, output)
        else:
            write_table(output, header, ([*row.cells, *added] for row, added in pairs))
