"""The routes that the review page uses for its files."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from retriever.exchange.export import STANDARDS, Export
from retriever.service.concepts import ConceptBrowser
from retriever.service.session import ReviewSession
from retriever.service.uploads import UploadInfo, UploadStore, collect_messages
from retriever.service.worklist import Worklist

_CANDIDATES = 9
_SUFFIXES = {"sssom": "sssom.tsv", "omop": "source_to_concept_map.csv", "sdtm": "ae.csv"}

OptionalText = Annotated[str | None, Query(max_length=200)]


def file_routes(session: ReviewSession, concepts: ConceptBrowser) -> APIRouter:
    """Make the routes under /files."""
    router, uploads = APIRouter(prefix="/files", tags=["review page"]), UploadStore(session)

    def open_worklist(file_id: str) -> Worklist:
        if (upload := uploads.get(file_id)) is None:
            raise HTTPException(404, "There is no such file. It may have been removed.")
        return Worklist(session, upload)

    opened = Depends(open_worklist)

    @router.get("")
    def listing() -> list[dict[str, str]]:
        """List the uploaded files, the newest first."""
        return [{"id": key, "name": info.name, "uploaded": info.uploaded} for key, info in uploads.listing().items()]

    @router.post("", status_code=201)
    async def upload(
        request: Request,
        name: Annotated[str, Query(min_length=1, max_length=255)],
        text_column: OptionalText = None,
        code_column: OptionalText = None,
        count_column: OptionalText = None,
        sheet: OptionalText = None,
        encoding: Annotated[str | None, Query(pattern=r"^[\w -]{0,40}$")] = None,
    ) -> dict[str, str]:
        """Upload a table for review. The request's body is the file itself."""
        info = UploadInfo(
            name, text_column or None, code_column or None, count_column or None, sheet or None, encoding or None
        )
        return {"id": await run_in_threadpool(uploads.add, info, await request.body())}

    @router.get("/{file_id}")
    def status(worklist: Worklist = opened) -> dict[str, Any]:
        """Report a file's progress, and count its items by status."""
        return worklist.status()

    @router.delete("/{file_id}", status_code=204)
    def remove(worklist: Worklist = opened) -> None:
        """Remove a file. Its decisions stay in the log."""
        uploads.remove(worklist.upload)

    @router.post("/{file_id}/recode", status_code=204)
    def recode(worklist: Worklist = opened) -> None:
        """Make the proposals again, with all that was decided since."""
        if worklist.upload.done == len(worklist.upload.items):
            uploads.propose(worklist.upload)

    @router.get("/{file_id}/items")
    def items(
        order: Literal["frequent", "uncertain"] = "frequent",
        show: Literal["open", "auto", "decided", "all"] = "open",
        q: OptionalText = None,
        start: Annotated[int | None, Query(ge=0)] = None,
        way: Literal["from", "after", "before"] = "from",
        worklist: Worklist = opened,
    ) -> list[dict[str, Any]]:
        """List a page of a file's items."""
        return worklist.page(order, show, q or "", start, way)

    @router.get("/{file_id}/items/{number}")
    def item(number: int, worklist: Worklist = opened) -> dict[str, Any]:
        """Describe one item, with fresh candidates."""
        if not 0 <= number < len(worklist.upload.proposals):
            raise HTTPException(404, "The file has no such item, or it has not been coded yet.")
        shown = worklist.item(number)
        (result,) = session.propose([shown["text"]], _CANDIDATES)
        return shown | {"result": asdict(result) | {"candidates": list(map(concepts.with_path, result.candidates))}}

    @router.get("/{file_id}/download")
    def download(
        format: Literal["csv", "tsv", "xlsx", "jsonl", "sssom", "omop", "sdtm"] = "csv",
        include_auto: bool = False,
        source_vocabulary: OptionalText = None,
        worklist: Worklist = opened,
    ) -> Response:
        """Download the coded file. The header X-Notes has the export's counts and warnings, as JSON."""
        table, export, notes = worklist.upload.table, None, list[str]()
        if format in STANDARDS:
            codes = table.header[table.positions["code"]] if "code" in table.positions else None
            export = Export(format, include_auto, codes, source_vocabulary or None)
        suffix = _SUFFIXES.get(format, f"coded.{format}")
        with TemporaryDirectory(dir=worklist.upload.folder) as scratch, collect_messages(notes):
            worklist.write(path := Path(scratch, suffix), suffix.rpartition(".")[2], export)
            content = path.read_bytes()
        name = quote(f"{Path(worklist.upload.info.name).stem}.{suffix}", safe="")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}", "X-Notes": json.dumps(notes)}
        return Response(content, headers=headers, media_type="application/octet-stream")

    return router
