"""Give the peers our model, entries and vectors, and run each system as a process of its own."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

import faiss
from harness import RETRIEVER, python_with
from measuring import Measured, measured

from retriever import Normalizer
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.encoders.resolve import find_encoder

_SCRIPT = Path(__file__).with_name("speed_systems.py")
QUERY = "my hair is falling out"


@dataclass(frozen=True)
class System:
    kind: str
    folder: Path
    python: Path = Path(sys.executable)

    def one_query(self) -> Measured:
        if self.kind.startswith("retriever"):
            return measured([*RETRIEVER, "normalize", *self.kind.split()[1:], "--index", self.folder, QUERY])
        return measured([self.python, _SCRIPT, self.kind, self.folder, QUERY])

    def start(self) -> subprocess.Popen:
        command = [self.python, _SCRIPT, self.kind, self.folder]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(worker: subprocess.Popen, do: str, calls: Sequence[Sequence[str]], batch: int) -> dict:
    print(json.dumps({"do": do, "calls": calls, "batch": batch}), file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def peers_of(index: Path, folder: Path, work: Path) -> dict[str, System]:
    ours = Normalizer.load(index)
    contents, ids = ours._engine.bundle, [concept.id for concept in ours.ontology]
    shutil.copytree(contents.stored.weights.folder, folder / "model", dirs_exist_ok=True)
    blocks = [segment.vectors for segment in contents.index.segments.values()]
    _write_search(folder, blocks, [ids[place] for place in contents.index.traits.concepts])
    python = python_with(["fastembed==0.10.0", f"faiss-cpu=={faiss.__version__}"], work / "v-fastembed")
    return {
        "sentence-transformers": System("sentence-transformers", folder),
        "fastembed": System("fastembed", folder, python),
    }


def distilled_by_model2vec(work: Path) -> tuple[Path, Path]:
    """The folder of the default model as model2vec distils it with its own defaults, and a Python that can run it."""
    packages = ["model2vec[distill]==0.13.0", f"torch=={version('torch')}", f"faiss-cpu=={faiss.__version__}"]
    python, folder = python_with(packages, work / "v-model2vec"), work / "model2vec" / "model"
    if not folder.exists():
        script = f"from model2vec.distill import distill; distill({DEFAULT_MODEL!r}).save_pretrained({str(folder)!r})"
        subprocess.run([python, "-c", script], check=True)
    return folder, python


def model2vec_peer(index: Path, work: Path) -> System:
    """model2vec with faiss, over its own vectors of the index's entries."""
    model, python = distilled_by_model2vec(work)
    ours = Normalizer.load(index)
    entries = ours._engine.bundle.index.entries(range(len(ours._engine.bundle.index))).values()
    vectors = find_encoder(model).open("cpu").encode([entry.folded for entry in entries])
    _write_search(model.parent, [vectors], [entry.concept_id for entry in entries])
    return System("model2vec", model.parent, python)


def _write_search(folder: Path, blocks: Sequence, concepts: Sequence[str]) -> None:
    flat = faiss.IndexFlatIP(blocks[0].shape[1])
    for vectors in blocks:
        flat.add(vectors)
    faiss.write_index(flat, str(folder / "entries.faiss"))
    (folder / "concepts.json").write_text(json.dumps(concepts))


def start_up(systems: dict[str, System], rounds: int) -> dict[str, tuple[float, float]]:
    """The median seconds and the peak MB of a process that answers one query. A first round warms the disk cache."""
    runs = [{name: system.one_query() for name, system in systems.items()} for _ in range(rounds + 1)][1:]
    return {n: (median(run[n].seconds for run in runs), max(run[n].resident for run in runs)) for n in systems}
