"""The readers on real and on large files: one ontology in two formats, a raw corpus, and an invented MRCONSO."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from harness import evaluate, machine, parser, retriever

from retriever import Ontology

PARTS = ("formats", "pubtator", "umls")
# One process for each reading, which reports its own time and peak memory. The floor is a plain loop over the lines.
READER = """
import json, resource, sys, time
from retriever import Ontology
import retriever.ontology.readers.detection, scipy.sparse.csgraph
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
before, start = peak(), time.perf_counter()
for line in open(sys.argv[1], encoding="utf-8"):
    line.split("|")
floor, start = time.perf_counter() - start, time.perf_counter()
ontology = Ontology.load(sys.argv[1], vocabularies=sys.argv[2:])
names = sum(1 + len(concept.synonyms) for concept in ontology)
print(json.dumps([names, time.perf_counter() - start, floor, peak() - before]))
"""


def formats(data: Path) -> None:
    obo, graphs = (Ontology.load(data / "formats" / name) for name in ("symp.obo", "symp.json"))
    same = all(own(obo) == own(graphs) for own in (list, lambda o: o.groups, lambda o: o.obsolete, repr))
    print(f"{obo} and {len(obo.obsolete)} obsolete terms: {'the same' if same else 'NOT the same'} from both files")


def pubtator(data: Path, scratch: Path) -> None:
    corpus, index = data / "ncbi-disease", scratch / "index"
    train, dev, test = (corpus / f"pubtator/NCBI{part}set_corpus.txt" for part in ("train", "develop", "test"))
    retriever(
        "build-index", corpus / "medic.tsv", "--examples", train, "--examples", dev, "--lexicon", "none", "-o", index
    )
    for title, column in (("abbreviations expanded", "text"), ("test mentions as written", "mention")):
        scores = evaluate(index, test, "--text-column", column, "--predictions", scratch / "rows.csv")["overall"]
        with (scratch / "rows.csv").open(encoding="utf-8-sig", newline="") as stream:
            strict = fmean(
                row["correct"] == "1" and row["type"] != "CompositeMention" for row in csv.DictReader(stream)
            )
        print(f"{title}: {scores['accuracy']:.1%} of {scores['n']}; {strict:.1%} if every composite counts as wrong")


def write_atoms(path: Path, count: int) -> None:
    """Five atoms a concept. The first 50,000 rows are of the source FEW, and every tenth row after them of TENTH."""
    random = Random(0)
    words = ["".join(random.choices("abcdefghilmnoprstu", k=random.randint(4, 11))) for _ in range(20_000)]
    with path.open("w", encoding="utf-8") as stream:
        for row in range(count):
            source = "FEW" if row < 50_000 else "TENTH" if row // 5 % 10 == 0 else "REST"
            text, status = " ".join(random.choices(words, k=3)), "S" if row % 5 else "P"
            stream.write(f"C{row // 5:07}|ENG|{status}|L{row}|PF|S{row}|Y|A{row}||||{source}|PT|{row}|{text}|0|N||\n")


def umls(scratch: Path) -> None:
    print(f"{machine()}\n| Rows | Names kept | Seconds | Times a loop that only splits the lines | Memory (MB) |")
    print("|---|---|---|---|---|")
    for count in (1_250_000, 5_000_000):
        write_atoms(path := scratch / "MRCONSO.RRF", count)
        for sources in (["FEW"], ["FEW", "TENTH"]):
            done = subprocess.run([sys.executable, "-c", READER, path, *sources], check=True, stdout=subprocess.PIPE)
            names, seconds, floor, memory = json.loads(done.stdout)
            print(f"| {count:,} | {names:,} | {seconds:.1f} | {seconds / floor:.1f} | {memory:.0f} |", flush=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--part", action="append", choices=PARTS, help="run only these")
    arguments = options.parse_args()
    chosen = arguments.part or PARTS
    with TemporaryDirectory() as scratch:
        if "formats" in chosen:
            formats(arguments.data)
        if "pubtator" in chosen:
            pubtator(arguments.data, Path(scratch))
        if "umls" in chosen:
            umls(Path(scratch))


if __name__ == "__main__":
    main()
