"""Miscode 5% of a corpus's examples on purpose, half of them to a near concept and half to any.

Prints a Markdown table of how many of them the audit finds, and of what they cost in accuracy if they stay.
"""

from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np
from corpora import Task, tasks
from harness import parser

from retriever import Normalizer, Ontology, evaluate
from retriever.datasets.coding import label_keys
from retriever.datasets.example import Example
from retriever.datasets.table import Layout, read_examples
from retriever.eval.audit import audit
from retriever.ontology.labels import Labels

CORPORA = ("NCBI-disease", "SMM4H")
SHARE = 0.05
NEAR = 5  # A near concept is one of these many, by the cosine of the names.


def miscoded(examples: list[Example], normalizer: Normalizer, seed: int) -> tuple[list[Example], list[Example]]:
    """The same rows with some labels changed, and the changed rows, every second of which went to a near concept."""
    concepts, labels, random = list(normalizer.ontology), Labels(normalizer.ontology), Random(seed)
    place = {concept.id: at for at, concept in enumerate(concepts)}
    names = normalizer.encode([concept.name for concept in concepts])
    keys = [label_keys(example, labels) for example in examples]
    single = [row for row, own in enumerate(keys) if len(own) == 1 and own <= place.keys()]
    rows, chosen = list(examples), random.sample(single, round(SHARE * len(examples)))
    for turn, row in enumerate(chosen):
        own = place[min(keys[row])]
        others = [at for at in np.argsort(-(names @ names[own]), kind="stable").tolist() if at != own]
        wrong = random.choice(others[:NEAR] if turn % 2 else others)
        rows[row] = replace(examples[row], label=concepts[wrong].id)
    return rows, [rows[row] for row in chosen]


def measure(task: Task, work: Path, seeds: int) -> None:
    ontology, examples = Ontology.load(task.ontology), read_examples(task.examples, Layout())
    folder = work / f"{task.name}.idx"
    clean = Normalizer.build(ontology, examples, output=folder, overwrite=True)
    before, runs = evaluate(clean, task.test).overall.accuracy, []
    for seed in range(seeds):
        rows, changed = miscoded(examples, clean, seed)
        normalizer = Normalizer.build(ontology, rows, model=folder)
        top = {id(suspect.example) for suspect in audit(normalizer._engine, rows)[: len(rows) // 10]}
        found = [id(example) in top for example in changed]
        after = evaluate(normalizer, task.test).overall.accuracy
        runs.append((mean(found), mean(found[1::2]), after, before - after))
    spans = (f"{100 * mean(own):.1f} ({100 * min(own):.1f} to {100 * max(own):.1f})" for own in zip(*runs, strict=True))
    found, near, after, fall = spans
    print(
        f"| {task.name} | {len(changed)} of {len(rows):,} | {found} | {near} | {100 * before:.1f} | {after} | {fall} |"
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("miscoding"), help="where indexes are kept")
    options.add_argument("--corpus", action="append", choices=CORPORA, help="run only these")
    options.add_argument("--seeds", type=int, default=3, help="how often to miscode each corpus")
    arguments = options.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| Corpus | Rows changed | In the top tenth | Of the near ones | Accuracy before | After | Fall |")
    print("|" + "---|" * 7)
    for corpus in arguments.corpus or CORPORA:
        measure(tasks(corpus, arguments.data, arguments.work)[0], arguments.work, arguments.seeds)


if __name__ == "__main__":
    main()
