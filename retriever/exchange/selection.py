"""Select the rows of a coded file that may be exported, and check their concepts against the ontology."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from retriever.datasets.table import context_of
from retriever.errors import RetrieverError
from retriever.exchange.coded import CodedFile, Finding
from retriever.exchange.codings import Coding, split_coding
from retriever.io.tables import Row, Table
from retriever.language.context import with_context
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Synonym
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)

_REVIEWED = ("accepted", "uncodable")


@dataclass(frozen=True)
class ExportedConcept:
    """One of the concepts that an exported row maps to."""

    concept: Concept
    llt: Synonym | None = None
    is_value: bool = False  # Whether the link is OMOP's "Maps to value".


@dataclass(frozen=True)
class ExportedRow:
    """A row that is exported. It has no targets if it is unmappable."""

    row: Row
    targets: Sequence[ExportedConcept]
    reviewed: bool
    confidence: str


@dataclass(frozen=True)
class Selection:
    """A coded file's rows, each exported or held back. `held_back` counts the latter by decision."""

    table: Table
    ontology: Ontology
    rows: Sequence[Row | ExportedRow]  # In the file's order. A plain Row is held back.
    held_back: Counter[str]
    added_from: int

    @property
    def exported(self) -> list[ExportedRow]:
        """The rows that are exported."""
        return [row for row in self.rows if isinstance(row, ExportedRow)]

    def summary(self) -> str:
        """Count the exported and the held-back rows in a sentence."""
        reviewed = sum(row.reviewed for row in self.exported)
        held = ", ".join(f"{count:,} {decision}" for decision, count in sorted(self.held_back.items()))
        unmatched = sum(not (row.reviewed or row.targets) for row in self.exported)
        unmappable = f" ({unmatched:,} with no match, as unmappable)" if unmatched else ""
        return (
            f"Carried {counted(len(self.exported), 'row')}: {reviewed:,} reviewed, {len(self.exported) - reviewed:,} "
            f"automatic{unmappable}. Held back {self.held_back.total():,}{f': {held}' if held else ''}."
        )


def select(coded: CodedFile, ontology: Ontology, *, include_auto: bool) -> Selection:
    """Select the reviewed rows and, with `include_auto`, the automatic ones.

    A row with several findings is exported only if all of them may be.
    """
    table, labels = coded.table, Labels(ontology)
    if "decision" not in table.positions:
        raise RetrieverError(f"{table.name} has no column 'decision'. Add one that says 'accepted' for reviewed rows.")
    allowed = (*_REVIEWED, "auto", "no_match") if include_auto else _REVIEWED
    rows: list[Row | ExportedRow] = []
    held_back, misnamed = Counter[str](), []
    for findings in coded.records:
        if barred := [finding.decision for finding in findings if finding.decision not in allowed]:
            held_back[barred[0] or "undecided"] += 1
            rows.append(findings[0].row)
            continue
        targets = []
        for finding in findings:
            if finding.decision in ("accepted", "auto"):
                where = f"{table.name}, line {finding.row.line}"
                if not (finding.coding.label if "label" in table.positions else finding.coding.key):
                    raise RetrieverError(f"{where}: the row is {finding.decision} but has no concept's id.")
                codings = split_coding(finding.coding, ontology, labels)
                own = [_checked_concept(coding, ontology, labels, where) for coding in codings]
                if len(own) == 1 and finding.coding.name and not _is_named(own[0].concept, finding.coding.name):
                    misnamed.append(finding.row.line)
                elif finding.keeps_targets:
                    own = [*_omop_targets(finding, ontology, where), *own]
                targets += own
        reviewed = all(finding.decision in _REVIEWED for finding in findings)
        confidence = findings[0].confidence if len(findings) == 1 and not reviewed else ""
        rows.append(ExportedRow(findings[0].row, list(dict.fromkeys(targets)), reviewed, confidence))
    message = "%s: the id and the name are of different concepts in %s (%s). The id counts, so check them."
    warn_of_lines(misnamed, "row", message, table.name)
    return Selection(table, ontology, rows, held_back, coded.added_from)


