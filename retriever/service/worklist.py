"""An upload's items with their decisions: counted, and listed a page at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from retriever.datasets.decision_log import Decision
from retriever.datasets.decisions import joined
from retriever.engine.result import Result
from retriever.language.folding import fold
from retriever.service.sample import Sample
from retriever.service.session import ReviewSession
from retriever.service.uploads import ReviewItem, Upload

# For each list, whether an item with this status and this decision belongs in it.
_BELONGS: dict[str, Callable[[str, Decision | None], bool]] = {
    "open": lambda status, _: status in ("review", "no_match"),
    "auto": lambda status, _: status == "auto",
    "decided": lambda status, decision: decision is not None and status != "review",
    "query": lambda status, _: status == "query",
    "approved": lambda _, decision: decision is not None and decision.approved,
    "sample": lambda _, decision: decision is None or decision.batch is not None,
    "all": lambda *_: True,
}
_PAGE_SIZE = 50
_ONE_CODE_EACH = "An OMOP map needs one code for each text."


@dataclass(frozen=True)
class Worklist:
    """A view of an upload for one request: the items that have proposals so far, with their decisions."""

    session: ReviewSession
    upload: Upload

    @cached_property
    def decisions(self) -> list[Decision | None]:
        """The decision that holds for each item, if one does."""
        return self.session.decisions_on(item.key for item in self.upload.items[: len(self.upload.proposals)])

    @cached_property
    def proposals(self) -> Sequence[Result]:
        """The index's answer for each item, from when the file was coded."""
        rows = zip(self.decisions, self.upload.items, self.upload.proposals, strict=False)
        return [self.session.check_against_log(item.key, proposal) for _, item, proposal in rows]

    @cached_property
    def statuses(self) -> list[str]:
        """Each item's decision: a reviewer's, or else the index's."""
        return list(map(self._status, self.upload.items, self.decisions, self.proposals))

    @cached_property
    def sample(self) -> Sample | None:
        """The random sample that was last drawn from the file."""
        return Sample.load(self.session, self.upload)

    def status(self) -> dict[str, Any]:
        """Describe the upload and its progress, and count its items and rows by status."""
        upload, rows, done = self.upload, Counter[str](), self.upload.done  # The counts are never behind `done`.
        for item, status in zip(upload.items, self.statuses, strict=False):
            rows[status] += item.count
        decided = (d for d, status in zip(self.decisions, self.statuses, strict=True) if d and status != "review")
        blocks_omop_map = upload.code_warnings and self.session.ontology.origin.format == "omop"
        return {
            "id": upload.folder.name,
            "name": upload.info.name,
            "columns": {role: upload.table.header[at] for role, at in upload.table.positions.items()},
            "context": [upload.table.header[at] for at in upload.info.context],
            "items": len(upload.items),
            "audit": bool(upload.items[0].audit),
            "done": done,
            "error": upload.error,
            "notes": upload.notes,
            "warnings": [*upload.doubts, *upload.code_warnings, *([_ONE_CODE_EACH] if blocks_omop_map else [])],
            "statuses": Counter(self.statuses),
            "rows": rows,
            "reviewers": Counter(decision.reviewer for decision in decided).most_common(),
            "sample": self.sample.summary() if self.sample else None,
        }

    def page(self, order: str, shown: str, query: str, start: int | None, way: str) -> list[dict[str, Any]]:
        """List a page of the items "from", "after" or "before" (the `way`) the item `start`.

        Decisions do not change the order, so a reviewer keeps their place. A sample keeps the order of its drawing.
        """
        numbers = list(range(len(self.proposals)))
        if shown == "sample":
            numbers = [number for number in self.sample.draws if number < len(numbers)] if self.sample else []
        elif order == "uncertain":
            numbers.sort(key=lambda number: self.proposals[number].confidence or 0.0)
        if start in numbers:
            at = numbers.index(start)
            numbers = numbers[:at][::-1] if way == "before" else numbers[at + (way == "after") :]
        elif way == "before":
            numbers = []
        found = list(islice(self.matching(numbers, shown, query), _PAGE_SIZE))
        return self.items(found[:: -1 if way == "before" else 1])

    def matching(self, numbers: Iterable[int], shown: str, query: str) -> Iterator[int]:
        """Keep the items that belong in a list, and whose text, code or context has every word of the query."""
        words = fold(query).split()
        for number in numbers:
            code, text, context = self.upload.items[number].key
            belongs = _BELONGS[shown](self.statuses[number], self.decisions[number])
            if belongs and all(word in " ".join((code.lower(), text, *dict(context).values())) for word in words):
                yield number

    def items(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        """Describe these items as they stand now."""
        items, log = [self.upload.items[number] for number in numbers], self.session.log
        log.refresh()
        # The entries are read first. If another comes between, a decision on this view is refused, not let through.
        seen = [log.seen(item.key) for item in items]
        decisions = self.session.decisions_on(item.key for item in items)
        described = []
        for number, item, own_seen, decision in zip(numbers, items, seen, decisions, strict=True):
            proposal, latest = (
                self.session.check_against_log(item.key, self.upload.proposals[number]),
                log.current.get(item.key),
            )
            described.append(
                {
                    "number": number,
                    "text": item.text,
                    "source_code": item.key.code,
                    "context": item.context,
                    "count": item.count,
                    "status": self._status(item, decision, proposal),
                    "concept_name": joined(decision.concepts, "concept_name") if decision else proposal.concept_name,
                    "confidence": None if decision else proposal.confidence,
                    "audit": [vars(note) for note in item.audit],
                    "seen": own_seen,
                    "comment": latest.comment if latest else "",
                    "decision": vars(decision) if decision else None,
                }
            )
        return described

    def _status(self, item: ReviewItem, decision: Decision | None, proposal: Result) -> str:
        """An audit doubts the decisions that were made before it, so their texts are to be reviewed again."""
        doubted = item.audit and decision and decision.id <= self.upload.info.last_decision
        return "review" if doubted else (decision or proposal).decision
