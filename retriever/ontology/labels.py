"""Work out which concept a label in coded data stands for."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from retriever.language.folding import fold
from retriever.ontology.concept import COMPOUND
from retriever.ontology.identifiers import IdFinder
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import listed

_OBSOLETE_MARK = re.compile("^obsolete[ :_]+")
_MESH_OR_OMIM = re.compile(r"(?:MESH:|OMIM:)?([CD]\d{6,9}|\d{6})")


@dataclass(frozen=True, slots=True, order=True)
class Target:
    """The concept that a label names. `code` is the code of the lower-level term (LLT), if the label names one."""

    concept_id: str
    code: str = ""
    replaces_obsolete: bool = False


class Labels:
    """Resolves the labels in coded data to the concepts of one ontology.

    A label is an id, an alternative or lower-level id, a preferred name or a synonym, tried in that order. Last come
    the other ways to write an id: as a CURIE, an IRI or a local name.
    """

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._codes: dict[str, list[Target]] = defaultdict(list)
        self._names: dict[str, list[tuple[str, Target]]] = defaultdict(list)
        self._synonyms: dict[str, list[tuple[str, Target]]] = defaultdict(list)
        for concept in ontology:
            self._names[fold(concept.name)].append((concept.name, Target(concept.id)))
            for alt_id in concept.alt_ids:
                self._codes[alt_id].append(Target(concept.id))
            for synonym in sorted(concept.synonyms, key=lambda synonym: not synonym.current):
                if synonym.scope == COMPOUND:
                    continue
                target = Target(concept.id, synonym.code)
                self._synonyms[fold(synonym.text)].append((synonym.text, target))
                if synonym.code:
                    self._codes[synonym.code].append(target)
        self._obsolete = {key: term for term in ontology.obsolete.values() for key in (*term.alt_ids, term.id)}

    def resolve(self, label: str) -> Target | None:
        """Find the one concept that `label` names. The result is None if it names none, or several."""
        targets = self._targets(label.strip())
        return targets[0] if len({target.concept_id for target in targets}) == 1 else None

    def as_stored(self, label: str) -> str:
        """Give the ontology's own spelling of an id that was written in another way. Any other label stays as it is."""
        if not label or label in self._ontology or label in self._obsolete or self._is_name(label):
            return label
        # An alternative id may be no more than its concept's local name, as in NCIt.
        found = set(self._finder.find(label)) - {label}
        agrees = label not in self._codes or found == {target.concept_id for target in self._codes[label]}
        return found.pop() if len(found) == 1 and agrees else label

    def split(self, cell: str) -> list[str]:
        """Split a cell into the labels that "|" joins, unless the whole cell is itself a label."""
        return [cell] if self.resolve(cell) else [piece.strip() for piece in cell.split("|") if piece.strip()] or [cell]

    def is_code(self, label: str) -> bool:
        """Tell whether a label is an id or a code, as opposed to a name."""
        if label in self._ontology:
            return self._ontology[label].name != label
        return label in self._codes or (not self._is_name(label) and bool(self._targets(label)))

    def explain(self, label: str) -> str:
        """Say why `label` does not resolve and what may have been meant, as a phrase that follows the label."""
        label = label.strip()
        if targets := self._targets(label):
            return f"belongs to several concepts ({self._describe([t.concept_id for t in targets])}); use an id"
        named = (t for t in self._ontology.obsolete.values() if _OBSOLETE_MARK.sub("", fold(t.name)) == fold(label))
        by_id = (self._obsolete[key] for key in (label, *self._finder.find(label)) if key in self._obsolete)
        if term := next(by_id, None) or next(named, None):
            successors = self._describe([*term.replaced_by, *term.consider])
            return f"is obsolete; consider {successors}" if successors else "is obsolete, with no replacement"
        if any(fold(label) in (fold(group.id), fold(group.name)) for group in self._ontology.groups.values()):
            return "groups other concepts and is never an answer"
        from rapidfuzz import fuzz, process

        near = process.extract(fold(label), list(self._spellings), scorer=fuzz.ratio, limit=3, score_cutoff=70)
        matches = ", ".join(self._spellings[spelling] for spelling, _, _ in near)
        return f"is not in the ontology; near matches: {matches}" if matches else "is not in the ontology"

    def _is_name(self, label: str) -> bool:
        return fold(label) in self._names or fold(label) in self._synonyms

    def _targets(self, label: str) -> list[Target]:
        if targets := self._by_code(label):
            return targets
        for table in (self._names, self._synonyms):
            if spellings := table.get(fold(label)):
                return [t for text, t in spellings if text == label] or [t for _, t in spellings]
        # PubTator's corpora and CTD's vocabularies disagree on whether these ids have a prefix.
        if bare := _MESH_OR_OMIM.fullmatch(label):
            prefixed = f"{'OMIM' if bare[1].isdecimal() else 'MESH'}:{bare[1]}"
            if targets := self._by_code(bare[1] if label != bare[1] else prefixed):
                return targets
        return [target for code in self._finder.find(label) for target in self._by_code(code)]

    @cached_property
    def _finder(self) -> IdFinder:
        ontology = self._ontology
        finder = IdFinder([*(concept.id for concept in ontology), *self._codes, *self._obsolete], ontology.origin)
        for concept in ontology:
            if code := concept.details.get("concept_code"):  # OMOP keeps each vocabulary's own code.
                finder.add_code(concept.details.get("vocabulary_id", ""), code, concept.id)
        return finder

    def _by_code(self, code: str) -> list[Target]:
        """Find the concepts with this id or code. An obsolete id leads to its replacements, and those to theirs."""
        if (targets := self._live(code)) or code not in self._obsolete:
            return targets
        chain, seen = [code], {code}
        for key in chain:
            if live := self._live(key):
                targets += [Target(target.concept_id, replaces_obsolete=True) for target in live]
            elif key in self._obsolete:
                chain += [successor for successor in self._obsolete[key].replaced_by if successor not in seen]
                seen.update(self._obsolete[key].replaced_by)
        return targets

    def _live(self, code: str) -> list[Target]:
        return [Target(code)] if code in self._ontology else self._codes.get(code, [])

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Map every usable label, folded, to the way that a suggestion shows it."""
        shown = {
            folded: f"{text!r} ({target.concept_id})"
            for table in (self._synonyms, self._names)
            for folded, ((text, target), *_) in table.items()
        }
        for code in (*self._codes, *(concept.id for concept in self._ontology)):
            shown.setdefault(fold(code), f"{code} ({self._ontology[self._targets(code)[0].concept_id].name})")
        return shown

    def _describe(self, ids: list[str]) -> str:
        return listed([f"{i} {self._ontology[i].name!r}" if i in self._ontology else i for i in dict.fromkeys(ids)], 4)
