"""What int8 costs: accuracy and calibration of the whole untrained system on each corpus, beside float32."""

import json
from pathlib import Path
from statistics import fmean

from corpora import Task, tasks
from harness import evaluate, parser, retriever

from retriever.encoders.stored import DTYPES

CORPORA = ("CADEC", "SMM4H", "NCBI-disease", "AskAPatient", "GSC+")
_MEASURES = (("overall", "accuracy", 100, 2), ("auto", "precision", 100, 1), ("calibration", "error", 1, 3))


def scores(task: Task, dtype: str, work: Path) -> dict:
    kept, index = work / f"{task.name} {dtype}.json", work / dtype
    if not kept.exists():
        examples = (word for file in task.examples for word in ("--examples", file))
        retriever(
            "build-index", task.ontology, *examples, "--lexicon", "none", "--dtype", dtype, "-o", index, "--overwrite"
        )
        kept.write_text(json.dumps(evaluate(index, task.test)))
    return json.loads(kept.read_text())


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where results are kept")
    arguments = options.parse_args()
    work = arguments.work / "dtypes"
    work.mkdir(parents=True, exist_ok=True)
    print("| Test set | Accuracy | Precision of `auto` | Calibration error |\n|---|---|---|---|")

    def line(name: str, runs: list[list[float]]) -> None:
        cells = (
            " / ".join(f"{scale * run[at]:.{digits}f}" for run in runs)
            for at, (*_, scale, digits) in enumerate(_MEASURES)
        )
        print("|", " | ".join([name, *cells]), "|", flush=True)

    means = []
    for corpus in CORPORA:
        found = [[scores(task, dtype, work) for task in tasks(corpus, arguments.data, work)] for dtype in DTYPES]
        means.append([[fmean(run[group][key] for run in own) for group, key, *_ in _MEASURES] for own in found])
        line(corpus, means[-1])
    line("Mean", [[fmean(values) for values in zip(*own, strict=True)] for own in zip(*means, strict=True)])


if __name__ == "__main__":
    main()
