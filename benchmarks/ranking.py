"""The whole system on each corpus with a trained encoder, as a Markdown table.

CADEC and SMM4H go through `cross-eval`. Every result is kept in --work, so repeating the command resumes it.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from corpora import Task, tasks
from harness import evaluate, parser, retriever

CORPORA = ("reactions", "GSC+", "NCBI-disease")
TRAINING = {"GSC+": "op", "NCBI-disease": "op+ft"}


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def reactions(data: Path, work: Path) -> None:
    grid = [data / "reactions/vocabulary.tsv", "--work", work, "--json"]
    grid += ["--dataset", f"CADEC={data / 'cadec'}", "--dataset", f"SMM4H={data / 'smm4h'}"]
    for row in json.loads(retriever("cross-eval", *grid, "--strategy", "op+ft", "--split", "run_0"))["rows"]:
        if row["ranking"] == "full":
            shares = [row[subset]["accuracy"]["mean"] for subset in ("overall", "out")]
            shares += [row["auto_coverage"], row["auto_precision"]]
            name = row["train"] + (f" to {row['test']}" if row["test"] != row["train"] else "")
            line(f"{name}, `run_0`", row["strategy"], *map(percent, shares), f"{row['calibration_error']:.3f}")


def pretrained(work: Path) -> Path:
    folder = work / "hpo.idx"
    if not (folder / "manifest.json").exists():
        retriever("train", "hpo", "-o", folder, "--resume")
    return folder


def scores(task: Task, strategy: str, work: Path) -> dict:
    kept = work / f"{task.name} {strategy}.json"
    if not kept.exists():
        inputs = [task.ontology, *(word for file in task.examples for word in ("--examples", file))]
        inputs += ["--model", pretrained(work)]
        with TemporaryDirectory(dir=work) as scratch:
            command = ["train", "--strategy", "ft"] if strategy == "op+ft" else ["build-index"]
            retriever(*command, *inputs, "-o", Path(scratch) / "index")
            kept.write_text(json.dumps(evaluate(Path(scratch) / "index", task.test)))
    return json.loads(kept.read_text())


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where results are kept")
    options.add_argument("--corpus", action="append", choices=CORPORA, help="run only these")
    arguments = options.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    line("Test set", "Encoder", "Overall", "OUT", "Share `auto`", "Its precision", "Calibration error")
    print("|" + "---|" * 7)
    for corpus in arguments.corpus or CORPORA:
        if corpus == "reactions":
            reactions(arguments.data, work)
            continue
        (task,) = tasks(corpus, arguments.data, work)
        run = scores(task, TRAINING[corpus], work)
        shares = [run[subset]["accuracy"] for subset in ("overall", "out")]
        shares += [run["auto"]["coverage"], run["auto"]["precision"]]
        line(corpus, TRAINING[corpus], *map(percent, shares), f"{run['calibration']['error']:.3f}")


if __name__ == "__main__":
    main()
