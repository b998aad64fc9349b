"""How many threads to run."""

import os


def usable_cores() -> int:
    """`OMP_NUM_THREADS`, which numpy, faiss and torch obey too, or else the cores that this process may use."""
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    if chosen.isdecimal() and int(chosen) > 0:
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
