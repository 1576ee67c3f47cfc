"""Memory that the worker lends for the length of one case."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .tables import LONG_NAMES, TYPE_CODES

DTYPE_OF_CODE = {code: name for name, code in TYPE_CODES.items()}
UINT16 = (1, 16)
CPU, CUDA = 1, 2  # DLDeviceType


def dtype_name(dtype: Any) -> str | None:
    """opdiff's name for any library's dtype, if it has one."""
    text = dtype.__name__ if isinstance(dtype, type) else str(dtype).rpartition(".")[2]
    return next((short for short, long in LONG_NAMES.items() if text in (short, long)), None)


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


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
        axes = zip(self.shape, self.strides, dense_strides(self.shape), strict=True)
        return 0 in self.shape or all(size == 1 or stride == dense for size, stride, dense in axes)

    @property
    def dense_bytes(self) -> int:
        return math.prod(self.shape) * TYPE_CODES[self.dtype][1] // 8

    def dlpack(self, code: tuple[int, int] | None = None) -> Any:
        """An object for any `from_dlpack`. `code` shows the same bits as another type."""
        return View(self, code or TYPE_CODES[self.dtype])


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
        return _harness.capsule(loan, loan.address, self.code, loan.shape, loan.strides, device[0], versioned)
