"""Read OMOP's vocabularies: standard concepts are the answers, and other concepts' names lead to them."""

import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.language.folding import fold
from retriever.ontology.concept import COMPOUND, Concept, Obsolete, Origin, Synonym
from retriever.ontology.readers.athena import athena_rows
from retriever.ontology.readers.options import ReaderOptions, ValueFilter
from retriever.ontology.readers.terms import ParsedOntology
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

CONCEPTS = "concept.csv"
_LINKS = "concept_relationship.csv"
_SYNONYMS = "concept_synonym.csv"
_CPT4 = "concept_cpt4.csv"
_DETAILS = ("domain_id", "vocabulary_id", "concept_class_id", "concept_code")
_ENGLISH = "4180186"
# Databases write an empty cell in several ways.
_EMPTY = ("", "NULL", "\\N")


class _Row(NamedTuple):
    """A row of CONCEPT.csv."""

    id: str
    name: str
    standard: str
    invalid: str
    domain: str
    vocabulary: str
    concept_class: str
    code: str

    @property
    def valid(self) -> bool:
        return self.invalid.strip() in _EMPTY

    def concept(self) -> Concept:
        values = (*map(sys.intern, (self.domain, self.vocabulary, self.concept_class)), self.code)
        return Concept(self.id, self.name.strip(), details=dict(zip(_DETAILS, values, strict=True)))


def is_omop(head: str) -> bool:
    """Tell whether a file starts with the header of OMOP's CONCEPT table."""
    first = head.lstrip().partition("\n")[0].lower()
    return all(column in first for column in ("concept_id", "concept_name", "standard_concept", *_DETAILS))


def read_omop(files: Mapping[str, Member], options: ReaderOptions) -> ParsedOntology:
    """Read an OMOP download.

    `files` maps the names of its files, in lower case, to the files. The large ones are streamed twice, and never held
    in memory.
    """
    download = _Download(files, options)
    if missing := [name for name in (_LINKS, _SYNONYMS) if name not in files]:
        logger.warning("%s has no %s beside it, so it gives fewer names.", download.name, " or ".join(missing))
    answers = download.answers()
    parents, mapped = download.parents_and_sources(answers)
    targets, values = download.mappings(mapped)
    wanted = mapped.union(*targets.values(), *values.values()) - answers.keys()
    others = {row.id: row for row in download.concepts() if row.id in wanted}
    # A retired concept's name is no entry: it was often retired for being wrong.
    sources = {source for source in mapped if source in others and others[source].valid}
    texts = download.synonyms(sources | answers.keys())

    synonyms = {concept_id: set(map(Synonym, texts.pop(concept_id, ()))) for concept_id in answers}
    alt_ids, compound = defaultdict(list), set[str]()
    for source in sorted(sources):
        to, value = tuple(sorted(targets[source])), tuple(sorted(values.get(source, ())))
        kind = Synonym("", COMPOUND, maps_to=to, maps_to_value=value) if len(to) > 1 or value else Synonym("")
        for target in answers.keys() & to:
            synonyms[target] |= {replace(kind, text=text) for text in (others[source].name.strip(), *texts[source])}
        if kind.maps_to:
            compound.update(to, value)
        else:
            alt_ids[to[0]].append(source)
    concepts = [
        replace(
            concept,
            synonyms=_prefer_compound(synonyms.pop(concept.id) - {Synonym(concept.name)}),
            parents=tuple(sorted(parents.pop(concept.id, ()))),
            alt_ids=tuple(alt_ids.pop(concept.id, ())),
        )
        for concept in answers.values()
    ]
    # Targets that were not chosen are never answers, but come back beside one.
    groups = [others[i].concept() if i in others else Concept(i, i) for i in compound - answers.keys()]
    obsolete = []
    for source in (mapped - sources) & others.keys():
        to, plain = tuple(sorted(targets[source])), len(targets[source]) == 1 and source not in values
        obsolete.append(Obsolete(source, others[source].name, to if plain else (), () if plain else to))
    logger.info(
        "%s: kept %s, and %s that map to them. The names of %s are left out.",
        download.name,
        counted(len(concepts), "standard concept"),
        counted(len(sources), "other"),
        counted(len(obsolete), "retired one"),
    )
    return ParsedOntology(concepts, Origin("OMOP", download.release(), "omop"), groups, obsolete)


def _prefer_compound(synonyms: set[Synonym]) -> tuple[Synonym, ...]:
    """Sort synonyms, and drop the plain copy of any name that another vocabulary maps to several targets."""
    compound = {fold(synonym.text) for synonym in synonyms if synonym.maps_to}
    return tuple(sorted((s for s in synonyms if s.maps_to or not compound or fold(s.text) not in compound), key=repr))


