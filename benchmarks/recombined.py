"""As many distinct names or texts as a benchmark wants, made from real ones."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from retriever import Ontology
from retriever.datasets.table import Layout, read_examples
from retriever.language.folding import fold


def recombined(real: Iterable[str], seed: int = 0) -> Iterator[str]:
    """Without end: the first words of one real text and the last words of another, both cut at random places."""
    seen, chance = {*real}, random.Random(seed)
    words = [text.split() for text in sorted(seen)]
    while True:
        first, second = chance.choice(words), chance.choice(words)
        text = " ".join(first[: chance.randint(1, len(first))] + second[chance.randrange(len(second)) :])
        if text not in seen:
            seen.add(text)
            yield text


def real_names(data: Path) -> list[str]:
    """The distinct names and synonyms of HPO, MEDIC and the reaction vocabulary."""
    ontologies = map(Ontology.load, ("hpo", data / "ncbi-disease/medic.tsv", data / "reactions/vocabulary.tsv"))
    terms = (text for o in ontologies for c in o for text in (c.name, *(synonym.text for synonym in c.synonyms)))
    return sorted(set(map(fold, terms)) - {""})


def real_mentions(data: Path, part: str) -> list[str]:
    """The distinct mentions of the "train" or "test" files of CADEC and SMM4H (`run_0`) and NCBI-disease."""
    files = [data / f"cadec/run_0/{part}.csv", data / f"smm4h/run_0/{part}.csv", data / f"ncbi-disease/{part}.tsv"]
    return sorted({fold(row.text) for row in read_examples(files, Layout())} - {""})
