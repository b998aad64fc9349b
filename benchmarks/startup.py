"""One query on the HPO index as a whole process, against a sentence-transformers and faiss script. Linux or macOS."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import RETRIEVER, machine, parser, retriever

QUERY = "my hair is falling out"


def save_peer(folder: Path) -> None:
    """Give the peer the same model, entries and vectors."""
    import faiss

    from retriever.builtin import load_builtin

    ours = load_builtin("cpu")
    shutil.copytree(ours._contents.stored.weights.folder, folder / "model")
    terms = ours._contents.index.segments["terms"]
    flat = faiss.IndexFlatIP(terms.vectors.shape[1])
    flat.add(terms.vectors)
    faiss.write_index(flat, str(folder / "entries.faiss"))
    ids = [concept.id for concept in ours.ontology]
    (folder / "concepts.json").write_text(json.dumps([ids[place] for place in terms.traits.concepts]))


def measure(command: list[str]) -> tuple[float, float, str]:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, output


def main() -> None:
    options = parser(__doc__, data=False)
    options.add_argument("--rounds", type=int, default=7)
    options.add_argument("--save-peer", type=Path, help="only write the peer's files to this folder")
    arguments = options.parse_args()
    if arguments.save_peer:
        save_peer(arguments.save_peer)
        return
    retriever("normalize", QUERY)
    with TemporaryDirectory() as scratch:
        # In a process of its own, because a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, "--save-peer", scratch], check=True)
        commands = {
            "retriever": [*RETRIEVER, "normalize", QUERY],
            "peer": [sys.executable, str(Path(__file__).with_name("peer_query.py")), scratch, QUERY],
        }
        # The first round warms the disk cache.
        rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(arguments.rounds + 1)][
            1:
        ]
    if rounds[0]["peer"][2].strip() not in rounds[0]["retriever"][2]:
        sys.exit("The two gave different answers.")
    print(machine())
    seconds = {name: statistics.median(run[name][0] for run in rounds) for name in commands}
    for name in commands:
        print(f"{name:<10}{seconds[name]:6.2f} s (median){max(run[name][1] for run in rounds):6.0f} MB (peak)")
    print(f"{seconds['peer'] / seconds['retriever']:.1f} times as fast")


if __name__ == "__main__":
    main()
