"""A user's own loss, miner, sampler or table of samples."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from pytorch_metric_learning import losses, miners
from safetensors.torch import load_file
from samples import ontology_of

import retriever
from retriever import Concept, Normalizer, Ontology, RetrieverError
from retriever.contrastive.batch import Batch
from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.epoch import draw_epoch
from retriever.contrastive.fingerprint import fingerprint
from retriever.contrastive.losses import TermLoss
from retriever.contrastive.presets import PRESETS, make_recipe
from retriever.contrastive.samplers import Sample
from retriever.training.contrastive_task import ContrastiveTask

QUICK = {"epochs": 1, "learning_rate": 0.003, "dtype": "float32", "folds": 0, "strategy": "ft"}
CORPUS = Corpus(ontology_of(A="ache|pain", B="chills|cold|shivers", C="coryza|cold|sniffles", D="rash|spots|-ve test"))
BATCH = Batch.of(draw_epoch([CORPUS], "op", 0, PRESETS["sapbert"], None), [CORPUS])
PARTS = """
import torch
SCALE = 2.0

def gaps(vectors, pairs):
    unit = torch.nn.functional.normalize(vectors)
    return (unit[pairs[0]] - unit[pairs[1]]).square().sum(1)

class Pull(torch.nn.Module):
    names = {"a", "b", "c"}
    def __init__(self, weight=1.0):
        super().__init__()
        self.weight = weight
    def forward(self, vectors, labels, pairs):
        return SCALE * self.weight * gaps(vectors, pairs).mean()

def with_name(data, random):
    return [(example, (data.terms[example[1]][0], example[1])) for example in data.examples]

loss = Pull()
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def vectors():
    return torch.randn(len(BATCH.texts), 8, generator=torch.Generator().manual_seed(0), requires_grad=True)


def made(kind):
    sizes = {"num_classes": 4, "embedding_size": 8}
    special = {
        "CrossBatchMemory": lambda: kind(losses.ContrastiveLoss(), 8),
        "MultipleLosses": lambda: kind([losses.ContrastiveLoss()], [miners.MultiSimilarityMiner()]),
        "SelfSupervisedLoss": lambda: kind(losses.NTXentLoss()),
        "ManifoldLoss": lambda: kind(8, K=4),
        "P2SGradLoss": lambda: kind(8, 4),
        "RankedListLoss": lambda: kind(0.4, 1),
        "HistogramLoss": lambda: kind(10),
    }
    if kind.__name__ in special:
        return special[kind.__name__]()
    return kind(**sizes) if issubclass(kind, losses.WeightRegularizerMixin) else kind()


def kinds(module, *left_out):
    return [kind for name, kind in vars(module).items() if isinstance(kind, type) and not name.endswith(left_out)]


LOSSES = kinds(losses, "Function", "Wrapper", "Mixin", "GenericPairLoss", "SmoothAPLoss")


@pytest.mark.filterwarnings("ignore:::pytorch_metric_learning")
@pytest.mark.parametrize("kind", LOSSES, ids=lambda kind: kind.__name__)
def test_the_librarys_losses_give_a_gradient(kind):
    given = vectors()
    TermLoss(make_recipe("default", {"loss": made(kind)}))(given, BATCH).backward()
    assert 0 < given.grad.norm() < torch.inf


@pytest.mark.parametrize("kind", kinds(miners, "BaseMiner", "AsTriplets"), ids=lambda kind: kind.__name__)
def test_the_librarys_miners_give_no_false_negative(kind):
    found = TermLoss(make_recipe("sapbert", {"miner": kind})).mine(vectors(), BATCH)
    assert len(found[-1])
    assert BATCH.contrasts[found[0 if len(found) == 3 else 2], found[-1]].all()


def test_labels_are_the_concepts_places_in_every_batch():
    other = Corpus(ontology_of(A="fever|hot"), prefix="1/")
    samples = [Sample("positive", Item("fever", "1/A"), Item("hot", "1/A"), (Item("rash", "D"), Item("chills", "B")))]
    assert Batch.of(samples, [CORPUS, other]).labels.tolist() == [4, 4, 3, 1]


def test_sapbert_from_outside_has_the_presets_pairs_loss_and_settings():
    settings = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/own_sapbert.py"))["RECIPE"]
    own, preset = make_recipe("default", settings), PRESETS["sapbert"]
    assert sorted(draw_epoch([CORPUS], "op", 0, own, None)) == sorted(draw_epoch([CORPUS], "op", 0, preset, None))
    torch.testing.assert_close(TermLoss(own)(vectors(), BATCH), TermLoss(preset)(vectors(), BATCH))
    differing = {name for name, value in vars(own).items() if value != getattr(preset, name)}
    assert differing == {"sampler", "miner", "loss", "alpha", "beta"}


