"""How well texts are read: status in clinical sentences, laboratory items with their context, and medications.

Each set is halved by text. Settings were chosen on one half, and this scores the other.
"""

import csv
import hashlib
import json
import logging
import re
import subprocess
from pathlib import Path
from statistics import fmean

from harness import parser, python_with

from retriever import Normalizer, Ontology
from retriever.language.status import status_of

_PEER = Path(__file__).with_name("reading_peer.py")
_LABELS = {"absent": ("negation", "Negated"), "historical": ("temporality", "Historical")}
_LABELS |= {"hypothetical": ("temporality", "Not particular")}


def held_out(path: Path, column: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        rows = csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row for row in rows if hashlib.md5(row[column].lower().encode()).digest()[0] % 2]


def place_of(row: dict[str, str]) -> tuple[int, int] | None:
    """Where the sentence has its condition, in capitals if it can be found so."""
    pattern = r"\s+".join(map(re.escape, row["condition"].upper().split()))
    found = re.search(pattern, row["sentence"]) or re.search(pattern, row["sentence"], re.IGNORECASE)
    return found.span() if found else None


def assertions(data: Path, work: Path) -> None:
    """A condition that its sentence does not have counts as present, for both systems."""
    rows = held_out(data / "assertions/sentences.tsv", "sentence")
    asked = [(row["sentence"], *place) for row in rows if (place := place_of(row))]
    peer = [python_with(["medspacy==1.3.1"], work / "v-medspacy"), _PEER]
    theirs = subprocess.run(peer, input=json.dumps(asked), stdout=subprocess.PIPE, text=True, check=True).stdout
    print(f"| {len(rows)} sentences, {len(asked)} with their condition | Rows | retriever | medspaCy |\n" + "|---" * 4)
    for status, (column, label) in _LABELS.items():
        gold, cells = [row[column] == label for row in rows], []
        for answers in (iter([status_of(*each)] for each in asked), iter(json.loads(theirs))):
            said = [bool(place_of(row)) and status in next(answers) for row in rows]
            hits = sum(a and b for a, b in zip(said, gold, strict=True))
            cells.append(f"{200 * hits / (sum(said) + sum(gold)):.1f}")
        print(f"| F1 for `{status}` | {sum(gold)} |", " | ".join(cells), "|")


def line(name: str, results: list, right: list[bool]) -> None:
    auto = [hit for result, hit in zip(results, right, strict=True) if result.decision == "auto"]
    shares = (
        f"{100 * fmean(right):.1f}",
        f"{100 * len(auto) / len(right):.1f}",
        f"{100 * fmean(auto):.1f}" if auto else "-",
    )
    print(f"| {name} | {len(right)} |", " | ".join(shares), "|")


def labs(data: Path) -> None:
    rows = held_out(data / "labs/items.tsv", "text")
    normalizer = Normalizer.build(Ontology.load(data / "labs/concepts.tsv"))
    texts, context = [row["text"] for row in rows], [{key: row[key] for key in ("fluid", "unit")} for row in rows]
    pasted = [" ".join((row["text"], row["fluid"], row["unit"])) for row in rows]
    for name, given, own in (("alone", texts, None), ("pasted together", pasted, None), ("as context", texts, context)):
        results = normalizer.normalize(given, context=own)
        right = [result.concept_id == row["concept"] for result, row in zip(results, rows, strict=True)]
        line(f"Laboratory items, {name}", results, right)


def drugs(data: Path) -> None:
    rows = held_out(data / "drugs/verbatims.tsv", "text")
    results = Normalizer.build(Ontology.load(data / "drugs/substances.tsv")).normalize([row["text"] for row in rows])
    line("Medications", results, [r.concept_name == row["concept"] for r, row in zip(results, rows, strict=True)])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where the peer is installed")
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    assertions(arguments.data, arguments.work)
    print("\n| No examples | Rows | Accuracy | Share `auto` | Its precision |\n" + "|---" * 5)
    labs(arguments.data)
    drugs(arguments.data)


if __name__ == "__main__":
    main()
