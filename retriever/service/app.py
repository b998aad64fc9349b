"""The FastAPI application, with the routes for normalizing, concepts, decisions and the page's static files."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from retriever.datasets.decision_log import Decision, DecisionConflict, LogFailure
from retriever.errors import RetrieverError
from retriever.service.annotate_routes import annotate_routes
from retriever.service.choices import as_approved, decision_of
from retriever.service.concepts import ConceptBrowser
from retriever.service.file_routes import file_routes
from retriever.service.guard import UPLOAD_PATHS, RequestGuard
from retriever.service.messages import in_page_terms
from retriever.service.review_routes import review_routes
from retriever.service.schemas import (
    LONGEST_TEXT,
    MOST_TOP_K,
    Context,
    NewDecision,
    NormalizeRequest,
    NormalizeResponse,
    UndoRequest,
)
from retriever.service.session import ReviewSession, Text
from retriever.service.uploads import UploadStore

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def make_app(session: ReviewSession, token: str | None) -> FastAPI:
    """Make the application. With a `token`, every request for data must carry it."""
    # FastAPI's own documentation pages load their scripts from the network. The bearer scheme is only for OpenAPI.
    app = FastAPI(
        title="retriever",
        version=version("term-retriever"),
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        exception_handlers={
            RetrieverError: _on_user_error,
            RequestValidationError: _on_invalid_request,
            ClientDisconnect: _on_disconnect,
        },
    )
    concepts, origin = ConceptBrowser(session), session.ontology.origin

    @app.post("/normalize", response_model=NormalizeResponse)
    async def normalize(body: NormalizeRequest) -> Response:
        """Find the concept that each text means."""
        options = session.options_with(**body.model_dump(exclude={"texts", "context"}))
        contexts = [None] * len(body.texts) if body.context is None else body.context
        if len(contexts) != len(body.texts):
            raise RetrieverError("context needs an object, or null, for each text.")
        texts = [_text(text, context) for text, context in zip(body.texts, contexts, strict=True)]
        results = await asyncio.wrap_future(session.normalize(texts, options))
        return Response(NormalizeResponse(results=results).model_dump_json(), media_type="application/json")

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/index")
    async def index() -> dict[str, Any]:
        """Describe the index that is being served."""
        about = {"ontology": origin.name, "release": origin.release, "format": origin.format}
        return about | {"concepts": len(session.ontology), "precision": session.options.precision}

    @app.get("/concepts")
    def search(
        q: Annotated[str, Query(min_length=1, max_length=LONGEST_TEXT)],
        limit: Annotated[int, Query(ge=1, le=MOST_TOP_K)] = 20,
    ) -> dict[str, Any]:
        """Search by id or code, by meaning and by parts of words."""
        return {"concepts": concepts.search(q.strip(), limit)}

    @app.get("/concepts/{concept_id:path}")
    def look_up(concept_id: str) -> dict[str, Any]:
        """Describe a concept or a group, with its synonyms, parents and children."""
        if concept_id not in session.ontology and concept_id not in session.ontology.groups:
            raise HTTPException(404, f"This index has no concept {concept_id!r}.")
        return concepts.describe(concept_id)

    @app.post("/decisions", status_code=201)
    def decide(new: NewDecision) -> Decision:
        """Append a decision to the log. If `seen` is not the text's latest entry, the answer is 409 with that entry."""
        made = decision_of(session.ontology, new, new.source_code, *_text(new.text, new.context))
        made = replace(made, proposed=new.proposed.model_dump(), file=new.file)
        return session.log.append(as_approved(session.ontology, made) if new.approved else made, new.seen)

    @app.post("/decisions/{decision_id}/undo", status_code=201)
    def undo(decision_id: int, body: UndoRequest) -> Decision:
        """Append an entry that restores what held before."""
        return session.log.undo(decision_id, body.reviewer)

    uploads = UploadStore(session)
    app.include_router(annotate_routes(session))
    app.include_router(file_routes(session, uploads))
    app.include_router(review_routes(session, uploads, concepts))
    page = {"/" + file.name.removesuffix("index.html"): file for file in files(__package__).joinpath("page").iterdir()}
    for path, file in page.items():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            app.get(path, include_in_schema=False)(_static_route(file.read_bytes(), kind))
    app.add_middleware(RequestGuard, token=token, public={*page, "/health"})
    return app


def _text(text: str | None, context: Context | None) -> Text:
    return Text(text or "", {name: value for name, value in (context or {}).items() if value})


def _static_route(content: bytes, kind: str) -> Callable[[], Response]:
    return lambda: Response(content, media_type=kind)


async def _on_user_error(request: Request, error: RetrieverError) -> Response:
    if isinstance(error, DecisionConflict):
        return JSONResponse({"detail": str(error), "latest": vars(error.latest) if error.latest else None}, 409)
    detail = in_page_terms(str(error)) if request.url.path.startswith("/files") else str(error)
    return JSONResponse({"detail": detail}, 503 if isinstance(error, LogFailure) else 400)


async def _on_disconnect(_: Request, error: ClientDisconnect) -> Response:
    return Response(status_code=400)


async def _on_invalid_request(request: Request, error: RequestValidationError) -> Response:
    """Name the first few faults of a request. FastAPI's own answer would repeat the input, however large."""
    causes = "; ".join(f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}" for fault in error.errors()[:5])
    needs_json = request.method == "POST" and request.url.path not in UPLOAD_PATHS
    if needs_json and "json" not in request.headers.get("content-type", ""):
        return JSONResponse({"detail": "Send JSON, with 'Content-Type: application/json'."}, 415)
    return JSONResponse({"detail": causes.encode(errors="replace").decode()}, 422)
