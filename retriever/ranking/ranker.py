"""The learned ranker as an index stores it: its model, its calibration, and what both rest on."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from retriever.index.exact import Rows
from retriever.io.store import Part, Writer
from retriever.ranking.calibration import LEAST_ROWS, Curve, Record
from retriever.ranking.features import Features
from retriever.ranking.model import Floats, Model

PART = "ranker"
FAST_PART = "fast-ranker"
_VERSION = 1
_FILE = "ranker.json"
DEFAULTS = Path(__file__).with_name("default_weights.json")
LEXICON_DEFAULTS = Path(__file__).with_name("lexicon_weights.json")
# Held-out phrases are tidier than real texts, and no coder ever disagrees with them. These two settings allow for that.
_CAUTIOUS = Curve({"odds": 0.75})
_AGREEMENT = {"own": 0.94, "lexicon": 0.87}
_PARTLY = 0.9  # A candidate that has less than this share of a text's words leaves some out.
# No ontology has contexts to fit these on, so they are set by hand until examples with a context move them.
_CONTEXT = {"context_agrees": 4.0, "context_differs": -2.0}


@dataclass(frozen=True)
class Ranker:
    """The model that orders candidates, and the curve and record that give its confidence and thresholds."""

    model: Model
    curve: Curve = field(default_factory=Curve)
    # None where no coded texts were held out. Then only unambiguous exact matches are coded automatically.
    record: Record | None = None
    # What the weights were "fitted" on and what the confidence was "calibrated" on, in words.
    basis: Mapping[str, str] = field(default_factory=dict)
    # Until coded texts say better: how often coders agree with an answer that is right by the entries, by their source.
    agreement: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def open(cls, part: Part) -> "Ranker":
        body = json.loads((part.open(_VERSION) / _FILE).read_bytes())
        record = Record(**body["record"]) if body["record"] else None
        return cls(_model(body["model"]), Curve(**body["curve"]), record, body["basis"], body.get("agreement", {}))

    def save(self, writer: Writer, part: str = PART) -> None:
        with writer.part(part, _VERSION, {}) as folder:
            (folder / _FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    def threshold(self, precision: float) -> float | None:
        """The least confidence for `auto`, or None if too little was held out to tell."""
        return self.record.threshold(precision) if self.record and len(self.record.rows) >= LEAST_ROWS else None


# The ranker of an index that has a head, until that is calibrated.
UNCALIBRATED = Ranker(Model({}, 0.0), basis={"fitted": "nothing: the head ranks", "calibrated": "nothing"})


@cache
def default_ranker(*, lexicon: bool = False) -> Ranker:
    """The ranker that fitting starts from, for an index with or without a lexicon.

    `benchmarks/default_weights.py` fits its weights on HPO and the built-in lexicon.
    """
    basis = {"fitted": "nothing of this index: the default weights, from HPO", "calibrated": "nothing"}
    model = _model(json.loads((LEXICON_DEFAULTS if lexicon else DEFAULTS).read_bytes()))
    return Ranker(model, _CAUTIOUS, basis=basis, agreement=_AGREEMENT) if lexicon else Ranker(model, basis=basis)


def _model(stored: Mapping[str, Any]) -> Model:
    return Model(_CONTEXT | stored["weights"], stored["none"])


def order_candidates(features: Features, probabilities: Floats) -> Rows:
    """The places of each text's candidates, the best first.

    Concepts with the very text go first, by their examples of it. If the likeliest one leaves out part of the text,
    those that say all of it go next. Ties go to authority, and then to the lower id.
    """
    values, likeliest = features.values, probabilities.argmax(axis=1, keepdims=True)
    covered = np.maximum(values["text_in_either"], values.get("meaning", 0))
    fuller = values["whole_text"] * (np.take_along_axis(covered, likeliest, axis=1) < _PARTLY)
    keys = features.concepts < 0, -features.tiers, -values["exact_votes"], -fuller, -probabilities, features.authority
    return np.lexsort((features.concepts, *reversed(keys)))