class _Download:
    """The tables of one download. Each method makes one pass over a table."""

    def __init__(self, files: Mapping[str, Member], options: ReaderOptions) -> None:
        self._files, self._options, self.name = files, options, files[CONCEPTS].name

    def _rows(self, file: str, *columns: str, holding: str = "") -> Iterator[tuple[str, ...]]:
        if file in self._files:
            yield from athena_rows(self._files[file], self._options.table.encoding, *columns, holding=holding)

    def concepts(self) -> Iterator[_Row]:
        columns = ("concept_id", "concept_name", "standard_concept", "invalid_reason", *_DETAILS)
        return map(_Row._make, self._rows(CONCEPTS, *columns))

    def answers(self) -> dict[str, Concept]:
        """Collect the valid standard concepts that pass the filters, by id."""
        domains, vocabularies, classes = filters = [
            ValueFilter(option, getattr(self._options, option)) for option in ("domains", "vocabularies", "classes")
        ]
        answers, left = {}, Counter[str]()
        has_cpt4 = False
        for row in self.concepts():
            has_cpt4 = has_cpt4 or row.vocabulary == "CPT4"
            if row.standard.strip() != "S" or not row.valid:
                continue
            # Every filter is asked, since each keeps note of the values that it meets.
            chosen = domains.accepts(row.domain) & vocabularies.accepts(row.vocabulary)
            if not chosen & classes.accepts(row.concept_class):
                left["not chosen"] += 1
            elif fold(row.name):
                answers[row.id] = row.concept()
            else:
                left["with no name"] += 1
        if not has_cpt4 and _CPT4 in self._files and self._files[_CPT4].read(2**16).strip().count(b"\n"):
            logger.warning(
                "%s is not read, since its concepts have no names. To get CPT4, run Athena's cpt.sh or cpt.bat, "
                "which adds them to CONCEPT.csv.",
                self._files[_CPT4].name,
            )
        for value_filter in filters:
            value_filter.check_all_found(f"Among its standard concepts, {self.name}")
        if not answers:
            raise RetrieverError(
                f"{self.name} has no valid standard concept of these domains, vocabularies and classes."
            )
        for reason, count in left.items():
            logger.info("%s: left out %s %s.", self.name, counted(count, "standard concept"), reason)
        return answers

    def _links(self, holding: str = "") -> Iterator[tuple[str, str, str]]:
        """Stream the valid relationships, each as (first id, relationship, second id)."""
        columns = ("concept_id_1", "relationship_id", "concept_id_2", "invalid_reason")
        rows = self._rows(_LINKS, *columns, holding=holding)
        return ((first, link, second) for first, link, second, invalid in rows if invalid.strip() in _EMPTY)

    def parents_and_sources(self, answers: Mapping[str, Concept]) -> tuple[dict[str, set[str]], set[str]]:
        """Collect each answer's parents, and the ids of the other concepts that map to an answer."""
        parents: dict[str, set[str]] = defaultdict(set)
        sources, outside = set(), set[str]()
        for first, link, second in self._links():
            if link == "Maps to" and second in answers and first not in answers:
                sources.add(first)
            elif link in ("Is a", "Subsumes"):
                child, parent = (first, second) if link == "Is a" else (second, first)
                if child in answers:
                    (parents[child] if parent in answers else outside).add(parent)
        if outside:
            logger.info("%s: dropped the links to %s not kept.", self.name, counted(len(outside), "parent"))
        return parents, sources

    def mappings(self, sources: set[str]) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        """Collect the "Maps to" and "Maps to value" targets of each source, whether they are answers or not."""
        found: dict[str, dict[str, set[str]]] = {"Maps to": defaultdict(set), "Maps to value": defaultdict(set)}
        for first, link, second in self._links(holding="Maps to") if sources else ():
            if first in sources and link in found:
                found[link][first].add(second)
        return found["Maps to"], found["Maps to value"]

    def synonyms(self, concepts: set[str]) -> dict[str, list[str]]:
        """Collect these concepts' synonyms in the chosen languages."""
        given = [_ENGLISH if code.lower() in ("en", "eng", "english") else code for code in self._options.languages]
        languages, texts, foreign = ValueFilter("languages", given or [_ENGLISH]), defaultdict(list), 0
        for concept_id, text, language in self._rows(
            _SYNONYMS, "concept_id", "concept_synonym_name", "language_concept_id"
        ):
            wanted = language.strip() in ("0", *_EMPTY) or languages.accepts(language.strip())
            if concept_id in concepts and wanted and fold(text):
                texts[concept_id].append(text.strip())
            foreign += concept_id in concepts and not wanted
        if given:
            languages.check_all_found(self.name)
        if foreign:
            logger.info("%s: left out %s in other languages.", self.name, counted(foreign, "synonym"))
        return texts

    def release(self) -> str:
        """Read the version of the whole download, which is that of the vocabulary called "None"."""
        rows = self._rows("vocabulary.csv", "vocabulary_id", "vocabulary_version")
        return next((version for vocabulary, version in rows if vocabulary == "None"), "")
