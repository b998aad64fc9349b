import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from samples import word
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer

from retriever import Normalizer, Ontology, RetrieverError, evaluate
from retriever.engine.engine import Engine

TEXTS = ["weak knee", "feel like crud", "hair loss", "rash on my arm", "头痛", "?"]


def test_fast_mode_runs_no_transformer_and_does_not_depend_on_the_batch(index, encoded):
    normalizer = Normalizer.load(index)
    together = normalizer.normalize(TEXTS, fast=True, top_k=3)
    assert together == [normalizer.normalize(text, fast=True, top_k=3)[0] for text in TEXTS]
    assert [result.concept_name for result in together[:3]] == ["Asthenia", "Malaise", "Alopecia"]
    assert "unknown_characters" in together[4].flags
    assert encoded == []
    assert together != normalizer.normalize(TEXTS, top_k=3)


def test_the_command_does_not_even_load_the_transformer(index):
    command = [sys.executable, "-X", "importtime", "-m", "retriever", "normalize", "--index", index, "--fast", "a rash"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "012" in done.stdout
    assert "tokenizers" in done.stderr
    assert "onnxruntime" not in done.stderr


def test_an_added_example_works_in_both_modes_and_after_saving(index, tmp_path):
    normalizer = Normalizer.load(index)
    for text in ("gone shiny on top", "thinning up there"):
        normalizer.add_examples([(text, "Alopecia")])
    normalizer.save(tmp_path / "more.idx")
    for each in (normalizer, Normalizer.load(tmp_path / "more.idx")):
        for fast in (False, True):
            found = each.normalize(["gone shiny on the top", "thinning up there"], fast=fast)
            assert [result.matched_text for result in found] == ["gone shiny on top", "thinning up there"]


def test_fast_mode_heeds_withdrawals_context_and_restrictions(index):
    normalizer = Normalizer.load(index)
    contexts = [{"fluid": "Urine"}, {"fluid": "Blood"}]
    normalizer.add_examples([("sugar", "Asthenia", None, contexts[0]), ("sugar", "Malaise", None, contexts[1])])
    found = normalizer.normalize(["sugar"] * 2, context=contexts, fast=True)
    assert [result.concept_name for result in found] == ["Asthenia", "Malaise"]
    (found,) = normalizer.normalize("weak knees", restrict={"subtree": "012"}, top_k=5, fast=True)
    assert [candidate.concept_id for candidate in found.candidates] == ["012"]
    normalizer.withdraw_examples([("weak knees", "Asthenia")])
    (found,) = normalizer.normalize("weak knees", sources=["example"], top_k=5, fast=True)
    assert {candidate.matched_text for candidate in found.candidates} & {"weak knees"} == set()


def test_each_mode_is_calibrated_by_its_own_answers(index):
    normalizer = Normalizer.load(index)
    random = Random(0)
    sample = [(f"{c.name} {word(random)}", c.id) for c in normalizer.ontology for _ in range(20)]
    normalizer.calibrate(sample)
    bundle = normalizer._engine.bundle
    assert len(bundle.fast.ranker.record.rows) == len(bundle.ranker.record.rows) == len(sample)
    assert bundle.fast.ranker.record.confidence != bundle.ranker.record.confidence


def test_scores_say_which_mode_gave_them(index):
    normalizer = Normalizer.load(index)
    said = [repr(evaluate(normalizer, [("a rash", "012")], fast=mode)) for mode in (False, True)]
    assert ["fast mode" in each for each in said] == [False, True]
    with pytest.raises(RetrieverError, match="fast must be True or False"):
        normalizer.normalize("a rash", fast="no")


def test_an_index_without_a_static_encoder_says_how_to_get_one(index, run, terms):
    bundle = Engine.load(index).bundle
    segments = {name: replace(segment, static=None) for name, segment in bundle.index.segments.items()}
    older = replace(bundle, fast_mode=None, index=replace(bundle.index, segments=segments, stored={}))
    run("info", index)
    Normalizer(Engine(older)).save("older.idx")
    assert "with this index as --model" in run("normalize", "--index", "older.idx", "--fast", "x", status=2).stderr
    assert "build the index again" in run("info", "older.idx").stdout
    run("build-index", terms, "--model", "older.idx", "-o", "older.idx", "--overwrite")
    assert "012" in run("normalize", "--index", "older.idx", "--fast", "a rash").stdout


def test_a_static_embedding_model_gives_its_own_vectors(bert, terms, tmp_path):
    tokenizer = Tokenizer.from_file(str(bert / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 16)).astype(np.float32)
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, table)])
    model.save(str(tmp_path / "static"))
    normalizer = Normalizer.build(Ontology.load(terms), model=tmp_path / "static", output=tmp_path / "static.idx")
    np.testing.assert_allclose(normalizer.encode(TEXTS), model.encode(TEXTS, normalize_embeddings=True), atol=1e-6)
    assert normalizer.normalize(TEXTS, fast=True) == normalizer.normalize(TEXTS)
    script = (
        "import sys, retriever; retriever.Normalizer.load(sys.argv[1]).normalize('a'); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "static.idx"]).strip() == b"False"
    with pytest.raises(RetrieverError, match="cannot run in int8"):
        Normalizer.build(Ontology.load(terms), model=tmp_path / "static", dtype="int8")
