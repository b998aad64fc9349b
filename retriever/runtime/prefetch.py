"""Work on several batches at once, which pays since encoding and dense search leave Python's lock free."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from retriever.runtime.cores import limit_this_thread, usable_cores

Given = TypeVar("Given")
Made = TypeVar("Made")


@contextmanager
def prefetched(
    make: Callable[[Given], Made], items: Sequence[Given], *, threads: bool = True
) -> Iterator[Iterator[Made]]:
    """Iterate over `make(item)` for each item, in order. With `threads`, each core works ahead on its own item."""
    cores = usable_cores()
    if not threads or cores < 2 or len(items) < 2:
        yield map(make, items)
        return
    workers = min(cores, len(items))

    def made() -> Iterator[Made]:
        pending = deque(pool.submit(make, item) for item in items[:workers])
        for item in items[workers:]:
            pending.append(pool.submit(make, item))
            yield pending.popleft().result()
        yield from (future.result() for future in pending)

    pool = ThreadPoolExecutor(workers, initializer=limit_this_thread, initargs=(cores // workers,))
    try:
        yield made()
    finally:
        pool.shutdown(cancel_futures=True)
