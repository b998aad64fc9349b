"""Work out what a new release of an ontology does to a text's coding."""

from collections import defaultdict
from dataclasses import dataclass, replace

from retriever.exchange.codings import Coding, split_coding
from retriever.language.folding import fold
from retriever.ontology.labels import Labels, Target
from retriever.ontology.ontology import Ontology

# From the least to the most in need of attention. A row with several changes gets the last of theirs.
STATUSES = ("uncoded", "unchanged", "renamed", "moved", "replaced", "review")
_STATUS_OF = {
    "new_name": "renamed",
    "new_llt_name": "renamed",
    "other_pt": "moved",
    "other_primary_soc": "moved",
    "other_domain": "moved",
    "merged": "replaced",
    "successor": "replaced",
    "not_current": "review",
    "obsolete": "review",
    "not_found": "review",
    "exact_term": "review",
    "cells_disagree": "review",
}


@dataclass(frozen=True)
class Change:
    """The effect of a new release on one coding: one of STATUSES, and the reasons for it."""

    status: str
    reasons: tuple[str, ...] = ()
    targets: tuple[Target, ...] = ()  # The coding in the new release, unless it needs review.
    suggestions: tuple[str, ...] = ()  # The concepts that the new release itself points to.


class _Release:
    """An ontology with its labels, and with its current exact terms by their folded text."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology, self.labels = ontology, Labels(ontology)
        self.exact: dict[str, set[Target]] = defaultdict(set)
        for concept in ontology:
            self.exact[fold(concept.name)].add(Target(concept.id, concept.id))
            for synonym in concept.synonyms:
                if synonym.current and synonym.scope == "exact":
                    self.exact[fold(synonym.text)].add(Target(concept.id, synonym.code or concept.id))

    def coding(self, target: Target, *, by_llt: bool) -> Coding:
        """Give the cells that this release would write for a target."""
        concept = self.ontology[target.concept_id]
        llt = concept.llt(target.code or concept.id) if by_llt else None
        soc = (concept.details.get(column, "") for column in ("soc_code", "soc_name", "domain_id"))
        return Coding(concept.id, concept.name, llt.code if llt else "", llt.text if llt else "", *soc)


class Releases:
    """Compares codings with the `new` release.

    Without the `old` one, a change shows only against what the coded file itself records.
    """

    def __init__(self, new: Ontology, old: Ontology | None = None) -> None:
        self.new, self._new, self._old = new, _Release(new), _Release(old) if old else None

    def change(self, text: str, coding: Coding | None) -> Change:
        """Find what the new release does to a text's coding, which is None if the text has none."""
        same_release = coding and coding.release and coding.release.partition("|")[0] == self.new.origin.release
        old = self._old or (self._new if same_release else None)
        known = old or self._new
        codings = split_coding(coding, known.ontology, known.labels) if coding and coding.key else []
        traced = [self._trace(one, old) for one in codings]
        targets = tuple(target for target, _ in traced if target)
        reasons = [reason for _, own in traced for reason in own]
        exact = self._unused_exact_terms(fold(text), targets, old)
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

    def _trace(self, was: Coding, old: _Release | None) -> tuple[Target | None, list[str]]:
        """Find one concept's target in the new release, if it has one, and the reasons that it changed."""
        labels = self._new.labels
        if old and (target := old.labels.resolve(was.key)):
            if (named := old.labels.resolve(was.label)) and named.concept_id != target.concept_id:
                return None, ["cells_disagree"]
            was = old.coding(target, by_llt=bool(was.llt) or target.code not in ("", target.concept_id))
        if (target := labels.resolve(was.key)) is None:
            return None, ["obsolete" if was.key in self.new.obsolete else "not_found"]
        target = replace(target, code=target.code or target.concept_id) if was.llt else target
        concept, now = self.new[target.concept_id], self._new.coding(target, by_llt=True)
        if target.replaces_obsolete or was.key in concept.alt_ids:
            return target, ["successor" if target.replaces_obsolete else "merged"]
        if (llt := concept.llt(target.code)) and not llt.current:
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
            "other_domain": was.domain not in ("", now.domain),
            "new_name": renamed and not moved,
            "new_llt_name": fold(was.llt_name) not in ("", fold(now.llt_name)),
        }
        return target, [reason for reason, holds in found.items() if holds]

    def _unused_exact_terms(self, text: str, targets: tuple[Target, ...], old: _Release | None) -> list[Target]:
        """Find the new terms that equal the text, unless the coding uses one.

        A term that the old release had too was passed over on purpose, and does not count.
        """
        exact = self._new.exact.get(text, set())
        if any(target.code for target in targets):
            used = any(term.code == (target.code or target.concept_id) for term in exact for target in targets)
        else:
            used = any(term.concept_id == target.concept_id for term in exact for target in targets)
        known = {term.code for term in old.exact.get(text, ())} if old else set()
        return [] if used else sorted(term for term in exact if term.code not in known)
