"""Memory that the worker lends for the length of one case."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .tables import LONG_NAMES, TYPE_CODES

DTYPE_OF_CODE = {code: name for name, code in TYPE_CODES.items()}
UINT8, UINT16 = (1, 8), (1, 16)
FLOATS = ("f64", "f32", "f16", "bf16")  # Those that a case can have as its own dtype, the widest first.
NARROW_FLOATS = tuple(name for name, long in LONG_NAMES.items() if long.startswith(("float8", "float4")))
NARROW = tuple(name for name, (_, bits) in TYPE_CODES.items() if bits <= 8 and name != "bool")
PACKED = tuple(name for name, (_, bits) in TYPE_CODES.items() if bits == 4)
CPU, CUDA = 1, 2  # DLDeviceType


def dtype_name(dtype: Any) -> str | None:
    """opdiff's name for any library's dtype, if it has one."""
    text = dtype.__name__ if isinstance(dtype, type) else str(dtype).rpartition(".")[2]
    return next((short for short, long in LONG_NAMES.items() if text in (short, long)), None)


def dense_strides(shape: Sequence[int], dtype: str = "") -> list[int]:
    """A row of 4-bit elements starts on a byte."""
    sizes = [*shape[:-1], shape[-1] + shape[-1] % 2] if dtype in PACKED and shape else shape
    return [math.prod(sizes[axis + 1 :]) for axis in range(len(shape))]


def overlaps(shape: Sequence[int], strides: Sequence[int]) -> bool:
    span = 1
    for stride, size in sorted(zip(strides, shape, strict=True)):
        if size > 1 and stride != 0:
            if stride < span:
                return True
            span += (size - 1) * stride
    return False


@dataclass(frozen=True, eq=False)
class Loan:
    """Every array over this memory holds a reference to this object, which is how one that was kept shows."""

    name: str
    address: int
    dtype: str
    shape: list[int]
    strides: list[int]
    on_gpu: bool

    @property
    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self.strides, dense_strides(self.shape, self.dtype), strict=True)
        return 0 in self.shape or all(size == 1 or stride == dense for size, stride, dense in axes)

    @property
    def stored(self) -> tuple[list[int], list[int]]:
        """The shape and the strides of its memory, where two 4-bit elements are one byte."""
        if self.dtype not in PACKED or not self.shape:
            return self.shape, self.strides
        return [*self.shape[:-1], (self.shape[-1] + 1) // 2], [*(each // 2 for each in self.strides[:-1]), 1]

    @property
    def dense_bytes(self) -> int:
        return math.prod(self.stored[0]) * max(TYPE_CODES[self.dtype][1] // 8, 1)

    def dlpack(self, code: tuple[int, int] | None = None) -> Any:
        """An object for any `from_dlpack`. `code` shows the same bits as another type. 4-bit pairs are uint8."""
        return View(self, UINT8 if self.dtype in PACKED else code or TYPE_CODES[self.dtype])


@dataclass(frozen=True)
class View:
    """DLPack's protocol. The worker has waited for the device, so a consumer's stream has nothing to wait for."""

    loan: Loan
    code: tuple[int, int]

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA if self.loan.on_gpu else CPU, 0

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        from . import _harness  # Only a worker loads it.

        loan, device = self.loan, self.__dlpack_device__()
        if copy or dl_device not in (None, device):
            raise BufferError(f"{loan.name} is lent where it lies, and is not copied")
        versioned = max_version is not None and max_version[0] >= 1
        return _harness.capsule(loan, loan.address, self.code, *loan.stored, device[0], versioned)
