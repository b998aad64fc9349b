"""The device, the precision and the processes of a run."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, InitProcessGroupKwargs, broadcast_object_list

from retriever.encoders.torch_backend import pick_device
from retriever.errors import RetrieverError

T = TypeVar("T")


class Hardware:
    """The device that this process trains on, and its link to the other processes under torchrun."""

    def __init__(self, device: str) -> None:
        kind, _, number = pick_device(device).partition(":")
        launched = int(os.environ.get("WORLD_SIZE", "1")) > 1
        if launched and kind == "mps":
            kind = "cpu"  # MPS has no way for processes to share a run.
        if launched and number:
            raise RetrieverError("Under torchrun each process takes a GPU of its own. Use --device cuda.")
        handlers = [DistributedDataParallelKwargs(find_unused_parameters=True)]
        if launched:  # The other processes wait while the first builds the index.
            handlers.append(InitProcessGroupKwargs("gloo" if kind == "cpu" else None, timeout=timedelta(hours=24)))
        # Without cpu=True, the processes that torchrun starts on a CPU would each train alone. A lone process
        # leaves it off, since accelerate refuses it once an earlier run in that process has used a GPU.
        # Mixed precision is off here because only the encoder runs at low precision, never the loss.
        self.accelerator: Any = Accelerator(
            cpu=launched and kind == "cpu", device_placement=False, mixed_precision="no", kwargs_handlers=handlers
        )
        named = torch.device(kind, int(number)) if number else torch.device(kind)
        self.device = self.accelerator.device if launched and kind != "cpu" else named
        self.processes: int = self.accelerator.num_processes
        self.rank: int = self.accelerator.process_index

    def dtype(self, wanted: str) -> torch.dtype:
        """Resolve `auto` to mixed precision where the hardware has it. Emulated bfloat16 is slower than float32."""
        if wanted != "auto":
            return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}[wanted]
        if self.device.type == "cuda":
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        native = self.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
        return torch.bfloat16 if native else torch.float32

    def dtype_name(self, wanted: str) -> str:
        return str(self.dtype(wanted)).removeprefix("torch.")

    def broadcast(self, value: T) -> T:
        """Return the first process's value in every process."""
        agreed: T = broadcast_object_list([value])[0]
        return agreed

    def mean(self, value: torch.Tensor) -> float:
        """Average a value over the processes, each of which may hold only its share of a loss."""
        return float(self.accelerator.reduce(value.detach(), "mean"))

    def run_on_first(self, work: Callable[[], T]) -> T:
        """Run `work` in the first process. The others wait, and get its result or its error."""
        result, message = None, None
        if self.rank == 0:
            try:
                result = work()
            except RetrieverError as error:
                message = str(error)
        result, message = self.broadcast((result, message))
        if message is not None:
            raise RetrieverError(message)
        return result  # type: ignore[return-value]
