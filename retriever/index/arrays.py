"""Arrays as .npy files that are memory-mapped when opened."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_SPARSE = ("data", "indices", "indptr")


def save_arrays(folder: Path, arrays: Mapping[str, NDArray[Any] | csr_array]) -> None:
    for name, array in arrays.items():
        if isinstance(array, csr_array):
            save_arrays(folder, {f"{name}.{piece}": getattr(array, piece) for piece in _SPARSE})
            continue
        whole = np.ascontiguousarray(array)
        # np.save reports a full disk without its error number.
        with (folder / f"{name}.npy").open("wb") as stream:
            np.lib.format.write_array_header_1_0(stream, np.lib.format.header_data_from_array_1_0(whole))
            stream.write(whole.data)


def open_array(folder: Path, name: str) -> NDArray[Any]:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def open_sparse(folder: Path, name: str, shape: tuple[int, int]) -> csr_array:
    data, indices, bounds = (open_array(folder, f"{name}.{piece}") for piece in _SPARSE)
    return csr_array((data, indices, bounds), shape=shape)
