"""What `normalize` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """A concept that a text may mean, with the entry of the index that matched best.

    Attributes:
        concept_id: The concept's id.
        concept_name: Its preferred name.
        score: What the candidates are ordered by. Higher is better.
        matched_text: The name, synonym or example that matched.
        matched_source: "name", "synonym", "example", "lexicon" or "approved".
        details: The terminology's own columns. For MedDRA they are the current LLT, the primary path and the release.

    >>> candidate = Candidate(
    ...     concept_id="1", concept_name="Alopecia", score=0.9, matched_text="Hair loss", matched_source="synonym"
    ... )
    >>> f"{candidate.concept_name}, by its {candidate.matched_source} {candidate.matched_text!r}"
    "Alopecia, by its synonym 'Hair loss'"
    """

    concept_id: str
    concept_name: str
    score: float
    matched_text: str
    matched_source: str
    details: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """The answer for one text: the best candidate, how sure it is, and what to do with it.

    The fields that come from the best candidate are None if there is no candidate.

    Attributes:
        text: The text as it was given.
        concept_id: The best candidate's id. For an approved term with several concepts, all their ids, joined by "|".
        concept_name: Its preferred name.
        score: Its score, which orders the candidates.
        confidence: The estimated probability that it is right. It is None when ranking by cosine.
        decision: "auto" if the answer can be used unseen, "review" if a person should look, or "no_match". The service
            also gives a reviewer's "accepted" and "uncodable".
        matched_text: The name, synonym or example that matched.
        matched_source: "name", "synonym", "example", "lexicon" or "approved".
        flags: Reasons for caution. Any flag keeps an answer from being "auto".
        details: The terminology's own columns, as in `Candidate`.
        candidates: Up to `top_k` concepts, the best first.
        parts: With `split_composites`, a result for each finding of a text that lists several. An approved term with
            several concepts always has one for each.

    >>> results = [Result(text="hair loss", concept_name="Alopecia", decision="auto"), Result(text="n/a")]
    >>> {result.text: result.concept_name for result in results if result.decision == "auto"}
    {'hair loss': 'Alopecia'}
    """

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
    parts: tuple["Result", ...] = ()

    @property
    def llt_code(self) -> str | None:
        """The code of the answer's MedDRA lower-level term (LLT), or None if it has none."""
        return self.details.get("llt_code") or None

    @property
    def llt_name(self) -> str | None:
        """The name of the answer's MedDRA lower-level term (LLT), or None if it has none."""
        return self.details.get("llt_name") or None
