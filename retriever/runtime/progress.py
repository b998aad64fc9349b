"""Progress bars: on standard error, on a terminal only, and only once the work has proved slow."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SHARE_ONLY = "{l_bar}{bar}| {elapsed} gone, {remaining} left"
_showing: ContextVar[str | None] = ContextVar("showing", default=None)


@contextmanager
def progress(label: str, total: float | None, unit: str | None, done: float = 0) -> Iterator[Callable[[float], object]]:
    """Yield a function to call with each finished amount of work. Without a `unit`, only the share is shown."""
    # Under torchrun, the first process speaks for all.
    if (
        (total is not None and total <= 1)
        or sys.stderr is None
        or not sys.stderr.isatty()
        or os.environ.get("RANK", "0") != "0"
        or _showing.get() == label  # It is a step of the work that the bar shows already.
    ):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=f" {unit}",
        bar_format=None if unit else _SHARE_ONLY,
        smoothing=0,  # The average counts the pauses between epochs too.
        delay=1.0,
        leave=False,
        dynamic_ncols=True,
    ) as bar:
        outer = _showing.get()
        _showing.set(label)
        try:
            yield lambda amount: bar.update(amount if total is None else min(amount, total - bar.n))
        finally:
            _showing.set(outer)


def say(message: str) -> None:
    """Print to standard error, above any bars."""
    if "tqdm" in sys.modules:
        sys.modules["tqdm"].tqdm.write(message, file=sys.stderr)
    else:
        print(message, file=sys.stderr)
