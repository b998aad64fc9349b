"""Link a lexicon to an ontology: find the concept that each row means, and make entries of the row's phrases."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from retriever.errors import RetrieverError
from retriever.index.entries import BROADER, FURTHER_SENSE, Entry, term_entries
from retriever.index.glossary import Glossary, meaning_weights
from retriever.language.folding import fold
from retriever.language.lexicon.lexicon import Lexicon, Phrases, Shorthand, builtin_lexicon, read_lexicon
from retriever.ontology.concept import Synonym
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)

_NONE = "none"
# An ontology is medical if this many rows link to it, or if this share of the words in its names are the lexicon's.
_MEDICAL_LINKS = 100
_MEDICAL_WORDS = 0.5
_NAMES_SAMPLED = 5000
# How much a formal name says for a concept that has it as its name, as a synonym, in other words, or with an addition.
_SUPPORT = {"name": 1.0, "synonym": 0.6, "meaning": 0.4, "core": 0.2}
# What a classification adds to a plain name: "Headache (finding)", "Pneumonia, organism unspecified".
_ADDITION = re.compile(
    r"\([^()]*\)|\[[^\[\]]*\]|,[^,]*\b(?:unspecified|not \w* ?(?:specified|classified)|uncomplicated|nec)\b.*"
)
_MOST_NAMESAKES = 3


@dataclass(frozen=True)
class LexiconChoice:
    """Which lexicons to use: a team's own files, and the built-in one unless it was turned off."""

    own: Lexicon = field(default_factory=Lexicon)
    files: tuple[str | Path, ...] = ()
    builtin: bool = True

    @classmethod
    def of(cls, given: str | Path | Iterable[str | Path] | None) -> "LexiconChoice":
        """From the values of --lexicon: files, and "none" to leave the built-in lexicon out."""
        several = isinstance(given, Iterable) and not isinstance(given, str) and not hasattr(given, "columns")
        values: list[Any] = [] if given is None else list(given) if several else [given]  # type: ignore[arg-type]
        if odd := [type(value).__name__ for value in values if not isinstance(value, str | os.PathLike)]:
            raise RetrieverError(f'A lexicon is a path, or "none" to leave out the built-in one, not {odd[0]}.')
        files = [value for value in values if value != _NONE]
        return cls(Lexicon.join(map(read_lexicon, files)), tuple(files), _NONE not in values)

    def allowing_builtin(self, allowed: bool) -> "LexiconChoice":
        """The same choice, without the built-in lexicon unless a recipe allows it."""
        return self if allowed else replace(self, builtin=False)


@dataclass(frozen=True)
class LinkedLexicon:
    """What a lexicon brings to one ontology."""

    entries: Sequence[Entry]
    glossary: Glossary
    strangers: Sequence[str]  # The phrases of the rows for which the ontology has no concept, not even a broader one.
    about: Mapping[str, Any]  # What `info` shows.

    def as_synonyms_of(self, ontology: Ontology) -> Ontology:
        """A copy of the ontology with the phrases as further synonyms, for pretraining to learn from."""
        phrases = defaultdict(list)
        for entry in self.entries:
            if entry.scope != FURTHER_SENSE:
                phrases[entry.concept_id].append(Synonym(entry.text, entry.scope))
        concepts = (replace(c, synonyms=(*c.synonyms, *phrases.get(c.id, ()))) for c in ontology)
        return Ontology(concepts, groups=ontology.groups.values(), origin=ontology.origin)


def link_lexicon(ontology: Ontology, choice: LexiconChoice) -> LinkedLexicon | None:
    """Link the chosen lexicons, if there are any. The built-in one is left out if the ontology is not medical."""
    files = [Path(file).name for file in choice.files]
    if choice.builtin and (builtin := builtin_lexicon()):
        linker = _Linker(ontology, builtin)
        if linker.is_medical():
            linker = _Linker(ontology, Lexicon.join([choice.own, builtin])) if choice.own else linker
            return linker.linked(["built-in", *files])
    return _Linker(ontology, choice.own).linked(files) if choice.own else None


