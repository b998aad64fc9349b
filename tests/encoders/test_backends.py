"""One contract for every pooling on both back ends, against vectors computed by hand from the checkpoint."""

import os
import shutil

import numpy as np
import pytest
import torch
from samples import write_bert
from sentence_transformers import SentenceTransformer
from sentencepiece import SentencePieceTrainer
from transformers import AutoModel, AutoTokenizer, XLMRobertaConfig, XLMRobertaModel

from retriever import Normalizer, Ontology, RetrieverError
from retriever.encoders import convert
from retriever.encoders.checkpoints import known_checkpoint
from retriever.encoders.loading import load_model, pooling_of, prefix_of
from retriever.encoders.stored import StoredModel
from retriever.encoders.torch_backend import TorchEncoder, pick_device
from retriever.io.store import read_manifest, writing

TEXTS = ["rash", "my hair is falling out", "pain", "rash", "long " * 100]


def store(model, target, pooling=None):
    warnings = []
    with writing(target, {}, overwrite=False) as writer:
        convert.add_encoder(
            writer, load_model(str(model), pooling, warnings.append), {"name": model.name, "warnings": warnings}, {}
        )
    return StoredModel.of(read_manifest(target))


def by_hand(folder, pooling, prefix=""):
    network, tokenizer = AutoModel.from_pretrained(folder, dtype=torch.float32), AutoTokenizer.from_pretrained(folder)
    vectors = []
    for text in TEXTS:
        output = network(**tokenizer(prefix + text, truncation=True, return_tensors="pt"))
        states = output.last_hidden_state[0]
        vectors.append({"mean": states.mean(0), "cls": states[0], "pooler": output.pooler_output[0]}[pooling])
    return torch.nn.functional.normalize(torch.stack(vectors)).detach().numpy()


@pytest.mark.parametrize(
    ("name", "option", "pooling", "prefix"),
    [
        ("SapBERT-from-PubMedBERT-fulltext", None, "cls", ""),
        ("coder_eng", None, "pooler", ""),
        ("e5-small-v2", None, "mean", "query: "),
        ("coder_eng", "mean", "mean", ""),
    ],
)
def test_every_back_end_gives_the_checkpoints_own_vectors(tmp_path, name, option, pooling, prefix):
    model = write_bert(tmp_path / name, half=True)
    stored = store(model, tmp_path / "stored", option)
    expected = by_hand(model, pooling, prefix)
    assert (stored.weights.settings["pooling"], stored.weights.settings["warnings"]) == (pooling, [])
    assert stored.onnx
    plain = SentenceTransformer(str(tmp_path / "stored" / "encoder"), device="cpu")
    for encoder in (stored.open("cpu"), TorchEncoder(stored.weights.folder, "cpu"), plain):
        np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=1e-5)
        np.testing.assert_allclose(encoder.encode(TEXTS[1:2]), expected[1:2], atol=1e-5)
        if encoder is not plain:
            room = 62 - len(prefix.strip())  # A token for each letter.
            assert [encoder.cuts("a" * length) for length in (1, room, room + 1)] == [False, False, True]


def test_a_saved_pooling_wins_over_the_folders_name_but_not_over_the_option(tmp_path, bert):
    folder = shutil.copytree(store(bert, tmp_path / "stored", "pooler").weights.folder, tmp_path / "e5-base")
    assert pooling_of(load_model(str(folder), None, pytest.fail)) == "pooler"
    assert pooling_of(load_model(str(folder), "cls", pytest.fail)) == "cls"


def test_a_guessed_pooling_is_announced(bert):
    warnings = []
    assert pooling_of(load_model(str(bert), None, warnings.append)) == "mean"
    assert "See --pooling" in warnings[0]


@pytest.mark.parametrize(
    ("name", "pooling"),
    [
        ("cambridgeltl/SapBERT-from-PubMedBERT-fulltext-mean-token", "mean"),
        ("cambridgeltl/SapBERT-UMLS-2020AB-all-lang-from-XLMR-large", "cls"),
        ("GanjinZero/UMLSBert_ENG", "pooler"),
        ("/hub/models--GanjinZero--coder_all/snapshots/0123abc/", "pooler"),
    ],
)
def test_known_checkpoints(name, pooling):
    assert known_checkpoint(name).pooling == pooling


