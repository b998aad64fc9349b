"""What speed costs: the untrained system in float32, in int8, with --fast, and with model2vec's static encoder.

Each corpus has its first split or fold. Every result is kept in --work, so repeating the command resumes it.
"""

import json
from pathlib import Path
from statistics import fmean

from corpora import Task, tasks
from harness import evaluate, parser, retriever
from speed_peers import distilled_by_model2vec

CORPORA = ("CADEC", "SMM4H", "NCBI-disease", "AskAPatient", "GSC+")
MODES = ("float32", "int8", "fast", "model2vec")
_MEASURES = (
    ("overall", "accuracy", 100, 1),
    ("auto", "coverage", 100, 1),
    ("auto", "precision", 100, 1),
    ("calibration", "error", 1, 3),
)


def scores(task: Task, mode: str, work: Path) -> dict:
    """Fast mode uses the int8 index, so it must follow that."""
    kept, index = work / "modes" / f"{task.name} {mode}.json", work / "modes" / mode.replace("fast", "int8")
    if not kept.exists():
        if mode != "fast":
            model = ("--model", distilled_by_model2vec(work / "speed")[0]) if mode == "model2vec" else ("--dtype", mode)
            examples = (word for file in task.examples for word in ("--examples", file))
            retriever("build-index", task.ontology, *examples, *model, "-o", index, "--overwrite")
        kept.write_text(json.dumps(evaluate(index, task.test, *["--fast"] * (mode == "fast"))))
    return json.loads(kept.read_text())


def line(name: str, runs: list[list[float]]) -> None:
    cells = (
        " / ".join(f"{scale * run[at]:.{digits}f}" for run in runs) for at, (*_, scale, digits) in enumerate(_MEASURES)
    )
    print("|", " | ".join([name, *cells]), "|", flush=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where results are kept")
    arguments = options.parse_args()
    work, rows = arguments.work.absolute(), []
    (work / "modes").mkdir(parents=True, exist_ok=True)
    print(f"| {' / '.join(MODES)} | Accuracy | Share `auto` | Its precision | Calibration error |\n" + "|---" * 5 + "|")
    for corpus in CORPORA:
        runs = [scores(tasks(corpus, arguments.data, work / "modes")[0], mode, work) for mode in MODES]
        rows.append([[run[group][key] for group, key, *_ in _MEASURES] for run in runs])
        line(corpus, rows[-1])
    line("Mean", [[fmean(values) for values in zip(*own, strict=True)] for own in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
