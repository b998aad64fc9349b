"""retriever beside sentence-transformers, fastembed and model2vec, each with faiss, on the same entries and texts.

The systems take turns, round after round. Each peer gets the batch size that suits it best. Ratios are to the faster
of fastembed and sorted fastembed. Linux only.
"""

import logging
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean, median

from harness import machine, parser
from matmul import operations, peak
from recombined import real_mentions, recombined
from speed_peers import System, ask, model2vec_peer, peers_of, start_up

from retriever import Normalizer, Ontology
from retriever.datasets.coding import resolve_labels
from retriever.datasets.table import Layout, read_examples
from retriever.encoders.resolve import find_encoder
from retriever.encoders.stored import DTYPES
from retriever.ontology.labels import Labels

_BATCHES = (4, 8, 16, 32, 64, 128, 256)
_OURS = (*DTYPES, "--fast")
_SORTED = "fastembed, sorted"
_FASTEMBED = ("fastembed", _SORTED)


def prepare(data: Path, work: Path) -> tuple[dict[str, System], Ontology]:
    ontology = Ontology.load(data / "reactions/vocabulary.tsv")
    examples = read_examples([data / "cadec/run_0/train.csv"], Layout())
    for dtype in DTYPES:
        Normalizer.build(ontology, examples, dtype=dtype, output=work / dtype, overwrite=True)
    ours = {dtype: System("retriever", work / dtype) for dtype in DTYPES}
    ours["--fast"] = System("retriever --fast", work / "int8")
    peers = peers_of(work / "float32", work / "peer", work)
    peers |= {_SORTED: replace(peers["fastembed"], kind=_SORTED), "model2vec": model2vec_peer(work / "int8", work)}
    return ours | peers, ontology


def new_texts(data: Path, index: Path, count: int) -> list[str]:
    """Distinct texts that no entry has: the real test mentions, and then recombined ones."""
    real = real_mentions(data, "test")
    texts = [*real, *islice(recombined(real), 2 * count)]
    known = Normalizer.load(index)._engine.known_texts(texts)
    return Random(0).sample([text for text in texts if text not in known][:count], count)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where the indexes are kept")
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--texts", type=int, default=10_000)
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    work, rounds = arguments.work.absolute() / "speed", arguments.rounds
    systems, ontology = prepare(arguments.data, work)
    rows = read_examples([arguments.data / "cadec/run_0/test.csv"], Layout())
    golds = [{x.target.concept_id for x in found} for found in resolve_labels(rows, Labels(ontology), fate="wrong")]
    new = new_texts(arguments.data, work / "float32", arguments.texts)
    trials = {
        "encode": ("encode", [new[:3000]]),
        "file": ("answer", [[row.text for row in rows]]),
        "new": ("answer", [new]),
        "lone": ("answer", [[text] for text in new[:200]]),
    }
    started = start_up(systems, rounds)
    with ExitStack() as stack:
        workers = {name: stack.enter_context(system.start()) for name, system in systems.items()}
        batches = dict.fromkeys(systems, 0)
        for name, worker in workers.items():
            ask(worker, "answer", [new[:300]], 32)
            if name not in _OURS:
                batches[name] = min(_BATCHES * 2, key=lambda n: ask(worker, "encode", [new[:600]], n)["seconds"])
        runs, peaks = [], dict.fromkeys(DTYPES, 0.0)
        for _ in range(rounds):
            runs.append({(t, name): ask(workers[name], *trials[t], batches[name]) for t in trials for name in systems})
            peaks = {dtype: max(best, peak(dtype)) for dtype, best in peaks.items()}

    def seconds(trial: str, name: str) -> float:
        return min(median(run[trial, name]["seconds"]) for run in runs)

    def rates(trial: str) -> list[str]:
        return [f"{len(trials[trial][1][0]) / seconds(trial, name):,.0f}" for name in systems]

    def ratios(trial: str, *peers: str) -> list[str]:
        theirs = min(seconds(trial, peer) for peer in peers)
        return [f"{theirs / seconds(trial, name):.2f}" for name in systems]

    needed = operations(*find_encoder(work / "float32").graph(), new[:3000])
    table = {
        "Start-up and one query, s": [f"{started[n][0]:.2f}" for n in systems],
        "Start-up, times fastembed": [f"{min(started[p][0] for p in _FASTEMBED) / started[n][0]:.2f}" for n in systems],
        "Its peak memory, MB": [f"{started[n][1]:,.0f}" for n in systems],
        "A lone query, warm, ms": [f"{1000 * seconds('lone', n):.1f}" for n in systems],
        "A lone query, times fastembed": ratios("lone", *_FASTEMBED),
        "Encoding, texts/s": rates("encode"),
        "... share of the matrix-multiply peak": [
            f"{needed / seconds('encode', n) / peaks[n]:.0%}" if n in peaks else "" for n in systems
        ],
        f"CADEC's {len(rows):,} rows, rows/s": rates("file"),
        "... accuracy": [
            f"{fmean(a in g for a, g in zip(runs[0]['file', n]['answers'], golds, strict=True)):.1%}" for n in systems
        ],
        f"{len(new):,} distinct new texts, texts/s": rates("new"),
        "New texts, times fastembed": ratios("new", *_FASTEMBED),
        "Peak memory over the run, MB": [f"{runs[-1]['lone', n]['peak'] / 1e6:,.0f}" for n in systems],
    }
    print(f"{machine()}. Peaks: " + ", ".join(f"{dtype} {rate / 1e9:,.0f} G/s" for dtype, rate in peaks.items()))
    print("| |", " | ".join(f"{n}, batch {batches[n]}" if batches[n] else n for n in systems), "|")
    print("|" + "---|" * (1 + len(systems)))
    for label, cells in table.items():
        print("|", " | ".join([label, *cells]), "|")


if __name__ == "__main__":
    main()
