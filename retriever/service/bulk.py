"""Decide all the undecided texts of a filtered list in one step."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from retriever.datasets.decision_log import Decision
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.service.choices import decision_of
from retriever.service.schemas import ChosenConcept, ListDecision
from retriever.service.worklist import Worklist

_MOST_LISTED = 500


class UndecidedTexts:
    """The texts of a list that nobody has decided, so that deciding them all overrules no one."""

    def __init__(self, worklist: Worklist, shown: str, query: str) -> None:
        if shown == "sample":
            raise RetrieverError("A sample shows the precision only if its texts are decided one by one.")
        worklist.upload.check_coded()
        self._worklist, items, log = worklist, worklist.upload.items, worklist.session.log
        log.refresh()
        # The entries are read before the decisions. If another comes between, the log refuses the batch.
        self._seen = [log.seen(item.key) for item in items]
        self._numbers = [n for n in worklist.matching(range(len(items)), shown, query) if not worklist.decisions[n]]
        state = [(n, self._seen[n], worklist.proposals[n].concept_id) for n in self._numbers]
        self._digest = hashlib.sha256(json.dumps(state).encode()).hexdigest()

    def describe(self) -> dict[str, Any]:
        """Count and list the texts, with a digest that changes if they or their proposals do."""
        worklist, listed = self._worklist, self._numbers[:_MOST_LISTED]
        return {
            "texts": len(self._numbers),
            "rows": sum(worklist.upload.items[number].count for number in self._numbers),
            "plain": sum(_is_plain(worklist.proposals[number]) for number in self._numbers),
            "items": [
                item | {"plain": _is_plain(worklist.proposals[item["number"]])} for item in worklist.items(listed)
            ],
            "digest": self._digest,
        }

    def decide(self, verdict: ListDecision) -> list[Decision]:
        """Append one batch to the log. Where each text's own proposal is accepted, only the plain ones are."""
        if verdict.digest != self._digest:
            raise RetrieverError("The list has changed since it was shown, so nothing was decided. Look at it again.")
        session, upload = self._worklist.session, self._worklist.upload
        decisions = []
        for number in self._numbers:
            item, proposal, own = upload.items[number], self._worklist.proposals[number], verdict
            if verdict.decision == "accepted" and not verdict.concepts:
                if not _is_plain(proposal):
                    continue
                parts = proposal.parts or [proposal]
                chosen = [ChosenConcept(concept_id=p.concept_id or "", llt_code=p.llt_code or "") for p in parts]
                own = verdict.model_copy(update={"concepts": chosen})
            proposed = {"concept_id": proposal.concept_id, "confidence": proposal.confidence}
            made = decision_of(session.ontology, own, item.key.code, item.text, item.context)
            decisions.append((replace(made, proposed=proposed, file=upload.info.name), self._seen[number]))
        if not decisions:
            raise RetrieverError("This list has no text that can be decided in that way.")
        return session.log.append_batch(decisions)


def _is_plain(proposal: Result) -> bool:
    """Tell whether a proposal may be accepted from a list: it is a match, and has no flag that asks for a look."""
    return proposal.decision != "no_match" and not proposal.flags
