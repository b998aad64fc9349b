"""A hash of a user's loss, miner or sampler, which changes when its code or its settings do.

It rests on bytecode, since a notebook's classes have no source to read, and a pickle names code without holding it.
"""

import copyreg
import hashlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARIES = {*sys.stdlib_module_names, "pytorch_metric_learning", "retriever", "torch"}


def fingerprint(part: object) -> str:
    """Hash an object's attributes, its code, and the functions and constants that the code refers to.

    Other installed packages count by name only. Comments, line numbers and the name of the module do not count.

    >>> from functools import partial
    >>> first, same, other = (fingerprint(partial(round, ndigits=digits)) for digits in (1, 1, 2))
    >>> first == same != other
    True
    """
    return _Hasher(_package(part)).digest(part)[:12]


class _Hasher:
    """Walks through the values that one part refers to. `home` is the package that the part comes from."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._seen: dict[int, tuple[object, str]] = {}  # Each value is held, so that no other gets its id.

    def digest(self, value: object) -> str:
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            content = value if isinstance(value, bytes) else "\n".join(map(self.digest, self._pieces(value))).encode()
            self._seen[id(value)] = value, hashlib.sha256(content).hexdigest()
        return self._seen[id(value)][1]

    def _pieces(self, value: Any) -> list[Any]:
        """List the values that make up this one."""
        if type(value) in (list, tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, type | FunctionType) and not self._is_own(_package(value)):
            return [value.__module__, value.__qualname__]
        if isinstance(value, type):
            members = [item for item in vars(value).items() if callable(item[1]) or not item[0].startswith("__")]
            return [value.__bases__, members]
        if isinstance(value, FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            referred = self._referred(value.__code__, value.__globals__)
            return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, list(referred)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, property):
            return [value.fget]
        if hasattr(value, "__wrapped__"):  # A static method, a class method or a cached function.
            return [value.__wrapped__]
        if hasattr(value, "requires_grad_") and hasattr(value, "detach"):  # A tensor.
            return [tuple(value.shape), value.detach().cpu().double().numpy().tobytes()]
        return [type(value), *_state(value)]

    def _referred(self, code: CodeType, names: Mapping[str, object]) -> Iterator[object]:
        """Yield the global values that code uses, and those that it takes from the user's other modules."""
        for value in (names[name] for name in code.co_names if name in names):
            yield value
            if isinstance(value, ModuleType) and self._is_own(value.__name__.partition(".")[0]):
                yield [vars(value).get(name) for name in code.co_names]
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                yield from self._referred(inner, names)

    def _is_own(self, package: str) -> bool:
        folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
        installed = "site-packages" in folders or "dist-packages" in folders
        return package not in _LIBRARIES and (package == self._home or not installed)


def _package(value: object) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _state(value: Any) -> list[Any]:
    """What pickle would store of an object. One that it cannot store, such as an open file, has no state here."""
    try:
        reduced = reduce(value) if (reduce := copyreg.dispatch_table.get(type(value))) else value.__reduce_ex__(4)
    except TypeError:
        return []
    if isinstance(reduced, str):
        return [reduced]
    return [list(piece) if isinstance(piece, Iterator) else piece for piece in reduced[1:]]
