"""The routes by which the review page works through a file: its items, whole lists, the sample and the team."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query

from retriever.engine.result import Candidate, Result
from retriever.errors import RetrieverError
from retriever.service.bulk import UndecidedTexts
from retriever.service.concepts import ConceptBrowser
from retriever.service.file_routes import OptionalText, Position, worklist_opener
from retriever.service.messages import collect_messages
from retriever.service.presence import Presence
from retriever.service.sample import Sample
from retriever.service.schemas import ListDecision, Pulse, SampleRequest, Shown, UndoRequest
from retriever.service.session import ReviewSession
from retriever.service.suspects import candidates_of
from retriever.service.uploads import UploadStore
from retriever.service.worklist import Worklist

_CANDIDATES = 9


def review_routes(session: ReviewSession, uploads: UploadStore, concepts: ConceptBrowser) -> APIRouter:
    """Make the routes for the work on one file."""
    router, presence = APIRouter(prefix="/files/{file_id}", tags=["review page"]), Presence()
    opened = Depends(worklist_opener(session, uploads))

    @router.get("/items")
    def items(
        order: Literal["frequent", "uncertain"] = "frequent",
        show: Shown = "open",
        q: OptionalText = None,
        start: Position = None,
        way: Literal["from", "after", "before"] = "from",
        number: Annotated[tuple[int, ...], Query(max_length=1000)] = (),
        worklist: Worklist = opened,
    ) -> list[dict[str, Any]]:
        """List a page of a file's items, or those with these numbers."""
        if number:
            return worklist.items([own for own in number if 0 <= own < len(worklist.upload.proposals)])
        return worklist.page(order, show, q or "", start, way)

    @router.get("/items/{number}")
    def item(number: int, worklist: Worklist = opened) -> dict[str, Any]:
        """Describe one item, with fresh candidates. An `auto` or audited item has its stored proposal first."""
        upload = worklist.upload
        if not 0 <= number < len(upload.proposals):
            raise HTTPException(404, "The file has no such item, or it has not been coded yet.")
        (result,) = session.propose([upload.items[number].question], _CANDIDATES)
        (shown,), preferred = worklist.items([number]), result.concept_name
        if notes := upload.items[number].audit:
            coded = [candidate for note in notes for candidate in candidates_of(session.ontology, note.coded)]
            result = _with_candidates(upload.proposals[number], [*coded, *result.candidates])
        elif shown["status"] == "auto":
            result = _with_candidates(upload.proposals[number], result.candidates)
        candidates = list(map(concepts.with_path, result.candidates))
        return shown | {"result": asdict(result) | {"candidates": candidates}, "preferred": preferred}

    @router.post("/pulse")
    def pulse(body: Pulse, worklist: Worklist = opened) -> dict[str, Any]:
        """Tell cheaply whether anything has changed, and where the other reviewers are."""
        session.log.refresh()
        upload = worklist.upload
        revision = f"{session.log.last_id} {upload.round} {upload.done} {upload.samples}"
        return {"revision": revision, "others": presence.others(upload.folder.name, body)}

    @router.get("/undecided")
    def undecided(show: Shown = "open", q: OptionalText = None, worklist: Worklist = opened) -> dict[str, Any]:
        """Describe the texts that a decision on a whole list would cover."""
        return UndecidedTexts(worklist, show, q or "").describe()

    @router.post("/batches", status_code=201)
    def decide_list(body: ListDecision, worklist: Worklist = opened) -> dict[str, int]:
        """Decide the undecided texts of a list, as one batch of the log."""
        made = UndecidedTexts(worklist, body.show, body.q).decide(body)
        return {"batch": made[0].id, "texts": len(made)}

    @router.post("/batches/{batch}/undo", status_code=201, dependencies=[opened])
    def undo_list(batch: int, body: UndoRequest) -> dict[str, int]:
        """Undo a batch. Texts that were decided again since are kept as they are."""
        undone, kept = session.log.undo_batch(batch, body.reviewer)
        return {"undone": undone, "kept": kept}

    @router.post("/sample", status_code=204)
    def draw_sample(body: SampleRequest, worklist: Worklist = opened) -> None:
        """Draw a random sample of rows, in place of any earlier one."""
        worklist.upload.check_coded()
        Sample.draw(worklist.upload, worklist.proposals, worklist.statuses, body.rows, body.among)

    @router.post("/calibrate")
    def calibrate(worklist: Worklist = opened) -> dict[str, Any]:
        """Calibrate the saved index on the reviewed sample, and code the files again."""
        if worklist.sample is None:
            raise RetrieverError("Draw a sample and review it first.")
        labelled, notes = worklist.sample.labelled(), list[str]()
        with collect_messages(notes):
            session.calibrate(labelled)
        uploads.propose_all()
        return {"rows": len(labelled), "left_out": worklist.sample.summary()["rows"] - len(labelled), "notes": notes}

    return router


def _with_candidates(stored: Result, others: Sequence[Candidate]) -> Result:
    """Give a stored result its own concepts as the first candidates, and these others after them."""
    own = (part for part in stored.parts or [stored] if part.concept_id)
    first = [Candidate(**{field.name: getattr(part, field.name) for field in fields(Candidate)}) for part in own]
    candidates: dict[str, Candidate] = {}
    for candidate in (*first, *others):
        candidates.setdefault(candidate.concept_id, candidate)
    return replace(stored, candidates=tuple(candidates.values())[: max(_CANDIDATES, len(first))])