def test_a_random_pooler_is_refused(tmp_path):
    with pytest.raises(RetrieverError, match="no trained pooler"):
        load_model(str(write_bert(tmp_path / "m", pooler=False)), "pooler", pytest.fail)


def test_a_model_without_its_tokenizer_is_refused(tmp_path, bert):
    shutil.copytree(bert, tmp_path / "m", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    with pytest.raises(RetrieverError, match="no vocabulary"):
        load_model(str(tmp_path / "m"), "mean", pytest.fail)


def test_an_export_that_disagrees_with_torch_is_dropped_and_torch_answers(tmp_path, bert, terms, monkeypatch, caplog):
    forward = convert._Unpadded.forward
    monkeypatch.setattr(convert._Unpadded, "forward", lambda self, ids: forward(self, ids[:, :-1]))
    assert store(bert, tmp_path / "stored").onnx is None
    Normalizer.build(Ontology.load(terms), model=tmp_path / "stored").save(tmp_path / "i")
    caplog.clear()
    assert Normalizer.load(tmp_path / "i").normalize(["head pains"])[0].concept_name == "Headache"
    assert "runs on torch" in caplog.text
    assert "differ from torch's" in caplog.text
    with pytest.raises(RetrieverError, match="cannot run in int8"):
        Normalizer.build(Ontology.load(terms), model=tmp_path / "stored", dtype="int8")


def test_devices(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert pick_device("auto") == "cpu"
    for device, message in (("cuda", "finds no device"), ("mps", "finds no device"), ("gpu", "Unknown --device")):
        with pytest.raises(RetrieverError, match=message):
            pick_device(device)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert pick_device("auto") == "mps"
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (pick_device("auto"), pick_device("cuda:1")) == ("cuda", "cuda:1")


def test_a_gpu_that_the_driver_cannot_start_is_not_used(monkeypatch, caplog):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (pick_device("cpu"), caplog.text) == ("cpu", "")
    assert pick_device("auto") == "cpu"
    assert "driver is too old. Using the CPU" in caplog.text
    with pytest.raises(RetrieverError, match="Update the driver"):
        pick_device("cuda:0")


def test_an_xlm_roberta_with_only_a_sentencepiece_file_and_no_stated_length(tmp_path):
    folder = tmp_path / "xlmr"
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    XLMRobertaModel(XLMRobertaConfig(vocab_size=40, max_position_embeddings=66, **sizes)).save_pretrained(folder)
    with (folder / "sentencepiece.bpe.model").open("wb") as stream:
        SentencePieceTrainer.train(sentence_iterator=iter(TEXTS), model_writer=stream, vocab_size=20, minloglevel=2)
    stored = store(folder, tmp_path / "stored")
    assert stored.weights.settings["max_tokens"] == 64
    exported, plain = stored.open("cpu"), TorchEncoder(stored.weights.folder, "cpu")
    assert stored.onnx
    assert exported.cuts(TEXTS[-1])
    assert exported.can_read("rash")
    np.testing.assert_allclose(exported.encode(TEXTS), plain.encode(TEXTS), atol=1e-5)


@pytest.mark.parametrize(
    ("prompts", "default", "prefix", "warned"),
    [
        ({"query": "q: ", "passage": "p: "}, None, "q: ", ["get 'q: '"]),
        ({"query": "q: ", "document": "d: ", "STS": "alike: "}, None, "alike: ", ["get 'alike: '"]),
        ({"query": "Find passages: "}, None, "", ["get none"]),
        ({"query": "q: ", "passage": "p: "}, "passage", "p: ", []),
        ({}, None, "", []),
    ],
)
def test_prompts_are_used_or_announced(tmp_path, bert, prompts, default, prefix, warned):
    SentenceTransformer(str(bert), prompts=prompts, default_prompt_name=default).save(
        str(tmp_path), create_model_card=False
    )
    warnings = []
    assert prefix_of(load_model(str(tmp_path), None, warnings.append)) == prefix
    assert all(words in warning for words, warning in zip(warned, warnings, strict=True))


def test_onnxruntimes_telemetry_is_switched_off(index, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    Normalizer.load(index)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
