"""Give the peers our model, entries and vectors, and run each system as a process of its own."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import faiss
from harness import RETRIEVER, python_with
from measuring import Measured, measured

from retriever import Normalizer

_SCRIPT = Path(__file__).with_name("speed_systems.py")
QUERY = "my hair is falling out"


@dataclass(frozen=True)
class System:
    kind: str
    folder: Path
    python: Path = Path(sys.executable)

    def one_query(self) -> Measured:
        if self.kind == "retriever":
            return measured([*RETRIEVER, "normalize", "--index", self.folder, QUERY])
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
    flat = faiss.IndexFlatIP(contents.index.segments["terms"].vectors.shape[1])
    for segment in contents.index.segments.values():
        flat.add(segment.vectors)
    faiss.write_index(flat, str(folder / "entries.faiss"))
    (folder / "concepts.json").write_text(json.dumps([ids[place] for place in contents.index.traits.concepts]))
    python = python_with(["fastembed==0.10.0", f"faiss-cpu=={faiss.__version__}"], work / "v-fastembed")
    return {
        "sentence-transformers": System("sentence-transformers", folder),
        "fastembed": System("fastembed", folder, python),
    }


def start_up(systems: dict[str, System], rounds: int) -> dict[str, tuple[float, float]]:
    """The median seconds and the peak MB of a process that answers one query. A first round warms the disk cache."""
    runs = [{name: system.one_query() for name, system in systems.items()} for _ in range(rounds + 1)][1:]
    return {n: (median(run[n].seconds for run in runs), max(run[n].resident for run in runs)) for n in systems}
