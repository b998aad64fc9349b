"""Fit the ranker's default weights on HPO, with and without the lexicon, under the default encoder."""

import json
from dataclasses import asdict

import harness  # noqa: F401 (it switches telemetry off)

from retriever import Ontology
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.encoders.resolve import find_encoder
from retriever.engine.fitting import collect_features
from retriever.index.building import Plan, build_index
from retriever.index.linking import LexiconChoice, link_lexicon
from retriever.ranking.fitting import fit_to_ontology
from retriever.ranking.labelled import from_lexicon, from_ontology
from retriever.ranking.model import Model
from retriever.ranking.ranker import DEFAULTS, LEXICON_DEFAULTS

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
LEXICON_FEATURES = (
    *FEATURES,
    "meaning",
    "meaning_term",
    "same_meaning",
    "same_meaning_term",
    "phrase_vote",
    "typo_in_unknown_word",
    "dense_support",
    "dense_name",
    "lexical_name",
    "nearness",
)


def main() -> None:
    encoder, hpo = find_encoder(DEFAULT_MODEL).open("cpu"), Ontology.load("hpo")
    linked = link_lexicon(hpo, LexiconChoice())
    for file, lexicon, names in ((LEXICON_DEFAULTS, linked, LEXICON_FEATURES), (DEFAULTS, None, FEATURES)):
        index = build_index(hpo, [], lexicon, encoder, Plan("exact"))
        queries = [*from_ontology(index, None, most=3000), *from_lexicon(index, None, most=1500)]
        model = fit_to_ontology(Model({}, 0.0), collect_features(index, queries, encoder), names, stiffness=3.0)
        file.write_text(json.dumps(asdict(model), indent=2) + "\n", encoding="utf-8")
        print(file.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
