"""The bodies of requests, and the answer of /normalize."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from retriever.engine.result import Result

# docs/service.md states these limits.
MOST_TEXTS = 10_000
LONGEST_TEXT = 10_000
MOST_TOP_K = 100

Text = Annotated[str, StringConstraints(max_length=LONGEST_TEXT)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class NormalizeRequest(_Body):
    """The texts to normalize, and the options for all of them."""

    texts: Annotated[list[Text | None], Field(max_length=MOST_TEXTS, fail_fast=True)]
    top_k: Annotated[int, Field(ge=1, le=MOST_TOP_K)] = 1
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    split_composites: bool = False
    restrict: dict[Literal["subtree", "class", "domain", "vocabulary"], Name | list[Name]] = {}


class NormalizeResponse(BaseModel):
    """One result for each text, in order."""

    results: list[Result]


class ChosenConcept(_Body):
    """A concept that the reviewer chose, with its MedDRA LLT or its OMOP targets."""

    concept_id: Name
    llt_code: Name = ""
    maps_to: Name = ""
    maps_to_value: Name = ""


class Proposal(_Body):
    """The answer that the reviewer was shown."""

    concept_id: Name | None = None
    confidence: float | None = None


class NewDecision(_Body):
    """A reviewer's decision on one text."""

    reviewer: Reviewer
    text: Text
    source_code: Name = ""
    decision: Literal["accepted", "uncodable", "review"] = "accepted"
    concepts: Annotated[list[ChosenConcept], Field(max_length=20)] = []
    seen: Annotated[int, Field(description="The id of this text's latest entry in the log, or 0 if it has none.")] = 0
    proposed: Proposal = Proposal()
    file: Name = ""


class UndoRequest(_Body):
    """Who undoes a decision."""

    reviewer: Reviewer
