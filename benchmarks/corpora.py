"""Each corpus as the files that a user would give: an ontology, examples and a test file."""

import csv
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Task:
    name: str
    ontology: Path | str
    examples: list[Path]
    test: Path


def tasks(corpus: str, data: Path, work: Path) -> list[Task]:
    """One task for each split or fold."""
    if corpus == "GSC+":
        return [Task(corpus, "hpo", [], data / "gsc_plus/test.tsv")]
    if corpus == "NCBI-disease":
        medic, train, dev, test = (data / f"ncbi-disease/{name}.tsv" for name in ("medic", "train", "dev", "test"))
        return [Task(corpus, medic, [train, dev], test)]
    if corpus == "AskAPatient":
        return _ask_a_patient(data / "askapatient", work / "askapatient")
    return [
        Task(f"{corpus} {split.name}", data / "reactions/vocabulary.tsv", [split / "train.csv"], split / "test.csv")
        for split in sorted((data / corpus.lower()).glob("run_*"))
    ]


def _ask_a_patient(source: Path, target: Path) -> list[Task]:
    """Its files have no header, and mix UTF-8 with Latin-1. The concepts are those of all files."""
    target.mkdir(parents=True, exist_ok=True)
    names = {}
    for path in sorted(source.glob("AskAPatient.fold-*.txt")):
        rows = [_decode(line).split("\t") for line in path.read_bytes().splitlines()]
        names |= {concept: name for concept, name, _ in rows}
        _write(target / f"{path.stem}.csv", ("text", "concept"), [(text, concept) for concept, _, text in rows])
    _write(target / "concepts.csv", ("id", "name"), sorted(names.items()))
    return [
        Task(f"AskAPatient {fold}", target / "concepts.csv", [train, validation], test)
        for fold in range(10)
        for train, validation, test in [
            [target / f"AskAPatient.fold-{fold}.{part}.csv" for part in ("train", "validation", "test")]
        ]
    ]


def _decode(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1")


def _write(path: Path, header: tuple[str, str], rows: list[tuple[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
