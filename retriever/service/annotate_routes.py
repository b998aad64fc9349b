"""The route that finds mentions in whole documents."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from retriever.annotate.annotator import Annotator
from retriever.annotate.mention import Mention
from retriever.datasets.annotated import MAX_DOCUMENT_CHARACTERS
from retriever.errors import RetrieverError
from retriever.service.schemas import MOST_TEXTS, Name
from retriever.service.session import ReviewSession


class AnnotateRequest(BaseModel):
    """The documents to annotate, and the options for all of them."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    documents: Annotated[list[str | None], Field(max_length=MOST_TEXTS, fail_fast=True)]
    nested: bool = False
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    restrict: dict[
        Literal["subtree", "class", "domain", "vocabulary"], Name | Annotated[list[Name], Field(min_length=1)]
    ] = {}


class AnnotateResponse(BaseModel):
    """The mentions of each document, in order. Offsets count Unicode code points."""

    results: list[list[Mention]]


def annotate_routes(session: ReviewSession) -> APIRouter:
    """Make the router for POST /annotate."""
    router = APIRouter()

    @router.post("/annotate", response_model=AnnotateResponse)
    def annotate(body: AnnotateRequest) -> Response:
        """Find the concepts that each document mentions."""
        if sum(len(text or "") for text in body.documents) > MAX_DOCUMENT_CHARACTERS:
            raise RetrieverError(f"The documents have over {MAX_DOCUMENT_CHARACTERS:,} characters. Send them in parts.")
        options = session.options_with(precision=body.precision, restrict=body.restrict)
        found = Annotator(session.engine, options, nested=body.nested).annotate_texts(body.documents)
        return Response(AnnotateResponse(results=list(found)).model_dump_json(), media_type="application/json")

    return router
