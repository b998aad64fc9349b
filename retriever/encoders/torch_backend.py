"""Encode with sentence-transformers: on a GPU, or where a model does not export to ONNX."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from retriever.encoders.encoder import Vectors, may_exceed, mostly_known
from retriever.encoders.loading import open_folder, prefix_of
from retriever.errors import RetrieverError

logger = logging.getLogger(__name__)


def pick_device(wanted: str) -> str:
    """The torch device for "auto", "cpu", "cuda", "cuda:N" or "mps"."""
    wanted = str(wanted)  # A caller may give a torch.device.
    present = {"cuda": 0, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    # torch counts the GPUs without starting CUDA, so it also counts those whose driver is too old.
    if wanted.startswith(("auto", "cuda")) and (count := torch.cuda.device_count()):
        fault = f"There is a GPU, but torch {torch.__version__} cannot start CUDA, as when the driver is too old"
        if torch.cuda.is_available():
            present["cuda"] = count
        elif wanted == "auto":
            logger.warning("%s. Using the CPU.", fault, extra={"once": True})
        else:
            raise RetrieverError(f"{fault}. Update the driver, install a torch that suits it, or use --device cpu.")
    if wanted == "auto":
        return next(kind for kind, count in present.items() if count)
    kind, _, number = wanted.partition(":")
    if kind not in present or not (number or "0").isdecimal():
        raise RetrieverError(f"Unknown --device {wanted!r}. Choose auto, cpu, cuda, cuda:N or mps.")
    if int(number or 0) >= present[kind]:
        raise RetrieverError(f"torch {torch.__version__} finds no device {wanted!r} here. Use --device cpu or auto.")
    return wanted


class TorchEncoder:
    """A `TextEncoder` that runs the sentence-transformers model in `folder`."""

    def __init__(self, folder: Path, device: str, unknown_id: int | None = None) -> None:
        self._model = open_folder(folder, device)
        self._batch_size = 64 if device == "cpu" else 256
        self._lock = threading.Lock()  # The tokenizer changes its own settings on each call.
        self._unknown_id = unknown_id

    def can_read(self, text: str) -> bool:
        if self._unknown_id is None:
            return True
        with self._lock:
            tokens = self._model.tokenizer.encode(text, add_special_tokens=False, truncation=True)
        return mostly_known(tokens, self._unknown_id)

    def cuts(self, text: str) -> bool:
        text, limit = prefix_of(self._model) + text, self._model.max_seq_length
        if not limit or not may_exceed(text, limit):
            return False
        with self._lock:
            return len(self._model.tokenizer.encode(text, truncation=True, max_length=limit + 1)) > limit

    def encode(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            vectors = self._model.encode(
                list(texts), batch_size=self._batch_size, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, dtype=np.float32)