def digest(source, name="loss"):
    exec(source, names := {"__name__": "notebook"})
    return fingerprint(names[name])


@pytest.mark.parametrize(
    ("old", "new"),
    [(".mean()", ".sum()"), ("SCALE = 2.0", "SCALE = 3.0"), (".square()", ".abs()"), ("Pull()", "Pull(0.5)")],
    ids=["method", "constant", "helper", "argument"],
)
def test_a_change_of_code_or_settings_is_another_part(old, new):
    assert digest(PARTS) == digest(f"# A comment.\n\n{PARTS}") != digest(PARTS.replace(old, new))


def test_a_part_is_the_same_in_another_process():
    Path("parts.py").write_text(PARTS)
    script = "import parts; from retriever.contrastive.fingerprint import fingerprint; print(fingerprint(parts.loss))"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "5"}, text=True
    )
    assert printed.strip() == digest(PARTS)


def test_parts_by_name_belong_to_a_runs_identity_and_not_to_its_index(run, corpus, index, stop_at_step, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    data = (corpus / "terms.csv", "--model", index, "--strategy=ft", "--folds=0")
    train = ("train", *data, "--examples", corpus / "train.csv", "--epochs=1", "-o", "i", "--resume")
    train += ("--loss", "my_parts:Pull", "--sampler", "my_parts:with_name")
    grid = ("cross-eval", *data, "--dataset", corpus, "--recipe", "loss=my_parts:loss", "--dry-run")

    def afresh(source, *arguments, status=0):
        Path("my_parts.py").write_text(source)
        try:
            return run(*arguments, status=status)
        finally:
            del sys.modules["my_parts"]

    changed = PARTS.replace("2.0", "3.0")
    stop_at_step(2)
    afresh(PARTS, *train, status=1)
    assert "other settings: loss." in afresh(changed, *train, status=2).stderr
    assert "Resuming" in afresh(PARTS, *train).stderr
    assert afresh(PARTS, *grid).stdout == afresh(PARTS, *grid).stdout != afresh(changed, *grid).stdout

    assert f"`loss=Pull#{digest(PARTS)}`" in Path("i/encoder/README.md").read_text()
    assert Normalizer.load("i").normalize("rash")[0].candidates
    assert "my_parts" not in sys.modules


def test_a_loss_with_weights_is_trained_and_resumed_and_the_users_object_is_left_alone(corpus, index, stop_at_step):
    seen = []

    class Watched(losses.ProxyAnchorLoss):
        def forward(self, *given):
            self.note(self.proxies.sum().item())
            return super().forward(*given)

    loss = Watched(40, 32)
    loss.note, before = seen.append, loss.proxies.detach().clone()

    def train(output):
        seen.clear()
        data = corpus / "terms.csv", corpus / "train.csv"
        retriever.train(*data, output=output, model=index, loss=loss, validation=0, resume=True, **QUICK)
        return load_file(f"{output}/encoder/model.safetensors")

    whole = train("whole")
    assert len(set(seen)) == len(seen) > 4
    stop_at_step(3)
    with pytest.raises(KeyboardInterrupt):
        train("broken")
    torch.testing.assert_close(train("broken"), whole, rtol=0, atol=0)
    assert torch.equal(loss.proxies, before)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "nowhere:Loss"}, "Cannot import the loss 'nowhere:Loss': ModuleNotFoundError"),
        ({"loss": "mine"}, "or module:name for your own"),
        ({"loss": losses.ProxyAnchorLoss}, "needs arguments"),
        ({"loss": lambda vectors, labels: 0}, r"called as loss\(vectors, labels, pairs\)"),
        ({"loss": lambda vectors, labels, pairs: vectors}, "one number"),
        ({"loss": losses.PNPLoss()}, "Set miner=none"),
        ({"loss": losses.SmoothAPLoss()}, "same number of rows"),
        ({"miner": lambda vectors, labels: labels}, "tensors of row numbers"),
        ({"sampler": torch.utils.data.RandomSampler([0, 1])}, r"called as sampler\(data, random\)"),
        ({"sampler": lambda data, random: None}, "gave NoneType"),
        ({"sampler": lambda data, random: [("ache", "pain")]}, "sample 1 must be an anchor"),
        ({"sampler": lambda data, random: [[("ache", "A"), ("rash", "D")]]}, "different concepts"),
        ({"sampler": lambda data, random: [[("ache", "Z"), ("pain", "Z")]]}, "the id 'Z'"),
    ],
)
def test_a_part_that_does_not_fit_is_named(settings, message):
    def use(recipe):
        draw_epoch([CORPUS], "op", 0, recipe, None)
        TermLoss(recipe)(vectors(), BATCH)

    with pytest.raises(RetrieverError, match=message):
        use(make_recipe("sapbert", settings))


