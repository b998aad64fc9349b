"""Accuracy and speed of `annotate` on GSC+ and NCBI-disease, beside FastHPOCR. docs/annotate.md has the figures."""

import json
import logging
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from harness import machine, parser, python_with, retriever

from retriever.annotate.annotator import Annotator
from retriever.annotate.corpora import read_annotated
from retriever.annotate.evaluation import evaluate_annotation, sought_in
from retriever.annotate.learning import learned_from
from retriever.annotate.scoring import score
from retriever.commands.options import open_index
from retriever.datasets.annotated import Document, Marked
from retriever.engine.options import QueryOptions
from retriever.ontology.readers.hpo import hpo_path

_HEADER = "| Precision | Recall | Mention F1 | Exact F1 | Document F1 |\n" + "|---" * 6 + "|"
_ROUNDS = 3


def gsc_plus(file: Path) -> list[Document]:
    """Blocks of an id, the text, and lines of start, end, mention and concept."""
    documents = []
    for block in file.read_text(encoding="utf-8").strip().split("\n\n"):
        name, text, *lines = block.split("\n")
        cells = (line.split("\t") for line in lines)
        documents.append(Document(name, text, [Marked(int(start), int(end), *rest) for start, end, *rest in cells]))
    return documents


def ask(command: list[object], texts: list[str]) -> dict:
    done = subprocess.run(
        list(map(str, command)), input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def peer(work: Path, which: str) -> list[object]:
    python = python_with(["FastHPOCR==0.1.4", "pronto", "tqdm"], work / "v-fasthpocr")
    return [python, Path(__file__).with_name("annotation_peer.py"), hpo_path(), work / "fasthpocr", which]


def line(name: str, scores: dict) -> None:
    overlap = scores["overlap"]
    shares = overlap["precision"], overlap["recall"], overlap["f1"], scores["exact"]["f1"], scores["document"]["f1"]
    print(f"| {name} |", " | ".join(f"{100 * share:.1f}" for share in shares), "|", flush=True)


def on_gsc_plus(data: Path, work: Path, index: Path | None, split: str) -> None:
    engine, documents = open_index(index, "cpu"), gsc_plus(data / f"gsc_plus/documents/{split}.txt")
    print(f"| GSC+ {split}, {len(documents)} abstracts {_HEADER}")
    for nested in (True, False):
        for fast in (False, True):
            annotator = Annotator(engine, QueryOptions(fast=fast), nested)
            line("retriever" + " `--nested`" * nested + " `--fast`" * fast, evaluate_annotation(annotator, documents))
    gold = [{(m.start, m.end, m.label) for m in document.marked} for document in sought_in(documents, annotator)]
    for which in ("all", "longest"):
        found = ask(peer(work, which), [document.text for document in documents])["found"]
        line(f"FastHPOCR, {which} mentions", score(zip((set(map(tuple, own)) for own in found), gold, strict=True)))


def on_ncbi_disease(data: Path, work: Path, split: str) -> None:
    corpus, index = data / "ncbi-disease", work / "medic.idx"
    train, test = (corpus / f"pubtator/NCBI{part}set_corpus.txt" for part in ("train", split.replace("dev", "develop")))
    if not index.exists():
        retriever("build-index", corpus / "medic.tsv", "--examples", train, "-o", index)
    engine, documents = open_index(index, "cpu"), read_annotated(test)
    print(f"\n| NCBI-disease {split}, {len(documents)} abstracts {_HEADER}")
    line("Examples alone", evaluate_annotation(Annotator(engine, QueryOptions()), documents))
    for fast in (False, True):
        annotator = learned_from(Annotator(engine, QueryOptions(fast=fast)), [train])
        line("`--train`" + " `--fast`" * fast, evaluate_annotation(annotator, documents))


def timed(index: Path | None, fast: bool) -> None:
    """Annotate the texts on standard input once, as the peer's script does, so that no answer is remembered."""
    texts, start = json.load(sys.stdin), time.perf_counter()
    annotator = Annotator(open_index(index, "cpu", fast=fast), QueryOptions(fast=fast))
    annotator.annotate_texts(["Fever."])
    loaded = time.perf_counter()
    annotator.annotate_texts(texts)
    print(json.dumps({"start": loaded - start, "work": time.perf_counter() - loaded}))


def speed(data: Path, work: Path, index: Path | None) -> None:
    files = (data / f"gsc_plus/documents/{split}.txt" for split in ("dev", "test"))
    texts = [document.text for file in files for document in gsc_plus(file)]
    ours = [sys.executable, __file__, "--data", data, *(["--index", index] if index else []), "--timed"]
    systems = {"FastHPOCR": peer(work, "longest"), "retriever `--fast`": [*ours, "fast"], "retriever": [*ours, "full"]}
    rounds = [{name: ask(command, texts) for name, command in systems.items()} for _ in range(_ROUNDS)]
    rates = {name: len(texts) / median(each[name]["work"] for each in rounds) for name in systems}
    print(f"\n{machine()}\n\n| {len(texts)} abstracts | A second | Of FastHPOCR's | Start, s |\n" + "|---" * 4 + "|")
    for name, rate in rates.items():
        start = median(each[name]["start"] for each in rounds)
        print(f"| {name} | {rate:,.0f} | {rate / rates['FastHPOCR']:.2f} | {start:.1f} |")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where the peer and the indexes go")
    options.add_argument("--index", type=Path, help="an index of HPO, in place of the built-in one")
    options.add_argument("--split", choices=("dev", "test"), default="test")
    options.add_argument("--only", choices=("gsc", "ncbi", "speed"))
    options.add_argument("--timed", choices=("fast", "full"), help="run as one of the processes that are timed")
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    if arguments.timed:
        timed(arguments.index, arguments.timed == "fast")
        return
    if arguments.only in (None, "gsc"):
        on_gsc_plus(arguments.data, arguments.work, arguments.index, arguments.split)
    if arguments.only in (None, "ncbi"):
        on_ncbi_disease(arguments.data, arguments.work, arguments.split)
    if arguments.only in (None, "speed"):
        speed(arguments.data, arguments.work, arguments.index)


if __name__ == "__main__":
    main()
