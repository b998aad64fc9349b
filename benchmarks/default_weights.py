"""Fit the ranker's default weights on HPO alone, with the default encoder, and write them into the package."""

import json
from dataclasses import asdict

import harness  # noqa: F401 (it switches telemetry off)

from retriever import Ontology
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.encoders.resolve import find_encoder
from retriever.engine.fitting import collect_features
from retriever.index.building import Plan, build_index
from retriever.ranking.fitting import fit_to_ontology
from retriever.ranking.labelled import from_ontology
from retriever.ranking.model import Model
from retriever.ranking.ranker import DEFAULTS

# The other features need examples, or would learn the test itself: a held-out synonym's concept always has synonyms.
FEATURES = (
    "dense",
    "lexical",
    "exact",
    "one_typo",
    "two_typos",
    "typo_distance",
    "loose_synonym",
    "case_differs",
    "opposite",
    "other_number",
    "added_number",
    "near_children",
    "near_parents",
    "name_length",
)


def main() -> None:
    encoder = find_encoder(DEFAULT_MODEL).open("cpu")
    index = build_index(Ontology.load("hpo"), [], encoder, Plan("exact"))
    terms = collect_features(index, from_ontology(index, None, most=3000), encoder)
    model = fit_to_ontology(Model({}, 0.0), terms, FEATURES, stiffness=3.0)
    DEFAULTS.write_text(json.dumps(asdict(model), indent=2) + "\n", encoding="utf-8")
    print(DEFAULTS.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
