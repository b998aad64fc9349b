"""What `normalize` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """A concept that a text may mean, and the entry that speaks for it."""

    concept_id: str
    concept_name: str
    score: float
    matched_text: str
    matched_source: str
    # What the terminology adds. For MedDRA: the current LLT, the primary path and the release.
    details: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """The answer for one text: its best candidate's fields, all None if it has none, and what to do with it."""

    text: str
    concept_id: str | None = None
    concept_name: str | None = None
    score: float | None = None
    confidence: float | None = None
    decision: str = "no_match"
    matched_text: str | None = None
    matched_source: str | None = None
    flags: tuple[str, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict, hash=False)
    candidates: tuple[Candidate, ...] = ()
    # With `split_composites`: a result for each finding, if the text lists several.
    parts: tuple["Result", ...] = ()

    @property
    def llt_code(self) -> str | None:
        return self.details.get("llt_code") or None

    @property
    def llt_name(self) -> str | None:
        return self.details.get("llt_name") or None
