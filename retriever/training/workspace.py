"""The folder beside the index in which a run keeps its checkpoint and its metrics until it ends."""

import hashlib
import json
import logging
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from retriever.contrastive.recipe import current_name
from retriever.encoders.encoder import Vectors
from retriever.encoders.stored import METRICS
from retriever.errors import RetrieverError
from retriever.io.files import replacing, write_error
from retriever.io.store import MANIFEST, read_manifest
from retriever.runtime.messages import listed
from retriever.training.state import Progress, Tensors, load_checkpoint, save_checkpoint

logger = logging.getLogger(__name__)

_VECTORS = "vectors.npy"
_LOCK = "run.lock"
_MARK = "made-by-retriever"  # Only a folder with this file is ever deleted.
_CHECKPOINT_SECONDS = 60.0
# FT cannot start again from a finished OP if one of these has changed.
_SHARED_BY_STAGES = {"ontologies", "model", "strategy", "head", "sampler", "freeze_word_embeddings"}


def json_lines(records: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


class _Checkpoints:
    """A folder with one checkpoint, and the timer that says when the next is due."""

    def __init__(self, folder: Path, identity: Mapping[str, Any]) -> None:
        self.folder = folder
        self.checkpoint = folder / "checkpoint"
        self._identity = identity
        self._next_checkpoint = time.monotonic() + _CHECKPOINT_SECONDS

    @property
    def has_checkpoint(self) -> bool:
        return (self.checkpoint / MANIFEST).exists()

    def checkpoint_due(self) -> bool:
        return time.monotonic() >= self._next_checkpoint

    def save(self, progress: Progress, groups: Mapping[str, Tensors]) -> None:
        started = time.monotonic()
        save_checkpoint(self.checkpoint, self._identity, progress, groups)
        # A large model or a slow disk gets fewer checkpoints, so that they cost at most a twentieth of the run.
        now = time.monotonic()
        self._next_checkpoint = now + _CHECKPOINT_SECONDS * max(1, 20 * (now - started) / 60)


class Fold(_Checkpoints):
    """The folder of one cross-fitting run. It holds a checkpoint at first, and the fold's vectors once it is done."""

    @property
    def done(self) -> bool:
        return (self.folder / _VECTORS).exists()

    def load(self) -> tuple[Progress, dict[str, Tensors]]:
        return load_checkpoint(self.checkpoint)

    def finish(self, vectors: Vectors) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
        except OSError as error:
            raise write_error(self.folder, error) from error
        with replacing(self.folder / _VECTORS) as stream:
            np.save(stream, vectors)
        shutil.rmtree(self.checkpoint, ignore_errors=True)

    def vectors(self) -> Vectors:
        vectors: Vectors = np.load(self.folder / _VECTORS)
        return vectors


class Workspace(_Checkpoints):
    """The folder `OUTPUT.training`. `identity` holds the inputs and settings that a resumed run must repeat."""

    def __init__(self, output: Path, identity: Mapping[str, Any]) -> None:
        output = output.resolve()
        super().__init__(output.with_name(f"{output.name}.training"), identity)
        self.encoder = self.folder / "encoder"
        self._lock = FileLock(self.folder / _LOCK)

    def claim(self, *, resume: bool) -> bool:
        """Lock the folder for this run, and return whether there is a checkpoint to resume from."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not (self.folder / _MARK).exists() and any(self.folder.iterdir()):
                raise RetrieverError(
                    f"Training needs the folder {self.folder}, which holds other files. Choose another -o."
                )
            (self.folder / _MARK).touch()
            self._lock.acquire(blocking=False)
        except Timeout:
            raise RetrieverError(f"Another run is training in {self.folder}.") from None
        except OSError as error:
            raise write_error(self.folder, error) from error
        if not self.has_checkpoint:
            if resume:
                logger.info("There is no checkpoint in %s, so training starts at the beginning.", self.folder)
            return False
        if not resume:
            raise RetrieverError(
                f"An earlier run did not finish. Add --resume to go on with it, or delete {self.folder} to start anew."
            )
        return True

    def load(self) -> tuple[Progress, dict[str, Tensors]]:
        """Load the checkpoint. If OP is done, FT may start again with other examples or settings."""
        state, saved = load_checkpoint(self.checkpoint)
        before = read_manifest(self.checkpoint).about
        changed = [current_name(key) for key, value in self._identity.items() if before.get(key) != value]
        if not changed:
            return state, saved
        between_stages = len(state.finished) == 1 and len(before.get("strategy", ())) == 2
        if not between_stages or _SHARED_BY_STAGES & set(changed):
            raise RetrieverError(
                f"The run to resume had other settings: {listed(changed)}. "
                f"Repeat its command, or delete {self.folder} to start anew."
            )
        logger.warning("These have changed: %s. OP is kept as it was, and FT starts again.", listed(changed))
        # The loss may be another one now. If it has weights, they start anew in each stage anyway.
        weights = {
            name: v for name, v in saved.get("start", saved["weights"]).items() if not name.startswith("term_loss.")
        }
        return state.restart_stage(), {"weights": weights}

    def write_metrics(self, records: Iterable[Mapping[str, Any]]) -> None:
        with replacing(self.folder / METRICS) as stream:
            stream.write(json_lines(records))

    def add_metric(self, record: Mapping[str, Any]) -> None:
        try:
            with (self.folder / METRICS).open("ab") as stream:
                stream.write(json_lines([record]))
        except OSError as error:
            raise write_error(self.folder / METRICS, error) from error

    def fold(self, count: int, number: int) -> Fold:
        key = hashlib.sha256(json.dumps(self._identity, sort_keys=True).encode()).hexdigest()[:12]
        return Fold(self.folder / f"fold-{key}-{number + 1}-of-{count}", self._identity)

    @contextmanager
    def in_use(self, device: object) -> Iterator[None]:
        """Release the folder however the run ends, and say what to do after Ctrl-C or with too little memory."""
        finished = False
        try:
            yield
            finished = True
        except KeyboardInterrupt:
            if self.has_checkpoint:
                logger.info("Stopped. To go on from the last checkpoint, repeat the command with --resume.")
            raise
        except RuntimeError as error:
            # Only CUDA has an exception of its own for this.
            if not re.search("out of memory|can't allocate memory|not enough memory", str(error)):
                raise
            raise RetrieverError(f"{device} ran out of memory. Lower --batch-size, or use a smaller model.") from error
        finally:
            self.release(finished=finished)

    def release(self, *, finished: bool) -> None:
        """Unlock the folder, and delete it unless there is something to resume."""
        if self._lock.is_locked:
            self._lock.release()
            if finished or not self.has_checkpoint:
                shutil.rmtree(self.folder, ignore_errors=True)
