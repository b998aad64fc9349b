"""Accuracy of cosine ranking with an untrained encoder, as a Markdown table."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import evaluate, parser, retriever

from retriever.encoders.checkpoints import DEFAULT_MODEL

ALL = "name,synonym,example"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", default=DEFAULT_MODEL)
    arguments = options.parse_args()
    data = arguments.data
    reactions, ncbi = data / "reactions/vocabulary.tsv", data / "ncbi-disease"
    medic = [ncbi / "medic.tsv", "--examples", ncbi / "train.tsv", "--examples", ncbi / "dev.tsv"]
    runs = [
        *(
            (
                f"{name} `run_0`",
                [reactions, "--examples", split / "train.csv"],
                split / "test.csv",
                ["name", "name,synonym", ALL],
            )
            for name, split in (("CADEC", data / "cadec/run_0"), ("SMM4H", data / "smm4h/run_0"))
        ),
        ("GSC+", ["hpo"], data / "gsc_plus/test.tsv", ["name,synonym"]),
        ("NCBI-disease", medic, ncbi / "test.tsv", [ALL]),
        ("NCBI-disease, `--search ann`", [*medic, "--search", "ann"], ncbi / "test.tsv", [ALL]),
    ]
    print("| Test set | `--sources` | Overall | IN | OUT | New text | Accuracy@5 | Macro F1 |\n|" + "---|" * 8)
    for name, build, test, choices in runs:
        with TemporaryDirectory() as scratch:
            index = Path(scratch) / "index"
            retriever("build-index", *build, "--lexicon", "none", "--model", arguments.model, "-o", index)
            for sources in choices:
                scores = evaluate(index, test, "--ranker", "cosine", "--sources", sources)
                shares = [scores[subset]["accuracy"] for subset in ("overall", "in", "out", "new_text")]
                shares += [scores["overall"]["accuracy_at_5"], scores["overall"]["f1"]]
                cells = ["-" if share is None else f"{100 * share:.1f}" for share in shares]
                print("|", " | ".join([name, sources, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
