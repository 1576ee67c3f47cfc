"""A suite's tensors, as .npy files that are named by their contents, so that each is stored once."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import ml_dtypes
import numpy as np

from ..loan import NARROW_FLOATS, PACKED, dtype_name
from .step import Array

FOLDER = "tensors"
WORTH_NARROWING = 1 << 16  # Elements.


def narrowed(array: Array) -> Array:
    """In 16 bits if that loses nothing, as with weights that were published so and are run in f32."""
    if array.dtype != np.float32 or array.size < WORTH_NARROWING:
        return array
    flat = array.reshape(-1)
    for dtype in (ml_dtypes.bfloat16, np.float16):
        with np.errstate(all="ignore"):
            if all(np.array_equal(part.astype(dtype).astype(np.float32), part) for part in (flat[::997], flat)):
                return array.astype(dtype)
    return array


class Store:
    def __init__(self, suite: Path) -> None:
        self.suite = suite
        self.added: list[Path] = []

    def save(self, array: Array, keep_dtype: bool = False) -> str:
        """Returns the path from the suite's folder."""
        # A .npy file cannot say which of the narrow floats it has.
        array = np.asarray(array, np.float32 if dtype_name(array.dtype) in NARROW_FLOATS else None, order="C")
        array = array.astype(array.dtype.name.replace("4", "8")) if dtype_name(array.dtype) in PACKED else array
        array = array if keep_dtype else narrowed(array)
        digest = hashlib.sha256(f"{array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
        name = f"{FOLDER}/{digest.hexdigest()[:20]}.npy"
        path = self.suite / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            # A capture that is killed must leave no part of a tensor under the name of the whole.
            partial = path.with_name("partial.npy")
            np.save(partial, array)
            self.added.append(partial.rename(path))
        return name

    def discard_added(self) -> None:
        for path in self.added:
            path.unlink()
        self.added.clear()

    def keep_only(self, names: Collection[str]) -> None:
        for path in (self.suite / FOLDER).glob("?" * 20 + ".npy"):
            if f"{FOLDER}/{path.name}" not in names:
                path.unlink()
