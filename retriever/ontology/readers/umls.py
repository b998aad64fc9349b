"""Read the UMLS Metathesaurus in Rich Release Format, keeping only the chosen atoms as the lines go by."""

import logging
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.streams import numbered_lines
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Obsolete, Origin, Synonym
from retriever.ontology.readers.options import ReaderOptions, ValueFilter
from retriever.ontology.readers.terms import ParsedOntology
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

ATOMS = "mrconso.rrf"
_FIELDS = {ATOMS: 18, "mrsty.rrf": 6, "mrrel.rrf": 16, "mrcui.rrf": 7, "mrdoc.rrf": 4}
_PREFERRED_TYPES = ("PN", "PT", "MH")

Rank = tuple[int, bool, bool, bool, bool]  # Of a concept's texts, the one with the lowest rank is its name.


def is_umls(head: str) -> bool:
    """Tell whether a file starts with a line of MRCONSO.RRF."""
    return re.match(r"\s*\w+\|[A-Z]{3}\|[PSps]\|([^|\n]*\|){14}", head) is not None


def read_umls(files: Mapping[str, Member], options: ReaderOptions) -> ParsedOntology:
    """Read a UMLS release. `files` maps the names of its files, in lower case, to the files. Only MRCONSO is needed."""
    release = _Release(files, options)
    texts, sources = release.atoms()
    types: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for cui, tui, _, name, *_ in release.rows("mrsty.rrf"):
        if cui in texts:
            types[cui].append((tui, name))
    parents, obsolete, concepts = release.parents(texts), release.retired(texts), []
    while texts:
        cui, ranks = texts.popitem()
        name, *others = sorted(ranks, key=lambda text: (ranks[text], text))
        own = sorted(types.pop(cui, ()))
        details = {
            "vocabularies": "|".join(sorted(sources.pop(cui))),
            "semantic_type_ids": "|".join(tui for tui, _ in own),
            "semantic_types": "|".join(name for _, name in own),
        }
        synonyms = tuple(map(Synonym, sorted(others)))
        concepts.append(Concept(cui, name, synonyms, tuple(sorted(parents.pop(cui, ()))), details=details))
    version = next((row[3] for row in release.rows("mrdoc.rrf") if row[:2] == ["RELEASE", "umls.release.name"]), "")
    return ParsedOntology(concepts, Origin("UMLS", version, "umls"), obsolete=obsolete)


class _Release:
    """The tables of one release. Each method makes one pass over a table."""

    def __init__(self, files: Mapping[str, Member], options: ReaderOptions) -> None:
        self._files, self._options, self._name = files, options, files[ATOMS].name
        self._sources = ValueFilter("vocabularies", options.vocabularies)

    def rows(self, file: str) -> Iterator[list[str]]:
        """Stream a table's checked rows. A table that is absent has none."""
        if file not in self._files:
            return
        member, width = self._files[file], _FIELDS[file]
        for number, line in numbered_lines(member, self._options.table.encoding):
            fields = line.split("|")
            # A bar ends each line, unless a spreadsheet or a script dropped it.
            if len(fields) != width and (len(fields) != width + 1 or fields[-1].strip()):
                raise RetrieverError(
                    f"{member.name}, line {number}: expected {width} fields, each ending in '|', and found "
                    f"{len(fields) - 1}. The file is cut short or was edited; unpack the release again."
                )
            if file == ATOMS and fields[16] not in ("N", "O", "E", "Y"):
                raise RetrieverError(f"{member.name}, line {number}: SUPPRESS is {fields[16]!r}, not N, O, E or Y.")
            yield fields

    def atoms(self) -> tuple[dict[str, dict[str, Rank]], dict[str, set[str]]]:
        """Collect two things for each concept that passes the filters: its texts with their ranks, and its sources."""
        order = [language.upper() for language in self._options.languages] or ["ENG"]
        languages, typed, left = ValueFilter("languages", order), self._concepts_of_chosen_types(), Counter[str]()
        texts: dict[str, dict[str, Rank]] = defaultdict(dict)
        sources: dict[str, set[str]] = defaultdict(set)
        shared: dict[Rank, Rank] = {}  # Few ranks occur, so each is kept once.
        for row in self.rows(ATOMS):
            cui, source, text = row[0], row[11], row[14]
            chosen = self._sources.accepts(source) & languages.accepts(row[1])
            if not chosen or (typed is not None and cui not in typed):
                left["not chosen"] += 1
            elif row[16] != "N":
                left["suppressed"] += 1
            elif not cui or not fold(text):
                left["empty"] += 1
            else:
                rank = (
                    order.index(row[1].upper()),
                    row[2] != "P",
                    row[4] != "PF",
                    row[6] != "Y",
                    row[12] not in _PREFERRED_TYPES,
                )
                own, text = texts[cui], text.strip()
                own[text] = shared.setdefault(best := min(rank, own.get(text, rank)), best)
                sources[cui].add(sys.intern(source))
        self._sources.check_all_found(self._name)
        languages.check_all_found(self._name)
        if not texts:
            raise RetrieverError(
                f"{self._name} has no unsuppressed atom of these sources, languages and types at once."
            )
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left.items())
        logger.info("%s: kept %s. Atoms left out: %s.", self._name, counted(len(texts), "concept"), reasons or "none")
        return dict(texts), sources

    def _concepts_of_chosen_types(self) -> set[str] | None:
        """Find the concepts of the chosen semantic types, or give None if no type was chosen."""
        if not self._options.semantic_types:
            return None
        if "mrsty.rrf" not in self._files:
            raise RetrieverError(f"--semantic-type needs MRSTY.RRF beside {self._name}.")
        types = ValueFilter("semantic_types", self._options.semantic_types)
        typed = {row[0] for row in self.rows("mrsty.rrf") if types.accepts(row[3]) | types.accepts(row[1])}
        types.check_all_found(self._files["mrsty.rrf"].name)
        return typed

    def parents(self, kept: Mapping[str, object]) -> dict[str, set[str]]:
        """Collect each kept concept's kept parents. The field REL says what the second concept is to the first."""
        parents: dict[str, set[str]] = defaultdict(set)
        outside = set()
        for row in self.rows("mrrel.rrf"):
            if row[3] in ("PAR", "CHD") and row[14] == "N" and self._sources.accepts(row[10]):
                child, parent = (row[0], row[4]) if row[3] == "PAR" else (row[4], row[0])
                if child in kept and parent in kept:
                    parents[child].add(parent)
                elif child in kept:
                    outside.add(parent)
        if outside:
            logger.info("%s: dropped the links to %s not kept.", self._name, counted(len(outside), "parent"))
        return parents

    def retired(self, kept: Mapping[str, object]) -> list[Obsolete]:
        """List the retired concepts that have a kept successor. Only a synonymous one (SY) is a replacement."""
        successors: dict[str, set[tuple[bool, str]]] = defaultdict(set)
        for row in self.rows("mrcui.rrf"):
            if row[5] in kept and row[0] not in kept:
                successors[row[0]].add((row[2] == "SY", row[5]))
        return [
            Obsolete(cui, "", *(tuple(new for same, new in sorted(own) if same == exact) for exact in (True, False)))
            for cui, own in successors.items()
        ]
