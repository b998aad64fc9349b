"""The routes by which the review page uploads, lists, recodes and downloads files."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import NonNegativeInt
from starlette.concurrency import run_in_threadpool

from retriever.datasets.mappings import is_mapping_table, mappings_of
from retriever.io.tables import Output
from retriever.service import downloads
from retriever.service.importing import Source, import_mappings
from retriever.service.messages import collect_messages
from retriever.service.schemas import MOST_CONTEXT_COLUMNS
from retriever.service.session import ReviewSession
from retriever.service.upload_tables import UploadInfo, preview
from retriever.service.uploads import Upload, UploadStore
from retriever.service.worklist import Worklist

OptionalText = Annotated[str | None, Query(max_length=200)]
Position = Annotated[int | None, Query(ge=0)]


def worklist_opener(session: ReviewSession, uploads: UploadStore) -> Callable[[str], Worklist]:
    """Make the dependency that turns a route's `file_id` into that file's worklist."""

    def open_worklist(file_id: str) -> Worklist:
        if (upload := uploads.get(file_id)) is None:
            raise HTTPException(404, "There is no such file. It may have been removed.")
        return Worklist(session, upload)

    return open_worklist


def _how_to_read(
    name: Annotated[str, Query(min_length=1, max_length=255)],
    text_column: OptionalText = None,
    code_column: OptionalText = None,
    count_column: OptionalText = None,
    sheet: OptionalText = None,
    encoding: Annotated[str | None, Query(pattern=r"^[\w -]{0,40}$")] = None,
    whole_lines: bool = False,
    header: bool | None = None,
) -> UploadInfo:
    named = (text_column, code_column, count_column, sheet, encoding)
    text_column, code_column, count_column, sheet, encoding = (value or None for value in named)
    return UploadInfo(name, text_column, code_column, count_column, sheet, encoding, whole_lines, header)


def _take_mappings(session: ReviewSession, upload: Upload, importer: str) -> dict[str, str]:
    """Log an upload's approved mappings under its own codes and contexts. Give the batch, and a note on the outcome."""
    table, notes = upload.table, list[str]()
    if not is_mapping_table(table.header):
        return {}
    mappings = [replace(one, source_code=upload.key(one.row).code) for one in mappings_of(table)]
    source = Source(table.name, importer, lambda mapping: upload.context(mapping.row))
    with collect_messages(notes):
        made = import_mappings(session.log, session.ontology, mappings, source)
    return {"batch": str(made[0].id) if made else "", "note": " ".join(notes)}


def file_routes(session: ReviewSession, uploads: UploadStore) -> APIRouter:
    """Make the routes for files as a whole."""
    router, opened = APIRouter(prefix="/files", tags=["review page"]), Depends(worklist_opener(session, uploads))

    @router.get("")
    def listing() -> list[dict[str, str]]:
        """List the uploaded files, the newest first."""
        return [{"id": key, "name": info.name, "uploaded": info.uploaded} for key, info in uploads.listing().items()]

    @router.post("/preview")
    async def look_into(request: Request, info: Annotated[UploadInfo, Depends(_how_to_read)]) -> dict[str, Any]:
        """Show the first rows of a table, and store nothing. The request's body is the file itself."""
        return await run_in_threadpool(preview, info, await request.body())

    @router.post("", status_code=201)
    async def upload(
        request: Request,
        info: Annotated[UploadInfo, Depends(_how_to_read)],
        text_at: Position = None,
        code_at: Position = None,
        count_at: Position = None,
        context_at: Annotated[tuple[NonNegativeInt, ...], Query(max_length=MOST_CONTEXT_COLUMNS)] = (),
        importer: Annotated[str | None, Query(max_length=100)] = None,
    ) -> dict[str, str]:
        """Upload a table for review. With `text_at`, the columns are those at these positions of the preview.

        With `importer`, a reviewer's name, the approved mappings of a Usagi or SSSOM file become decisions.
        """
        picked = {
            role: at for role, at in (("text", text_at), ("code", code_at), ("count", count_at)) if at is not None
        }
        info = replace(info, picked=picked if "text" in picked else None, context=context_at)
        added = await run_in_threadpool(uploads.add, info, await request.body())
        taken = await run_in_threadpool(_take_mappings, session, added, importer) if importer else {}
        return {"id": added.folder.name, **taken}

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

    @router.get("/{file_id}/download")
    def download(
        format: Literal["csv", "tsv", "xlsx", "jsonl", "sssom", "omop", "sdtm", "queries", "approved"] = "csv",
        include_auto: bool = False,
        source_vocabulary: OptionalText = None,
        worklist: Worklist = opened,
    ) -> Response:
        """Download the coded file. The header X-Notes has the export's counts and warnings, as JSON."""
        name, notes = downloads.file_name(worklist, format), list[str]()
        with TemporaryDirectory(dir=worklist.upload.folder) as scratch, collect_messages(notes):
            kind = name.rpartition(".")[2]
            path = Path(scratch, f"download.{kind}")
            downloads.write(worklist, format, Output(path, kind), include_auto, source_vocabulary or None)
            content = path.read_bytes()
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
        headers = {"Content-Disposition": disposition, "X-Notes": json.dumps(notes)}
        return Response(content, headers=headers, media_type="application/octet-stream")

    return router
