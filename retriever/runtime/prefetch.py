"""Keep the cores busy. Encoding and dense search leave Python's lock free, and ranking holds it most of the time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from retriever.runtime.cores import limit_this_thread, usable_cores

Given = TypeVar("Given")
Made = TypeVar("Made")


@contextmanager
def ahead(make: Callable[[Given], Made], items: Sequence[Given]) -> Iterator[Iterator[Made]]:
    """What `make` gives for each item, in order. A thread a core makes the next while the caller uses the last."""
    cores = usable_cores()
    if cores < 2 or len(items) < 2:
        yield map(make, items)
        return
    threads = min(cores, len(items))

    def made() -> Iterator[Made]:
        pending = deque(pool.submit(make, item) for item in items[:threads])
        for item in items[threads:]:
            pending.append(pool.submit(make, item))
            yield pending.popleft().result()
        yield from (future.result() for future in pending)

    pool = ThreadPoolExecutor(threads, initializer=limit_this_thread, initargs=(cores // threads,))
    try:
        yield made()
    finally:
        pool.shutdown(cancel_futures=True)
