"""`--preset sapbert` beside the same recipe rebuilt from outside (own_sapbert.py), with OP and FT on CADEC's run_0."""

import logging
from pathlib import Path

from harness import machine, parser
from own_sapbert import RECIPE

import retriever


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where finished cells are kept")
    arguments = options.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("retriever").setLevel(logging.INFO)
    comparison = retriever.cross_evaluate(
        arguments.data / "reactions/vocabulary.tsv",
        {"CADEC": arguments.data / "cadec"},
        splits="run_0",
        recipes={"sapbert": "sapbert", "own": RECIPE},
        strategies=["op+ft", "untrained"],
        lexicon="none",
        folds=0,
        work=arguments.work,
    )
    print(machine(), comparison, sep="\n")


if __name__ == "__main__":
    main()
