"""What a new release does to a text's coding."""

from collections import defaultdict
from dataclasses import astuple, dataclass

from retriever.folding import fold
from retriever.ontology.labels import Labels, Target
from retriever.ontology.ontology import Ontology

# From the least to the most in need of attention. A row with several changes gets the last of theirs.
STATUSES = ("uncoded", "unchanged", "renamed", "moved", "replaced", "review")
_STATUS_OF = {
    "new_name": "renamed",
    "new_llt_name": "renamed",
    "other_pt": "moved",
    "other_primary_soc": "moved",
    "merged": "replaced",
    "successor": "replaced",
    "not_current": "review",
    "obsolete": "review",
    "not_found": "review",
    "exact_term": "review",
}


@dataclass(frozen=True, slots=True)
class Coding:
    """What a file says of a row's concept. Any of it may be empty."""

    label: str = ""
    name: str = ""
    llt_code: str = ""
    llt_name: str = ""
    soc_code: str = ""
    soc_name: str = ""

    @property
    def key(self) -> str:
        """The most specific of its labels."""
        return self.llt_code or self.llt_name or self.label or self.name


@dataclass(frozen=True)
class Change:
    status: str
    reasons: tuple[str, ...] = ()
    targets: tuple[Target, ...] = ()  # The coding in the new release, unless it needs review.
    suggestions: tuple[str, ...] = ()  # The concepts that the new release itself points to.


class _Release:
    def __init__(self, ontology: Ontology) -> None:
        self.ontology, self.labels = ontology, Labels(ontology)
        self.exact: dict[str, set[Target]] = defaultdict(set)
        for concept in ontology:
            self.exact[fold(concept.name)].add(Target(concept.id, concept.id))
            for synonym in concept.synonyms:
                if synonym.current and synonym.scope == "exact":
                    self.exact[fold(synonym.text)].add(Target(concept.id, synonym.code or concept.id))

    def coding(self, target: Target, *, by_llt: bool) -> Coding:
        concept = self.ontology[target.concept_id]
        llt = next((s for s in concept.synonyms if s.code == (target.code or concept.id) and by_llt), None)
        soc = (concept.details.get(column, "") for column in ("soc_code", "soc_name"))
        return Coding(concept.id, concept.name, llt.code if llt else "", llt.text if llt else "", *soc)


class Releases:
    """Without the `old` release, a change shows only against what the coded file itself records."""

    def __init__(self, new: Ontology, old: Ontology | None = None) -> None:
        self.new, self._new, self._old = new, _Release(new), _Release(old) if old else None

    def change(self, text: str, coding: Coding | None) -> Change:
        codings = self._each(coding) if coding and coding.key else []
        followed = [self._follow(one) for one in codings]
        targets = tuple(target for target, _ in followed if target)
        reasons = [reason for _, own in followed for reason in own]
        exact = self._unused_exact_terms(
            fold(text), targets, by_llt=any(one.llt_code or one.llt_name for one in codings)
        )
        reasons += ["exact_term"] * bool(exact)
        status = max(
            (_STATUS_OF[r] for r in reasons), key=STATUSES.index, default="unchanged" if codings else "uncoded"
        )
        if status != "review":
            return Change(status, tuple(dict.fromkeys(reasons)), targets)
        retired = (term for one in codings if (term := self.new.obsolete.get(one.key)))
        named = (self._new.labels.resolve(other) for term in retired for other in (*term.replaced_by, *term.consider))
        suggested = (target.concept_id for target in (*exact, *named, *targets) if target)
        return Change(status, tuple(dict.fromkeys(reasons)), suggestions=tuple(dict.fromkeys(suggested)))

    def _each(self, coding: Coding) -> list[Coding]:
        """One for each label of a cell, completed from the old release."""
        keys = (self._old or self._new).labels.split(coding.key)
        if len(keys) == 1:
            return [self._completed(coding)]
        cells = [[piece.strip() for piece in cell.split("|")] for cell in astuple(coding)]
        each = [Coding(*(own[at] if len(own) == len(keys) else "" for own in cells)) for at in range(len(keys))]
        return [self._completed(one if one.key == key else Coding(key)) for one, key in zip(each, keys, strict=True)]

    def _completed(self, coding: Coding) -> Coding:
        if self._old is None or (target := self._old.labels.resolve(coding.key)) is None:
            return coding
        by_llt = bool(coding.llt_code or coding.llt_name)
        # An LLT that a reviewer left standing beside another PT is no part of the coding.
        if (named := self._old.labels.resolve(coding.label)) and named.concept_id != target.concept_id:
            target, by_llt = named, False
        return self._old.coding(target, by_llt=by_llt or target.code not in ("", target.concept_id))

    def _follow(self, was: Coding) -> tuple[Target | None, list[str]]:
        labels = self._new.labels
        if (target := labels.resolve(was.key)) is None:
            return None, ["obsolete" if was.key in self.new.obsolete else "not_found"]
        concept, now = self.new[target.concept_id], self._new.coding(target, by_llt=True)
        if target.replaces_obsolete or was.key in concept.alt_ids:
            return target, ["successor" if target.replaces_obsolete else "merged"]
        if any(synonym.code == target.code and not synonym.current for synonym in concept.synonyms):
            return target, ["not_current"]
        # A label that is no code is a name. In MedDRA, a PT's old name may now be an LLT of another PT.
        by_id = labels.is_code(was.label) or was.label.isdecimal()
        name = was.name or ("" if by_id else was.label)
        renamed = bool(name) and fold(name) != fold(now.name)
        moved = bool(now.llt_code) and (
            was.label != now.label if by_id else renamed and labels.resolve(name) is not None
        )
        soc, new_soc = (was.soc_code, now.soc_code) if was.soc_code else (fold(was.soc_name), fold(now.soc_name))
        found = {
            "other_pt": moved,
            "other_primary_soc": soc not in ("", new_soc),
            "new_name": renamed and not moved,
            "new_llt_name": fold(was.llt_name) not in ("", fold(now.llt_name)),
        }
        return target, [reason for reason, holds in found.items() if holds]

    def _unused_exact_terms(self, text: str, targets: tuple[Target, ...], *, by_llt: bool) -> list[Target]:
        """A term that the old release had too was passed over on purpose."""
        exact = self._new.exact.get(text, set())
        if by_llt:
            used = any(term.code == (target.code or target.concept_id) for term in exact for target in targets)
        else:
            used = any(term.concept_id == target.concept_id for term in exact for target in targets)
        known = {term.code for term in self._old.exact.get(text, ())} if self._old else set()
        return [] if used else sorted(term for term in exact if term.code not in known)
