import json
from pathlib import Path

import pytest
import torch
from samples import write_rows
from transformers import AutoModelForCausalLM

from retriever import Normalizer
from retriever.heads.beams import BeamSearch
from retriever.heads.generator import Generator
from retriever.heads.language_models import load_language_model
from retriever.heads.prompts import Prompts
from retriever.training.generative_task import Batch, GenerativeObjective

NAMES = ["rash", "rash papular", "rage", "fever", "fear", "ra", "cough", "chills", "f"]


@pytest.fixture(params=["gpt2", "t5"])
def parts(request, language_models):
    model, tokenizer = load_language_model(str(language_models[request.param]))
    return model, Prompts(tokenizer, model.config, max_tokens=20)


def log_probability(model, question, answer):
    """By transformers' own loss, with nothing padded."""
    if model.config.is_encoder_decoder:
        ids, labels = question, answer
    else:
        ids, labels = question + answer, (-100,) * len(question) + answer
    return -len(answer) * model(input_ids=torch.tensor([ids]), labels=torch.tensor([labels])).loss.item()


def test_the_prompts_are_the_papers_and_a_users_text_stays_text(parts):
    _, prompts = parts
    short, long, marked = prompts.encode_texts(["itch", "a" * 99, "</s>"])
    spelled = prompts._tokenizer.decode(short)
    assert spelled == ("</s><unk>: itch\n<unk>:" if prompts.causal else "<unk>: itch</s>")
    assert (len(long), long[-1], len(marked)) == (len(short) + 15, short[-1], len(short))
    assert marked.count(prompts.end) == 1


def test_the_loss_is_on_the_answer_alone_and_not_on_padding(parts):
    model, prompts = parts
    batch = Batch(prompts.encode_texts(["itch", "red and bumpy"]), prompts.encode_names(["rash papular", "f"]))
    expected = -sum(log_probability(model, *pair) for pair in zip(batch.prompts, batch.answers, strict=True))
    assert GenerativeObjective(model, torch.float32)(batch).item() == pytest.approx(expected, rel=1e-5)


def test_constrained_search_gives_the_names_in_the_order_of_their_probabilities(parts):
    model, prompts = parts
    for text in ("itch", "hot"):
        chances = [
            log_probability(model, *prompts.encode_texts([text]), answer) for answer in prompts.encode_names(NAMES)
        ]
        order = sorted(range(len(NAMES)), key=lambda at: -chances[at])
        for top_k in (1, 4, 9):
            (found,) = Generator.of(model, prompts, NAMES, beams=9).guess([text], None, top_k)
            assert found.concepts == order[:top_k]
            assert torch.tensor(found.chances).log().tolist() == pytest.approx(
                [chances[at] for at in order[:top_k]], rel=1e-4
            )
        narrow = Generator.of(model, prompts, NAMES, beams=1)
        (one,), (every,) = narrow.guess([text], None, 1), narrow.guess([text], None, 9)
        assert (every.concepts[0], sorted(every.concepts)) == (one.concepts[0], list(range(9)))


def test_free_search_agrees_with_transformers(run, language_models, terms):
    quick = ("--epochs", 25, "--learning-rate", 0.01, "--set", "freeze_word_embeddings=false", "--device", "cpu")
    run("train", terms, "--head", "generative", "--model", language_models["gpt2"], *quick, "-o", "trained")
    model = AutoModelForCausalLM.from_pretrained("trained/generator")
    prompts = Normalizer.load("trained")._engine.bundle.head.scorer.prompts
    questions = prompts.encode_texts(["hair loss", "head pain", "zzzz zzzz"])
    for question, beams in zip(questions, BeamSearch(model, prompts.end, None, 4, 1, 20).run(questions), strict=True):
        ids = torch.tensor([question])
        options = {"num_beams": 4, "length_penalty": 0.0, "max_new_tokens": 20, "pad_token_id": prompts.end}
        theirs = model.generate(ids, attention_mask=torch.ones_like(ids), **options)
        assert beams[0].tokens == tuple(theirs[0, len(question) :].tolist())


def test_a_string_that_names_no_concept_is_a_counted_miss(run, language_models, terms, index, bert):
    train = ("train", terms, "--head", "generative", "--epochs", 1, "-o", "trained")
    run(*train, "--model", language_models["t5"], "--unconstrained")
    write_rows("test.csv", [("weakness", "007"), ("head pain", "NA"), ("", "NA"), ("hair loss", "None")])
    (free,) = Normalizer.load("trained").normalize("weakness", top_k=3)
    assert (free.concept_id, free.decision, free.flags, free.candidates) == (None, "no_match", ("not_a_concept",), ())
    evaluate = ("evaluate", "--index", "trained", "test.csv")
    assert "75.0% of the answers name no concept" in run(*evaluate).stdout
    bound = json.loads(run(*evaluate, "--constrained", "--json").stdout)
    assert (bound["not_a_concept"], bound["overall"]["mrr"] > 0) == (0, True)

    assert "cannot rank by cosine" in run(*evaluate, "--ranker", "cosine", status=2).stderr
    assert "no encoder" in run("build-index", terms, "--model", "trained", "-o", "other", status=2).stderr
    assert "is an encoder" in run(*train, "--overwrite", "--model", bert, status=2).stderr
    assert "holds an encoder" in run(*train, "--overwrite", "--model", index, status=2).stderr
    run("build-index", terms, "--model", index, "-o", "trained", "--overwrite")
    assert not Path("trained/generator").exists()


def test_held_out_texts_validate_and_calibrate_a_generator(run, language_models, corpus):
    options = ("--model", language_models["gpt2"], "--learning-rate", 0.01, "--set", "freeze_word_embeddings=false")
    run("train", corpus / "terms.csv", "--head", "generative", "--examples", corpus / "train.csv", *options, "-o", "g")
    about = json.loads(run("info", "g", "--json").stdout)
    assert all(stage["best"]["score"] > stage["start"]["score"] for stage in about["training"])
    assert about["ranker"]["calibrated"] == "the validation documents: 24 coded texts"


def test_a_long_text_and_a_long_name_are_cut_to_the_models_positions(language_models):
    model, tokenizer = load_language_model(str(language_models["gpt2"]))
    generator = Generator.of(model, Prompts(tokenizer, model.config, max_tokens=500), ["a" * 300], beams=1)
    assert generator.guess(["b" * 300], None, 1)[0].concepts == [0]
