"""The application: normalizing, concepts, decisions and the page."""

import asyncio
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from retriever.datasets.decisions import Conflict, Decision, LogFailure
from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.restriction import as_restriction
from retriever.service.concepts import Concepts, result_json
from retriever.service.file_routes import file_routes
from retriever.service.guard import Guard
from retriever.service.limits import LONGEST_TEXT, MOST_TOP_K
from retriever.service.schemas import Answers, NewDecision, Question, Undo
from retriever.service.session import Asking, Desk

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def make_app(desk: Desk, token: str | None) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the network. The bearer scheme is only for OpenAPI.
    app = FastAPI(
        title="retriever",
        version=version("term-retriever"),
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        exception_handlers={RetrieverError: _refuse, RequestValidationError: _refuse_form, ClientDisconnect: _hang_up},
    )
    concepts, origin = Concepts(desk), desk.ontology.origin

    @app.post("/normalize", response_model=Answers)
    async def normalize(question: Question) -> Response:
        """One result for each text, in order."""
        restriction = as_restriction({str(kind): values for kind, values in question.restrict.items()})
        asking = Asking(question.top_k, question.precision, restriction, question.split_composites)
        results = await asyncio.wrap_future(desk.ask([text or "" for text in question.texts], asking))
        return JSONResponse({"results": list(map(result_json, results))})

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/index")
    async def index() -> dict[str, Any]:
        """What is being served."""
        about = {"ontology": origin.name, "release": origin.release, "format": origin.format}
        return about | {"concepts": len(desk.ontology), "precision": desk.precision}

    @app.get("/concepts")
    def search(
        q: Annotated[str, Query(min_length=1, max_length=LONGEST_TEXT)],
        limit: Annotated[int, Query(ge=1, le=MOST_TOP_K)] = 20,
    ) -> dict[str, Any]:
        """Search by id, by meaning and by parts of words."""
        return {"concepts": concepts.search(q.strip(), limit)}

    @app.get("/concepts/{concept_id:path}")
    def look_up(concept_id: str) -> dict[str, Any]:
        """A concept or a group, with its synonyms, parents and children."""
        if concept_id not in desk.ontology and concept_id not in desk.ontology.groups:
            raise HTTPException(404, f"This index has no concept {concept_id!r}.")
        return concepts.describe(concept_id)

    @app.post("/decisions", status_code=201)
    def decide(new: NewDecision) -> Decision:
        """Append to the log. The answer is 409, with the latest entry, if `seen` is not that one."""
        if bool(new.concepts) != (new.decision == "accepted"):
            raise RetrieverError("An accepted text needs at least one concept, and no other decision takes any.")
        if not (fold(new.text) or new.source_code):
            raise RetrieverError("A decision needs a text or a source code.")
        chosen = {concept.concept_id: desk.coding(**concept.model_dump()) for concept in new.concepts}
        given = new.model_dump(exclude={"concepts", "seen"})
        made = Decision(**given, concepts=list(chosen.values()), ontology=origin.name, release=origin.release)
        return desk.log.append(made, new.seen)

    @app.post("/decisions/{decision_id}/undo", status_code=201)
    def undo(decision_id: int, body: Undo) -> Decision:
        """Append an entry that restores what held before."""
        return desk.log.undo(decision_id, body.reviewer)

    app.include_router(file_routes(desk, concepts))
    page = {"/" + file.name.removesuffix("index.html"): file for file in files(__package__).joinpath("page").iterdir()}
    for path, file in page.items():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            app.get(path, include_in_schema=False)(_constant(file.read_bytes(), kind))
    app.add_middleware(Guard, token=token, public={*page, "/health"})
    return app


def _constant(content: bytes, kind: str) -> Callable[[], Response]:
    return lambda: Response(content, media_type=kind)


async def _refuse(_: Request, error: RetrieverError) -> Response:
    if isinstance(error, Conflict):
        return JSONResponse({"detail": str(error), "latest": vars(error.latest) if error.latest else None}, 409)
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, LogFailure) else 400)


async def _hang_up(_: Request, error: ClientDisconnect) -> Response:
    return Response(status_code=400)


async def _refuse_form(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would repeat the input, however large."""
    causes = "; ".join(f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}" for fault in error.errors()[:5])
    if (
        request.method == "POST"
        and request.url.path != "/files"
        and "json" not in request.headers.get("content-type", "")
    ):
        return JSONResponse({"detail": "Send JSON, with 'Content-Type: application/json'."}, 415)
    return JSONResponse({"detail": causes.encode(errors="replace").decode()}, 422)
