"""Decide how many threads to run."""

import os
from contextvars import ContextVar

_SHARE = ContextVar("cores", default=0)


def limit_this_thread(cores: int) -> None:
    """Make `usable_cores` return `cores` in the calling thread, which shares the machine with other threads."""
    _SHARE.set(cores)


def usable_cores() -> int:
    """Return this thread's share of the cores, or else `OMP_NUM_THREADS`, or else the cores that the process has."""
    if share := _SHARE.get():
        return share
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    if chosen.isdecimal() and int(chosen) > 0:
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def limit_threads(count: int) -> None:
    """Hold this process to `count` threads: in the encoder, the tokenizer, BLAS and faiss. It needs threadpoolctl."""
    from threadpoolctl import threadpool_limits

    # A library reads these as it loads, so those that are loaded already have to be told.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[name] = str(count)
    threadpool_limits(count)