class _Linker:
    """Compares a lexicon's formal names with an ontology's terms, by their text and by their meaning."""

    def __init__(self, ontology: Ontology, lexicon: Lexicon) -> None:
        self._ontology, self._lexicon = ontology, lexicon
        self._glossary = glossary = Glossary(lexicon.shorthand, lexicon.words)
        self._by_text: dict[str, list[Entry]] = defaultdict(list)
        self._by_meaning: dict[int, tuple[str, ...]] = {}  # Concepts by the hash of a term's meaning.
        self._by_core: dict[int, set[str]] = defaultdict(set)  # The same, for names without their additions.
        self._native: set[str] = set()  # The abbreviations that the terms use.
        self._frequencies: Counter[str] = Counter()  # How many terms have each meaning.
        terms = term_entries(ontology)
        for term in terms:
            expansion = glossary.expander.expand(term.text)
            meaning = glossary.thesaurus.meaning(expansion.text)
            self._by_text[term.folded].append(term)
            self._native.update(expansion.abbreviations)
            self._frequencies.update(meaning)
            # A term with an abbreviation of several senses may mean something else.
            if term.scope == "exact" and meaning and not expansion.ambiguous:
                self._by_meaning[hash(meaning)] = (*self._by_meaning.get(hash(meaning), ()), term.concept_id)
            if term.source == "name" and (core := _ADDITION.sub(" ", term.folded)) != term.folded:
                self._by_core[hash(glossary.meaning(core))].add(term.concept_id)
        self._weights = meaning_weights(self._frequencies, len(terms))
        self._links = [self._concepts_of(row) for row in lexicon.phrases]
        self._rows_by_name = {
            fold(name): at for at, row in reversed(list(enumerate(lexicon.phrases))) for name in row.terms
        }

    def is_medical(self) -> bool:
        if sum(map(bool, self._links)) >= _MEDICAL_LINKS:
            return True
        lexicon, meaning = self._lexicon, self._glossary.thesaurus.meaning
        formal = (
            name
            for names in (*(r.terms for r in lexicon.phrases), *(r.senses for r in lexicon.shorthand))
            for name in names
        )
        known = {unit for name in formal for unit in meaning(fold(name))}
        sample = list(self._ontology)[:: 1 + len(self._ontology) // _NAMES_SAMPLED]
        found = [unit in known for concept in sample for unit in meaning(fold(concept.name))]
        return sum(found) > _MEDICAL_WORDS * len(found)

    def linked(self, names: Sequence[str]) -> LinkedLexicon:
        """The entries and the glossary. `names` are those of the lexicons, for the record."""
        rows = list(zip(self._lexicon.phrases, self._links, strict=True))
        placed = [(row, concepts, "exact") for row, concepts in rows if concepts]
        broader = [(row, above, BROADER) for row, concepts in rows if not concepts and (above := self._broader(row))]
        shorthand = [self._fitted(short) for short in self._glossary.expander.rows.values()]
        found: dict[str, list[Entry]] = {}  # By folded text. The first row to have a text keeps it, a team's own first.
        for row, concepts, scope in sorted([*placed, *broader], key=lambda each: not each[0].file):
            for text in self._wordings(row, concepts):
                found.setdefault(fold(text), [Entry(c, "lexicon", text, fold(text), scope) for c in concepts])
        for short in shorthand:
            found.setdefault(fold(short.text), list(self._senses(short)))
        # The ontology's own terms outrank the lexicon.
        entries = [entry for text, own in found.items() if text not in self._by_text for entry in own]
        entries.sort(key=lambda entry: (entry.concept_id, entry.folded))
        left = [row for row, concepts in rows if not concepts and not self._broader(row)]
        _report_unlinked([row for row in left if row.file])
        about = {
            "sources": list(names),
            "digest": self._lexicon.digest,
            "rows": len(rows),
            "linked_rows": len(placed),
            "broader_rows": len(broader),
            "concepts": len({entry.concept_id for entry in entries}),
            "phrases": len(entries),
            "abbreviations": len(shorthand),
            "word_sets": len(self._lexicon.words),
        }
        glossary = Glossary(shorthand, self._lexicon.words, self._native, self._weights)
        return LinkedLexicon(entries, glossary, [text for row in left for text in row.phrases], about)

    def _concepts_of(self, row: Phrases) -> list[str]:
        """The concept that a row means. A team's own row may give its id."""
        ids = [name for name in row.terms if row.file and name in self._ontology]
        return ids[:1] or self._best(row.terms)

    def _best(self, names: Sequence[str]) -> list[str]:
        """The concept that these formal names speak for most, the first of them loudest; or a few that tie."""
        support: dict[str, float] = defaultdict(float)
        for place, name in enumerate(names):
            meaning = hash(self._glossary.meaning(name))
            kinds = dict.fromkeys(sorted(self._by_core.get(meaning, ())), "core")
            kinds |= dict.fromkeys(self._by_meaning.get(meaning, ()), "meaning")
            kinds |= {
                term.concept_id: term.source for term in self._by_text.get(fold(name), ()) if term.scope == "exact"
            }
            for concept, kind in kinds.items():
                support[concept] += _SUPPORT[kind] / (1 + place)
        best = [concept for concept, weight in support.items() if weight == max(support.values())]
        return best if len(best) <= _MOST_NAMESAKES else []

    def _meaning_alike(self, text: str) -> tuple[str, ...]:
        """The concepts that have a term with the same meaning as the text."""
        return self._by_meaning.get(hash(self._glossary.meaning(text)), ())

    def _named(self, name: str) -> list[str]:
        """The concepts that one formal name means, by the row that has it or else by itself."""
        place = self._rows_by_name.get(fold(name))
        return self._best([name]) if place is None else self._links[place]

    def _broader(self, row: Phrases) -> list[str]:
        """The concept that has one of the row's names as a loose synonym, or else that of its nearest broader name."""
        loose = {term.concept_id for name in row.terms for term in self._by_text.get(fold(name), ())}
        return list(loose) if len(loose) == 1 else next(filter(None, map(self._named, row.broader)), [])

    def _wordings(self, row: Phrases, concepts: Sequence[str]) -> Iterator[str]:
        """A row's names and phrases, but for built-in ones that say in other words what another concept's term says."""
        for text in (*row.terms, *row.phrases):
            alike = () if row.file or text in row.terms else self._meaning_alike(text)
            if text not in concepts and (not alike or not set(alike).isdisjoint(concepts)):
                yield text

    def _fitted(self, short: Shorthand) -> Shorthand:
        """The abbreviation with those senses first for which the ontology has all the words."""
        senses = sorted(short.senses, key=lambda sense: not self._glossary.meaning(sense) <= self._frequencies.keys())
        return replace(short, senses=tuple(senses))

    def _senses(self, short: Shorthand) -> Iterator[Entry]:
        """An entry of the abbreviation for the concept of each of its senses."""
        scopes: dict[str, str] = {}
        for place, sense in enumerate(short.senses):
            # "By mouth" says how, and names no concept, though it has the meanings of "mouthing".
            if not sense.startswith(("by ", "at ", "as ", "on ", "per ")) or fold(sense) in self._by_text:
                scopes = dict.fromkeys(self._named(sense), FURTHER_SENSE if place else "exact") | scopes
        text = short.text if short.exact_case else short.text.lower()  # An entry in capitals asks for capitals.
        return (Entry(concept, "lexicon", text, fold(text), scope) for concept, scope in scopes.items())


def _report_unlinked(rows: Sequence[Phrases]) -> None:
    for file in dict.fromkeys(row.file for row in rows):
        lines = [row.line for row in rows if row.file == file]
        logger.warning(
            "%s left out, since no single concept has one of the terms as its id, name or synonym (%s, %s).",
            *(counted(len(lines), "lexicon row"), file, on_lines(lines)),
        )
