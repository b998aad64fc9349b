"""The progress of a run, and how it is saved to a checkpoint and loaded again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from retriever.io.store import read_manifest, writing

_VERSION = 1

Tensors = dict[str, Tensor]


@dataclass
class Progress:
    """The state of a run, apart from its tensors. The fields from `epoch` on describe the current stage."""

    records: list[dict[str, Any]] = field(default_factory=list)
    finished: list[dict[str, Any]] = field(default_factory=list)  # A summary of each finished stage.
    seconds: float = 0.0
    epoch: int = 0
    step: int = 0
    began: float = 0.0  # `seconds` at the first step.
    position: int = 0  # The next batch of `plan`.
    # The epoch's batches are kept, since they were mined with weights that a resumed run no longer has.
    plan: list[Any] | None = None
    recent: list[tuple[float, float]] = field(default_factory=list)  # Losses and gradient norms not yet recorded.
    scaler: dict[str, Any] = field(default_factory=dict)

    def restart_stage(self) -> "Progress":
        """Return the progress as it was before the current stage began."""
        done = {summary["stage"] for summary in self.finished}
        return Progress([record for record in self.records if record["stage"] in done], self.finished, self.seconds)

    def finish_stage(self, summary: dict[str, Any]) -> "Progress":
        """Return the progress at the start of the next stage."""
        return Progress(self.records, [*self.finished, summary], self.seconds)


def save_checkpoint(
    folder: Path, identity: Mapping[str, Any], progress: Progress, groups: Mapping[str, Tensors]
) -> None:
    """Save the progress and named groups of tensors. A kill during the write leaves the previous checkpoint."""
    with writing(folder, identity, overwrite=True) as writer, writer.part("checkpoint", _VERSION, {}) as part:
        (part / "progress.json").write_text(json.dumps(vars(progress)), encoding="utf-8")
        for name, tensors in groups.items():
            try:
                save_file(
                    {key: value.detach().cpu().contiguous() for key, value in tensors.items()},
                    part / f"{name}.safetensors",
                )
            except SafetensorError as error:
                raise OSError(str(error)) from error


def load_checkpoint(folder: Path) -> tuple[Progress, dict[str, Tensors]]:
    """Load the progress and the groups of tensors that `save_checkpoint` wrote."""
    part = read_manifest(folder).part("checkpoint").open(_VERSION)
    progress = Progress(**json.loads((part / "progress.json").read_bytes()))
    # Cloned, so that no file stays mapped when the next checkpoint replaces this one.
    return progress, {
        path.stem: {key: value.clone() for key, value in load_file(path).items()} for path in part.glob("*.safetensors")
    }
