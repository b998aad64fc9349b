"""The routes that the review page uses for its files."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from retriever.exchange.export import STANDARDS, Export
from retriever.service.concepts import Concepts, result_json
from retriever.service.notes import caught
from retriever.service.session import Asking, Desk
from retriever.service.uploads import About, Uploads
from retriever.service.worklist import Worklist

_CANDIDATES = 9
_SUFFIXES = {"sssom": "sssom.tsv", "omop": "source_to_concept_map.csv", "sdtm": "ae.csv"}

Optional = Annotated[str | None, Query(max_length=200)]


def file_routes(desk: Desk, concepts: Concepts) -> APIRouter:
    router, uploads = APIRouter(prefix="/files", tags=["review page"]), Uploads(desk)

    def worklist(file_id: str) -> Worklist:
        if (upload := uploads.get(file_id)) is None:
            raise HTTPException(404, "There is no such file. It may have been removed.")
        return Worklist(desk, upload)

    opened = Depends(worklist)

    @router.get("")
    def listing() -> list[dict[str, str]]:
        return [{"id": key, "name": about.name, "uploaded": about.uploaded} for key, about in uploads.listing().items()]

    @router.post("", status_code=201)
    async def upload(
        request: Request,
        name: Annotated[str, Query(min_length=1, max_length=255)],
        text_column: Optional = None,
        code_column: Optional = None,
        count_column: Optional = None,
        sheet: Optional = None,
        encoding: Annotated[str | None, Query(pattern=r"^[\w -]{0,40}$")] = None,
    ) -> dict[str, str]:
        """The body is the file itself."""
        about = About(
            name, text_column or None, code_column or None, count_column or None, sheet or None, encoding or None
        )
        return {"id": await run_in_threadpool(uploads.add, about, await request.body())}

    @router.get("/{file_id}")
    def status(own: Worklist = opened) -> dict[str, Any]:
        return own.status()

    @router.delete("/{file_id}", status_code=204)
    def remove(own: Worklist = opened) -> None:
        """Its decisions stay in the log."""
        uploads.remove(own.upload)

    @router.post("/{file_id}/recode", status_code=204)
    def recode(own: Worklist = opened) -> None:
        """Make the proposals again, with all that was decided since."""
        if own.upload.done == len(own.upload.items):
            uploads.propose(own.upload)

    @router.get("/{file_id}/items")
    def items(
        order: Literal["frequent", "uncertain"] = "frequent",
        show: Literal["open", "auto", "decided", "all"] = "open",
        q: Optional = None,
        start: Annotated[int | None, Query(ge=0)] = None,
        way: Literal["from", "after", "before"] = "from",
        own: Worklist = opened,
    ) -> list[dict[str, Any]]:
        return own.page(order, show, q or "", start, way)

    @router.get("/{file_id}/items/{number}")
    def item(number: int, own: Worklist = opened) -> dict[str, Any]:
        """With fresh candidates."""
        if not 0 <= number < len(own.upload.proposals):
            raise HTTPException(404, "The file has no such item, or it has not been coded yet.")
        shown = own.item(number)
        (result,) = desk.ask([shown["text"]], Asking(top_k=_CANDIDATES, decided=False)).result()
        return shown | {"result": result_json(result) | {"candidates": list(map(concepts.placed, result.candidates))}}

    @router.get("/{file_id}/download")
    def download(
        format: Literal["csv", "tsv", "xlsx", "jsonl", "sssom", "omop", "sdtm"] = "csv",
        include_auto: bool = False,
        source_vocabulary: Optional = None,
        own: Worklist = opened,
    ) -> Response:
        """The header X-Notes has the export's counts and warnings, as JSON."""
        table, export, notes = own.upload.table, None, list[str]()
        if format in STANDARDS:
            codes = table.header[table.positions["code"]] if "code" in table.positions else None
            export = Export(format, include_auto, codes, source_vocabulary or None)
        suffix = _SUFFIXES.get(format, f"coded.{format}")
        with TemporaryDirectory(dir=own.upload.folder) as scratch, caught(notes):
            own.write(path := Path(scratch, suffix), suffix.rpartition(".")[2], export)
            content = path.read_bytes()
        name = quote(f"{Path(own.upload.about.name).stem}.{suffix}", safe="")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}", "X-Notes": json.dumps(notes)}
        return Response(content, headers=headers, media_type="application/octet-stream")

    return router
