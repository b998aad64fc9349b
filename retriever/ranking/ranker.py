"""The learned ranker as an index stores it: its model, its calibration, and what both rest on."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from retriever.index.exact import Rows
from retriever.io.store import Part, Writer
from retriever.ranking.calibration import LEAST_ROWS, Curve, Record, Signals, log_odds
from retriever.ranking.features import Evidence
from retriever.ranking.model import Floats, Model

PART = "ranker"
_VERSION = 1
_FILE = "ranker.json"
DEFAULTS = Path(__file__).with_name("default_weights.json")


@dataclass(frozen=True)
class Ranking:
    """Each query's candidates, the best first."""

    order: Rows  # Places among the evidence's candidates.
    scores: Floats  # In that order.
    none: Floats  # The chance that no candidate is right.
    signals: Signals  # What the confidence in the first is made from.


@dataclass(frozen=True)
class Ranker:
    model: Model
    curve: Curve = field(default_factory=Curve)
    # None where no coded texts were held out. Then only unambiguous exact matches are coded automatically.
    record: Record | None = None
    # What the weights were "fitted" on and what the confidence was "calibrated" on, in words.
    basis: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, part: Part) -> "Ranker":
        body = json.loads((part.open(_VERSION) / _FILE).read_bytes())
        record = Record(**body["record"]) if body["record"] else None
        return cls(Model(**body["model"]), Curve(**body["curve"]), record, body["basis"])

    def save(self, writer: Writer) -> None:
        with writer.part(PART, _VERSION, {}) as folder:
            (folder / _FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    def threshold(self, precision: float) -> float | None:
        """The least confidence for `auto`, or None if too little was held out to tell."""
        return self.record.threshold(precision) if self.record and len(self.record.rows) >= LEAST_ROWS else None


@cache
def default_ranker() -> Ranker:
    """`benchmarks/default_weights.py` fits these weights on HPO."""
    basis = {"fitted": "nothing of this index: the default weights, from HPO", "calibrated": "nothing"}
    return Ranker(Model(**json.loads(DEFAULTS.read_bytes())), basis=basis)


def rank(chances: Floats, evidence: Evidence) -> Ranking:
    """Concepts with the very text go first, by their examples of it. Ties go to authority, and then to the lower id."""
    keys = evidence.concepts < 0, -evidence.tiers, -evidence.features["exact_votes"], -chances, evidence.authority
    order = np.lexsort((evidence.concepts, *reversed(keys)))
    scores = np.take_along_axis(chances, order, axis=1)
    first = np.arange(len(order)), order[:, 0]
    signals = {
        "odds": log_odds(scores[:, 0]),
        "constant": np.ones(len(order)),
        **{name: evidence.features[name][first] for name in ("exact", "has_examples")},
    }
    return Ranking(order, np.minimum.accumulate(scores, axis=1), 1 - chances.sum(axis=1), signals)
