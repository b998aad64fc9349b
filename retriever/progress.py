"""Progress bars: on standard error, on a terminal only, and only once the work has proved slow."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each finished amount of work."""
    if total <= 1 or sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=f" {unit}", delay=1.0, leave=False, dynamic_ncols=True) as bar:
        yield bar.update
