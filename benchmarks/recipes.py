"""Samplers, negatives and losses, each fine-tuned for two epochs on three quarters of the documents of CADEC's run_0
training file and scored on the rest. The test file is not read."""

import csv
import json
from pathlib import Path
from random import Random

from harness import parser, retriever

RECIPES = (
    "default",
    "loss=multi-similarity",
    "loss=circle",
    "loss=triplet",
    "ft_example_pairs=0",
    "negatives=hierarchy",
    "negatives=none",
    "sampler=sapbert",
    "sampler=coder",
)


def write_split(source: Path, folder: Path) -> None:
    with source.open(encoding="utf-8", newline="") as stream:
        rows = [(row["ae"], row["term"], row["samp_id"]) for row in csv.DictReader(stream)]
    documents = sorted({row[2] for row in rows})
    held = set(Random(0).sample(documents, len(documents) // 4))
    folder.mkdir(parents=True, exist_ok=True)
    for name, is_held in (("train.csv", False), ("test.csv", True)):
        with (folder / name).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(
                [("text", "concept", "document"), *(r for r in rows if (r[2] in held) == is_held)]
            )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where finished cells are kept")
    options.add_argument("--recipe", action="append", help="run only these")
    arguments = options.parse_args()
    split = arguments.work / "cadec-held-out"
    write_split(arguments.data / "cadec/run_0/train.csv", split)
    # The last weights are kept, since the quarter that is held out here takes the place of validation.
    names = {f"{name},validation=0,epochs=2": name for name in arguments.recipe or RECIPES}
    grid = [arguments.data / "reactions/vocabulary.tsv", "--dataset", split, "--work", arguments.work, "--folds", 0]
    grid += ["--strategy", "untrained", "--strategy", "ft", "--baseline", 2, "--json"]
    grid += [word for name in names for word in ("--recipe", name)]
    rows = json.loads(retriever("cross-eval", *grid, "--lexicon", "none"))["rows"]
    print(f"{rows[0]['overall']['n']} rows, {rows[0]['out']['n']} of them OUT")
    print("| Recipe | IN | OUT | Overall | Against the first |\n|" + "---|" * 5)
    for row in (row for row in rows if row["ranking"] == "names"):
        shares = [f"{100 * scores['accuracy']['mean']:.1f}" for scores in (row["in"], row["out"], row["overall"])]
        gap = row["overall"]["difference"]
        interval = "{:+.1f} ({:+.1f}, {:+.1f})".format(*(100 * value for value in gap.values())) if gap else "-"
        name = f"`{names[row['recipe']]}`" if row["recipe"] in names else "untrained"
        print("|", " | ".join([name, *shares, interval]), "|")


if __name__ == "__main__":
    main()
