"""The bodies of requests, and the answer of /normalize."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from retriever.engine.result import Result

# docs/service.md states these limits.
MOST_TEXTS = 10_000
LONGEST_TEXT = 10_000
LONGEST_NAME = 1000
MOST_TOP_K = 100
MOST_CONTEXT_COLUMNS = 20

Text = Annotated[str, StringConstraints(max_length=LONGEST_TEXT)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_NAME)]
Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Comment = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
Context = Annotated[dict[Name, Name | None], Field(max_length=MOST_CONTEXT_COLUMNS)]
Shown = Literal["open", "auto", "decided", "query", "approved", "sample", "all"]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class NormalizeRequest(_Body):
    """The texts to normalize, and the options for all of them."""

    texts: Annotated[list[Text | None], Field(max_length=MOST_TEXTS, fail_fast=True)]
    context: Annotated[
        list[Context | None] | None,
        Field(max_length=MOST_TEXTS, description="For each text, other columns that help to choose its concept."),
    ] = None
    top_k: Annotated[int, Field(ge=1, le=MOST_TOP_K)] = 1
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    split_composites: bool = False
    restrict: dict[
        Literal["subtree", "class", "domain", "vocabulary"], Name | Annotated[list[Name], Field(min_length=1)]
    ] = {}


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


class Verdict(_Body):
    """What a reviewer decides, on one text or on several."""

    reviewer: Reviewer
    decision: Literal["accepted", "uncodable", "query", "review"] = "accepted"
    concepts: Annotated[list[ChosenConcept], Field(max_length=20)] = []
    comment: Comment = ""


class NewDecision(Verdict):
    """A reviewer's decision on one text."""

    text: Text
    source_code: Name = ""
    context: Context = {}
    approved: Annotated[bool, Field(description="Whether this accepted text is an approved term.")] = False
    seen: Annotated[int, Field(description="The id of this text's latest entry in the log, or 0 if it has none.")] = 0
    proposed: Proposal = Proposal()
    file: Name = ""


class ListDecision(Verdict):
    """A decision on all the undecided texts of a list. Accepting with no concepts takes each text's own proposal."""

    show: Shown
    q: Name = ""
    digest: Annotated[Name, Field(description="The digest of the list as the reviewer saw it.")]


class UndoRequest(_Body):
    """Who undoes a decision."""

    reviewer: Reviewer


class SampleRequest(_Body):
    """How many rows to draw at random, and from which."""

    rows: Annotated[int, Field(ge=1, le=5000)]
    among: Literal["auto", "all"] = "auto"


class Pulse(_Body):
    """Who is on a browser tab, and at which item."""

    tab: Name
    reviewer: Name = ""
    number: int | None = None