@pytest.mark.parametrize("preset", ["default", "coder"])
@pytest.mark.parametrize("name", ["s.csv", "s.jsonl"])
def test_samples_are_read_as_they_were_written(run, preset, name):
    Path("terms.csv").write_text(
        "id,name,synonyms,parents\nA,ache,pain|sore,\nB,rash,-ve test|spots,A\nC,cough,hack,A\n"
    )
    settings = {"negatives": "random", "parent_pairs": 1, "noise": 0.5} if preset == "default" else {}
    run("sample", "terms.csv", "--preset", preset, *(f"--set={k}={v}" for k, v in settings.items()), "-o", name)
    corpus = Corpus(Ontology.load("terms.csv"))
    drawn = draw_epoch([corpus], "op", 0, make_recipe(preset, settings), None)
    read = make_recipe(preset, {"samples": name})
    assert sorted(draw_epoch([corpus], "op", 0, read, None)) == sorted(drawn)
    assert read.has_relations == (preset == "coder")
    assert read == make_recipe(preset, {"samples": shutil.copy(name, f"moved-{name}")})


def test_samples_whose_ids_pandas_wrote_as_floats(tmp_path):
    (path := tmp_path / "s.csv").write_text(
        "anchor,anchor_id,positive,negative,negative_id\nrash,1,spots,cough,2.0\nrash,1,hives,,\n"
    )
    corpus = Corpus(Ontology([Concept("1", "rash"), Concept("2", "cough")]))
    drawn = draw_epoch([corpus], "op", 0, make_recipe("default", {"samples": path}), None)
    assert [text for _, _, _, negatives, _ in drawn for text, _ in negatives] == ["cough"]


def test_training_on_samples_keeps_held_out_texts_out(run, corpus, index, monkeypatch):
    data = (corpus / "terms.csv", "--examples", corpus / "train.csv", "--model", index)
    run("sample", *data, "--negatives=random", "--set=noise=0.5", "-o", "s.csv")
    stages, prepare = {}, ContrastiveTask.prepare

    def watched(task, planned):
        texts = stages.setdefault(task._data.corpora[0], set())
        texts.update(item[0] for _, anchor, other, negatives, _ in planned for item in (anchor, other, *negatives))
        return prepare(task, planned)

    monkeypatch.setattr(ContrastiveTask, "prepare", watched)
    result = run("train", *data, "--samples", "s.csv", "--epochs=2", "--learning-rate=0.003", "--folds=2", "-o", "i")
    assert "(FT): 2 epochs on the samples of s.csv" in result.stderr
    assert [stage["stage"] for stage in json.loads(run("info", "i", "--json").stdout)["training"]] == ["ft"]
    assert len(stages) == 3  # The run itself, and two folds.
    for own, texts in stages.items():
        assert len(own.mentions) < 240
        assert len(texts) > len(own.mentions) / 2
        assert all(map(own.concepts_of, texts))


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("positive,rash,spots,Z", (), "line 2: the sample has the id 'Z'"),
        ("positive,rash,,012", (), "line 2: the sample lacks a text"),
        ("pair,rash,spots,012", (), "line 2: the kind must be"),
        ("parent,rash,spots,012", ("--loss=circle",), "--set parent_pairs=0"),
        ("positive,rash,spots,012", ("--sampler=coder",), "only one of the two"),
        ("positive,rash,spots,012", ("--strategy=op+ft",), "one stage"),
        ("positive,rash,spots,012", ("--examples=coded.csv", "--strategy=op"), "Use --strategy ft"),
        ("positive,alopecia,hair loss,None", ("--examples=coded.csv",), "Use --strategy op"),
    ],
)
def test_samples_that_do_not_fit(run, terms, index, row, options, message):
    Path("s.csv").write_text(f"kind,anchor,positive,anchor_id\n{row}\n")
    Path("coded.csv").write_text("text,concept\nspots,Rash\n")
    assert message in run("train", terms, "--model", index, "--samples=s.csv", *options, "-o", "i", status=2).stderr
