"""A loss, miner or sampler of the user's own, given as an object or as `module:name`."""

import inspect
import pkgutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retriever.contrastive.fingerprint import fingerprint
from retriever.errors import RetrieverError

# The settings that take such a part, each with the arguments that the part is called with.
ARGUMENTS = {"sampler": ("data", "random"), "miner": ("vectors", "labels"), "loss": ("vectors", "labels", "pairs")}


@dataclass(frozen=True)
class OwnPart:
    """A user's callable. Runs and models record only its text form, so nothing has to import it again."""

    name: str
    digest: str
    value: Any = field(compare=False, repr=False)

    @classmethod
    def of(cls, setting: str, given: object) -> "OwnPart":
        """Check what was given for a setting. A text is imported, and a class is created without arguments."""
        value = _imported(setting, given) if isinstance(given, str) else given
        name = getattr(value, "__name__", type(value).__name__)
        if isinstance(value, type):
            if not _accepts(value, 0):
                raise RetrieverError(f"The {setting} {name} needs arguments. Create it, and give that object instead.")
            value = value()
        # `TermLoss` knows how to call each of the library's losses.
        known = setting == "loss" and type(value).__module__.startswith("pytorch_metric_learning.losses")
        if not (known or _accepts(getattr(value, "forward", value), len(ARGUMENTS[setting]))):
            raise RetrieverError(
                f"The {setting} {name} cannot be called as {setting}({', '.join(ARGUMENTS[setting])})."
            )
        return cls(name, fingerprint(value), value)

    def __str__(self) -> str:
        return f"{self.name}#{self.digest}"


def _imported(setting: str, reference: str) -> object:
    # The current folder is on the path under `python -m retriever`, but not under `retriever`.
    sys.path.append(here := str(Path.cwd()))
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:  # The user's module may raise anything.
        raise RetrieverError(
            f"Cannot import the {setting} {reference!r}: {type(error).__name__}: {error}. "
            "Write it as module:name, for a module that is installed or lies in the current folder."
        ) from error
    finally:
        sys.path.remove(here)


def _accepts(function: Any, count: int) -> bool:
    """Whether something can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True
