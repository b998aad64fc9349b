"""Training speed against SentenceTransformerTrainer: the same model, triplets, batch size and loss.

The peer needs `pip install datasets`. Mining and validation are left out on both sides.
"""

import math
import time
from dataclasses import replace
from tempfile import TemporaryDirectory

import torch
from datasets import Dataset
from harness import machine, parser
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

from retriever import Ontology
from retriever.contrastive.recipe import Recipe
from retriever.datasets.table import Layout, read_examples
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.encoders.loading import open_folder
from retriever.encoders.resolve import find_encoder
from retriever.training.contrastive_task import TrainableEncoder
from retriever.training.hardware import Hardware
from retriever.training.holdout import fine_tuning_data
from retriever.training.job import Job, loop_settings
from retriever.training.loop import Hooks, Loop
from retriever.training.state import Progress


def ours(job: Job, steps: int, plan: list | None = None) -> tuple[float, list]:
    hardware = Hardware("cpu")
    head = TrainableEncoder(job, hardware)
    objective, task = head.objective, head.task(fine_tuning_data(job.ontology, job.coded, job.recipe))
    plan = plan or task.plan(0)[:steps]
    hooks = Hooks(time.monotonic, lambda record: None, lambda: False, lambda state, groups: None)
    loop = Loop(objective, task, loop_settings(job.recipe, "ft"), hardware, Progress(plan=plan), hooks)
    start = time.perf_counter()
    loop.run(math.inf)
    return time.perf_counter() - start, plan


def peer(job: Job, plan: list, *, bf16: bool, tuned: bool) -> float:
    model = open_folder(job.start.weights.folder, "cpu")
    if tuned:
        model.transformers_model.get_input_embeddings().requires_grad_(False)
        model.transformers_model.set_attn_implementation("eager")
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
    rows = [
        {"anchor": s.anchor.text, "positive": s.other.text, "negative": s.negatives[0].text} for b in plan for s in b
    ]
    with TemporaryDirectory() as scratch:
        settings = SentenceTransformerTrainingArguments(
            scratch,
            num_train_epochs=1,
            per_device_train_batch_size=job.recipe.ft_batch_size,
            use_cpu=True,
            bf16=bf16,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        loss = MultipleNegativesRankingLoss(model, scale=1 / job.recipe.temperature)
        trainer = SentenceTransformerTrainer(model, settings, Dataset.from_list(rows), loss=loss)
        return trainer.train().metrics["train_runtime"]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--steps", type=int, default=40)
    arguments = options.parse_args()
    ontology = Ontology.load(arguments.data / "reactions/vocabulary.tsv")
    examples = read_examples([arguments.data / "cadec/run_0/train.csv"], Layout())
    job = Job(ontology, examples, (), find_encoder(DEFAULT_MODEL), Recipe(ft_epochs=1, validation=0))
    plan, lines, own = None, [machine()], {}
    # Ours go first, since the peer leaves its precision in accelerate's global state.
    for dtype in ("bfloat16", "float32"):
        own[dtype], plan = ours(replace(job, recipe=replace(job.recipe, dtype=dtype)), arguments.steps, plan)
    for dtype, seconds in own.items():
        pairs = sum(map(len, plan))
        lines.append(f"{dtype}: retriever {pairs / seconds:.0f} pairs/s")
        for tuned, name in ((False, "as it comes"), (True, "with our frozen words, eager attention and no dropout")):
            theirs = peer(job, plan, bf16=dtype == "bfloat16", tuned=tuned)
            lines.append(
                f"  the peer {name}: {pairs / theirs:.0f} pairs/s, so we are {theirs / seconds:.2f} times as fast"
            )
    print("\n".join(lines))


if __name__ == "__main__":
    main()
