"""An index of a million distinct names: building, opening, searching and updating it. Linux only.

The names are those of HPO, MEDIC and the reaction vocabulary, and as many recombined from them as it takes.
"""

import csv
import json
import logging
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from random import Random

import faiss
import numpy as np
from harness import RETRIEVER, machine, parser
from measuring import measured
from recombined import real_mentions, real_names, recombined
from speed_peers import System, peers_of, start_up

from retriever import Normalizer
from retriever.encoders.stored import DTYPES
from retriever.index.search import ROUNDING
from retriever.index.spelling import Spelling
from retriever.io.store import read_manifest

QUERIES = 2000


def build(names: list[str], index: Path, *options: object) -> None:
    """The outcome is kept beside the index, so that a second run does not build it again."""
    table, kept = index.with_suffix(".csv"), index.with_suffix(".json")
    if not kept.exists():
        shutil.rmtree(index, ignore_errors=True)
        with table.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([("id", "name"), *((f"C{n:08}", name) for n, name in enumerate(names))])
        kept.write_text(
            json.dumps(asdict(measured([*RETRIEVER, "build-index", table, "-o", index, "--lexicon", "none", *options])))
        )
    run = json.loads(kept.read_text())
    print(f"{index.name}: {run['seconds']:.0f} s, {run['private']:,.0f} MB besides mapped files", flush=True)


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


def search(index: Path, peer: Path, texts: list[str]) -> None:
    normalizer, flat = Normalizer.load(index), faiss.read_index(str(peer / "entries.faiss"))
    terms, queries = normalizer._engine.bundle.index.segments["terms"], normalizer._engine.bundle.encoder.encode(texts)
    rounds = [
        (timed(lambda: terms.dense.nearest(queries, 1, None)), timed(lambda: flat.search(queries, 1))) for _ in range(3)
    ]
    (ours, rows), (theirs, (best, _)) = (min(own, key=lambda run: run[0]) for own in zip(*rounds, strict=True))
    found = (terms.vectors[rows[:, 0]] * queries).sum(axis=1) >= best[:, 0] - ROUNDING
    new = best[:, 0] < 1 - ROUNDING
    print(f"Search: {ours:.2f} s, exact faiss {theirs:.1f} s: {theirs / ours:.1f} times. {terms.settings['ann']}")
    print(f"recall@1 {found.mean():.4f}; {found[new].mean():.4f} on the {new.sum():,} that are not names")

    grams = Spelling.of(texts[:500], normalizer._engine.bundle.index.weights).grams
    exact = np.array([(grams[[at]] @ terms.postings).max() for at in range(grams.shape[0])])
    rows = terms.spelled_alike(grams, 1, None)[:, 0]
    print(f"Lexical recall@1 {np.mean(terms.spelling.grams[rows].multiply(grams).sum(axis=1) >= exact - ROUNDING):.3f}")
    print(f"normalize: {len(texts) / timed(lambda: normalizer.normalize(texts))[0]:,.0f} texts/s", flush=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="it needs 10 GB for a million names")
    options.add_argument("--names", type=int, default=1_000_000)
    options.add_argument("--dtype", choices=DTYPES, default="int8")
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    work, count = arguments.work.absolute() / f"scale-{arguments.names}-{arguments.dtype}", arguments.names
    work.mkdir(parents=True, exist_ok=True)
    real = real_names(arguments.data)
    names, index = list(islice(chain(real, recombined(real)), count + count // 100)), work / "build"
    print(f"{machine()}. {len(real):,} real names", flush=True)
    build(names[:count], index, "--dtype", arguments.dtype, "--search", "ann")
    for name, part in read_manifest(index).parts.items():
        sizes = {file: record["bytes"] / 1e6 for file, record in part.files.items()}
        large = "".join(f", {file} {size:,.0f}" for file, size in sizes.items() if size > 50)
        print(f"  {name}: {sum(sizes.values()):,.0f} MB{large}")

    systems = {"retriever": System("retriever", index)} | peers_of(index, work / "peer", work.parent / "speed")
    started = start_up(systems, 3)
    for name, (seconds, peak) in started.items():
        print(
            f"One query, {name}: {seconds:.2f} s ({seconds / started['retriever'][0]:.1f}), {peak:,.0f} MB", flush=True
        )
    search(index, work / "peer", Random(0).sample(real_mentions(arguments.data, "test"), QUERIES))
    build(names[count // 100 :], work / "update", "--model", index, "--search", "ann")


if __name__ == "__main__":
    main()
