import gc
import itertools
import os

import pytest
from click.testing import CliRunner
from hypothesis import settings
from samples import CLINIC, TERMS, ontology_of, write_bert, write_corpus, write_language_model

from retriever import Normalizer, Ontology
from retriever.cli import main
from retriever.encoders import resolve
from retriever.encoders.onnx_backend import OnnxEncoder
from retriever.engine import cache
from retriever.index import linking
from retriever.language.lexicon.lexicon import Lexicon, builtin_lexicon
from retriever.training import curve

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"  # On tiny batches its threads cost more than they save.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector away from the millions of objects that importing torch and transformers makes.

    Training collects after every stage, which would otherwise take longer than the stage.
    """
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def convert_in_child():
    """Convert models in this process, since a child spends ten seconds on imports. Gives the real function."""

    def convert_here(request):
        from retriever.encoders.convert import convert

        convert(request)

    real = resolve._convert_in_child
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resolve, "_convert_in_child", convert_here)
        yield real


@pytest.fixture(scope="session", autouse=True)
def draw_learning_curve():
    """Leave the learning curve blank, since drawing it takes longer than a tiny run. Gives the real function."""
    real = curve.learning_curve
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(curve, "learning_curve", lambda records: b"")
        yield real


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RETRIEVER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_memory():
    """A remembered answer would pass every test that asks twice and compares."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "_MOST_BYTES", 0)
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_builtin_lexicon():
    """Most tests count on the few entries of their own tiny ontology, which hundreds of phrases would drown."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linking, "builtin_lexicon", Lexicon)
        yield


@pytest.fixture(scope="session", autouse=True)
def _float32_on_any_processor():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resolve, "suits_int8", lambda: False)
        yield


@pytest.fixture
def with_builtin_lexicon(monkeypatch):
    monkeypatch.setattr(linking, "builtin_lexicon", builtin_lexicon)


@pytest.fixture
def encoded(monkeypatch):
    """Every text that goes through a transformer on the CPU."""
    texts, encode = [], OnnxEncoder.encode
    monkeypatch.setattr(OnnxEncoder, "encode", lambda self, given: texts.extend(given) or encode(self, given))
    return texts


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("models") / "tiny-bert")


@pytest.fixture(scope="session")
def language_models(tmp_path_factory):
    return {kind: write_language_model(tmp_path_factory.mktemp("models") / kind, kind) for kind in ("gpt2", "t5")}


@pytest.fixture
def stop_at_step(monkeypatch):
    """Checkpoint before every training step, and press Ctrl-C once, after this many."""
    from retriever.training import loop, workspace

    take_step = loop.Loop._step

    def arm(steps):
        taken = itertools.count()

        def step(*given):
            if next(taken) == steps:
                raise KeyboardInterrupt
            take_step(*given)

        monkeypatch.setattr(workspace, "_CHECKPOINT_SECONDS", 0)
        monkeypatch.setattr(loop.Loop, "_step", step)

    return arm


@pytest.fixture(scope="session")
def terms(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "terms.csv"
    path.write_text(TERMS, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def index(tmp_path_factory, terms, bert):
    """A saved index that no test changes."""
    folder = tmp_path_factory.mktemp("index") / "terms.idx"
    examples = [("weak knees", "Asthenia", "d1"), ("feel like crap", "008", "d2")]
    Normalizer.build(Ontology.load(terms), examples, model=bert).save(folder)
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, [str(a) for a in arguments], input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def clinic(bert):
    return Normalizer.build(ontology_of(**CLINIC), model=bert)
