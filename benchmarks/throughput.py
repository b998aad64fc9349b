"""Texts a second with the learned ranker and with cosine ranking, on one index and the same distinct texts."""

import time

from harness import machine, parser

from retriever import Normalizer, Ontology
from retriever.datasets.table import Layout, read_examples
from retriever.folding import fold


def main() -> None:
    data = parser(__doc__).parse_args().data
    examples = read_examples([data / "cadec/run_0/train.csv"], Layout())
    normalizer = Normalizer.build(Ontology.load(data / "reactions/vocabulary.tsv"), examples)
    tests = read_examples([data / "cadec/run_0/test.csv", data / "smm4h/run_0/test.csv"], Layout())
    texts = list(dict.fromkeys(fold(row.text) for row in tests))
    seconds: dict[str, list[float]] = {"cosine": [], "learned": []}
    for _ in range(5):
        for ranker, own in seconds.items():
            start = time.perf_counter()
            normalizer.normalize(texts, ranker=ranker)
            own.append(time.perf_counter() - start)
    cosine, learned = (len(texts) / sorted(own)[2] for own in seconds.values())
    print(machine())
    print(f"{len(texts):,} texts: cosine {cosine:,.0f} a second, learned {learned:,.0f}, ratio {learned / cosine:.2f}")


if __name__ == "__main__":
    main()
