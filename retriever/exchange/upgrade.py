"""Carry a coded file over to a new release, row by row."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from retriever.datasets.decisions import join_concepts
from retriever.engine.details import detail_columns, target_details
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.exchange.changes import STATUSES, Change, Releases
from retriever.exchange.coded import CodedFile, Finding
from retriever.exchange.codings import concept_columns
from retriever.io.tables import Cell, merge_headers
from retriever.language.folding import fold
from retriever.ontology.ontology import Ontology


@dataclass(frozen=True)
class Upgraded:
    """The table that an upgrade writes, with the change to each of its rows."""

    header: list[str]
    rows: list[list[Cell]]
    changes: list[Change]

    def summary(self) -> dict[str, dict[str, Any]]:
        """Count the rows of each status, and how many of them have each reason."""
        rows = Counter(change.status for change in self.changes)
        reasons = {status: Counter[str]() for status in STATUSES}
        for change in self.changes:
            reasons[change.status].update(change.reasons)
        return {status: {"rows": rows[status], "reasons": reasons[status]} for status in STATUSES}


def upgrade(coded: CodedFile, releases: Releases, engine: Callable[[], Engine], top_k: int) -> Upgraded:
    """Add each finding's status and its coding in the new release.

    `engine` opens or builds that release's index, and is called only if some row needs fresh candidates.
    """
    new, findings = releases.new, [finding for record in coded.records for finding in record]
    changes = [_change(finding, releases) for finding in findings]
    asked = [finding.text for finding, change in zip(findings, changes, strict=True) if change.status == "review"]
    results = engine().normalize(asked, QueryOptions(top_k)) if asked else []
    fresh = {result.text: result.candidates for result in results}
    added = ["upgrade_status", "upgrade_reasons", "concept_id", "concept_name", "decision", *detail_columns(new)]
    added += ["candidates", "candidate_names"]
    rows = []
    for finding, change in zip(findings, changes, strict=True):
        cells: dict[str, Cell] = {"upgrade_status": change.status, "upgrade_reasons": list(change.reasons)}
        # A file with no decisions is one that people have coded.
        decision = finding.decision if "decision" in coded.table.positions else "accepted" * bool(change.targets)
        if change.status == "review":
            found = (candidate.concept_id for candidate in fresh[finding.text])
            ids = list(dict.fromkeys((*change.suggestions, *found)))[: max(top_k, len(change.suggestions))]
            cells |= {"decision": "review", "candidates": ids, "candidate_names": [new[i].name for i in ids]}
        else:
            chosen = [(new[target.concept_id], target.code) for target in change.targets]
            cells |= {"decision": decision, **join_concepts([concept_columns(c, c.llt(code)) for c, code in chosen])}
            if _stands_for_all_targets(finding, releases.new) and change.targets:
                cells |= target_details(new.term, finding.maps_to, finding.maps_to_value)
        rows.append([*finding.row.cells, *(cells.get(column) for column in added)])
    return Upgraded(merge_headers(coded.table.header, added), rows, changes)


def _change(finding: Finding, releases: Releases) -> Change:
    """Find a finding's change. It is for review if its name now maps to other OMOP targets."""
    if finding.decision in ("uncodable", "no_match", "query"):
        return releases.change(finding.text, None)
    change, new = releases.change(finding.text, finding.coding), releases.new
    if change.status == "review" or not _stands_for_all_targets(finding, new):
        return change
    targets, values = set(finding.maps_to), set(finding.maps_to_value)
    ids = tuple(target.concept_id for target in change.targets)
    names = [s for i in ids for s in new[i].synonyms if targets >= set(s.maps_to) and values >= set(s.maps_to_value)]
    if {i for name in names for i in (*name.maps_to, *name.maps_to_value)} != targets | values:
        return Change("review", ("other_targets",), suggestions=ids)
    return change


def _stands_for_all_targets(finding: Finding, new: Ontology) -> bool:
    """Tell whether a row means all its OMOP targets. It does not if a reviewer typed one of them over its id."""
    label, name = finding.coding.label, fold(finding.coding.name)
    others = (new[i].name for i in finding.maps_to if i != label and i in new)
    return finding.keeps_targets and name not in map(fold, others)
