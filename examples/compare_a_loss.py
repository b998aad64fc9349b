"""Compare a loss of your own with multi-similarity: fine-tune with each, and test both on the same rows.

From the checkout: python examples/compare_a_loss.py docs/samples
"""

import argparse
from pathlib import Path

import torch

import retriever


class SoftMarginLoss(torch.nn.Module):
    """Pulls the cosine of each positive pair above a margin, and pushes that of each negative pair below it."""

    def __init__(self, margin: float = 0.5, scale: float = 10.0) -> None:
        super().__init__()
        self.margin, self.scale = margin, scale

    def forward(self, vectors: torch.Tensor, labels: torch.Tensor, pairs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        # Without a miner, these are the row numbers of all positive pairs and of all true negative pairs.
        anchors, positives, other_anchors, negatives = pairs
        unit = torch.nn.functional.normalize(vectors)
        logits = self.scale * (unit @ unit.T - self.margin)
        pull = torch.nn.functional.softplus(-logits[anchors, positives])
        push = torch.nn.functional.softplus(logits[other_anchors, negatives])
        return (pull.sum() + push.sum()) / len(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with terms.csv, train.csv and test.csv")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    arguments = parser.parse_args()

    # Finished runs are kept in the folder cross-eval. After a change to the loss, only its own run is repeated.
    comparison = retriever.cross_evaluate(
        arguments.data / "terms.csv",
        {"sample": arguments.data},
        recipes={"multi-similarity": {"loss": "multi-similarity"}, "soft margin": {"loss": SoftMarginLoss()}},
        models=arguments.model,
        strategies="ft",
        folds=0,
    )
    scores = comparison.to_frame().set_index(["ranking", "recipe"])
    print(scores.filter(regex="overall_(accuracy_mean|difference)").round(2).to_string())


if __name__ == "__main__":
    main()