def warn_of_lines(lines: Sequence[int], noun: str, message: str, *arguments: str) -> None:
    """Log a warning about these lines, if there are any. The message's last two %s take their count and numbers."""
    if lines:
        logger.warning(message, *arguments, counted(len(lines), noun), on_lines(lines))


def _checked_concept(coding: Coding, ontology: Ontology, labels: Labels, where: str) -> ExportedConcept:
    """Resolve a coding whose cells must agree and be current. `where` is its file and line, for errors."""
    found = []
    for label in filter(None, (coding.label or coding.name, coding.llt_code, coding.llt_name)):
        if (one := labels.resolve(label)) is None or one.replaces_obsolete:
            cause = "is obsolete" if one else labels.explain(label)
            raise RetrieverError(f"{where}: {label!r} {cause}. For another release's codes, run `retriever upgrade`.")
        found.append(one)
    concept = ontology[found[0].concept_id]
    llt = concept.llt(found[bool(coding.label or coding.name) if coding.llt else 0].code or concept.id)
    llt_misnamed = llt and fold(coding.llt_name) not in ("", fold(llt.text))
    if llt_misnamed or any(one.concept_id != concept.id for one in found):
        raise RetrieverError(
            f"{where}: the PT, the LLT's code and the LLT's name do not agree. Mend or clear the LLT's cells; to "
            "choose an LLT, put its code in concept_id. For another release's codes, run `retriever upgrade`."
        )
    if llt and not llt.current:
        raise RetrieverError(f"{where}: the LLT {llt.code} is not current. Run `retriever upgrade`, or recode it.")
    return ExportedConcept(concept, llt)


def _is_named(concept: Concept, name: str) -> bool:
    synonyms = (synonym.text for synonym in concept.synonyms if not synonym.maps_to)
    return fold(name) in map(fold, (concept.name, *synonyms))


def _omop_targets(finding: Finding, ontology: Ontology, where: str) -> list[ExportedConcept]:
    targets = []
    for is_value, ids in ((False, finding.maps_to), (True, finding.maps_to_value)):
        for concept_id in ids:
            if concept_id not in ontology and concept_id not in ontology.groups:
                raise RetrieverError(f"{where}: the index does not know the target {concept_id!r}.")
            targets.append(ExportedConcept(ontology.term(concept_id), is_value=is_value))
    return targets


def source_text(table: Table, row: Row) -> str:
    """Give a row's text with its context, which together tell one source from another."""
    return with_context(table.cell(row, "text"), context_of(table, row))


def by_source(selection: Selection) -> dict[str, ExportedRow]:
    """Keep one row for each source code or, without codes, each text. A reviewed row overrules an automatic one."""
    table, by_code = selection.table, "code" in selection.table.positions
    what = "code" if by_code else "text"
    chosen: dict[str, ExportedRow] = {}
    for row in sorted(selection.exported, key=lambda row: not row.reviewed):
        key = table.cell(row.row, "code").strip() if by_code else fold(source_text(table, row.row))
        if not key and (by_code or row.targets):
            raise RetrieverError(f"{table.name}, line {row.row.line}: the row has no {what}.")
        first = chosen.setdefault(key, row)
        if first.reviewed == row.reviewed and _concept_ids(first) != _concept_ids(row):
            raise RetrieverError(
                f"{table.name}, {on_lines([first.row.line, row.row.line])}: one {what} is mapped "
                "in two ways. Make them agree; for several concepts, join their ids by '|'."
            )
    chosen.pop("", None)
    return dict(sorted(chosen.items(), key=lambda item: item[1].row.line))


def _concept_ids(row: ExportedRow) -> set[tuple[str, bool]]:
    return {(target.concept.id, target.is_value) for target in row.targets}
