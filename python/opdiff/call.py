"""One case, as the kernel that runs it sees it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from .arrays import Arrays
from .loan import DTYPE_OF_CODE, UINT16, Loan, dense_strides, dtype_name
from .tables import ALLOWANCES, TYPE_CODES

if TYPE_CHECKING:
    from . import _harness


def allowance_bits(names: Iterable[str]) -> int:
    bits = 0
    for name in names:
        if name not in ALLOWANCES:
            raise ValueError(f"there is no allowance {name!r}; there are {', '.join(ALLOWANCES)}")
        bits |= ALLOWANCES[name]
    return bits


class Refused(BaseException):
    """The worker would not lend memory, and has its verdict already. No kernel should catch this."""


class Call:
    """The arrays that this gives are valid until the case ends. Keep none of them."""

    active: Call | None = None

    def __init__(self, native: _harness.Call, arrays: Arrays, on_gpu: bool, strict: bool) -> None:
        self.strict = strict
        """--strict: take no shortcuts. Those that are declared all the same are not granted."""
        self._native, self._arrays, self._on_gpu = native, arrays, on_gpu
        self.op, type_code, self.backward, features = native.case()
        self.features = features.split()
        """What the case uses that a kernel must opt in to, such as "mixed_dtypes"."""
        self.dtype = DTYPE_OF_CODE[type_code]
        self.attrs = native.attrs()
        self.variant = native.variant()
        """Which of the kernel's variants is to run, if it has any."""
        self.loans: WeakSet[Loan] = WeakSet()
        self.outputs: dict[str, Any] = {}
        """The outputs that the kernel asked for, to write into."""
        inputs = native.inputs().items()
        self.gradients = [name for name, (_, wanted, *_) in inputs if wanted]
        """The inputs whose gradients the case checks."""
        self.updated = [name for name, (_, _, updated, *_) in inputs if updated]
        """The inputs that the op updates in place."""
        self.upstreams = {output: name for name, (*_, output, _) in inputs if output}
        """The name of each output's upstream gradient, if it has one."""
        self.aliases = {output: name for name, (*_, output) in inputs if output}
        """By output, the input in whose memory the case puts it."""

    def allows(self, allowance: str) -> bool:
        """Whether the case or the command line grants this shortcut."""
        return bool(self._native.allowed() & allowance_bits([allowance]))

    def declare(self, *allowances: str) -> None:
        """States the shortcuts that the kernel takes in this case."""
        bits = allowance_bits(allowances)
        self._native.declare(0 if self.strict else bits)

    def overwrites(self, *inputs: str) -> None:
        """States the inputs and upstream gradients in which the kernel may leave anything in this case."""
        for name in inputs:
            self._native.overwrites(name)

    def algorithm(self, name: str) -> None:
        """Names the code path that was taken, for the report."""
        self._native.algorithm(name)

    def offer_variants(self, names: Iterable[str]) -> None:
        """Only while the case is queried. Each is then run with a result of its own."""
        for name in names:
            self._native.offer_variant(name)

    def output(self, shape: Sequence[int], dtype: Any = None, name: str = "output", strides: Sequence[int] = ()) -> Any:
        """A poisoned array between guards, to write a result into. The dtype defaults to the case's."""
        if not self._arrays.writable:
            raise TypeError("JAX arrays cannot be written to; return the result")
        if name.startswith("grad_") and name.removeprefix("grad_") not in self.gradients:
            return self.workspace(shape, dtype, name)
        self.outputs[name] = self._arrays.writable_view(self._lend_output(name, dtype or self.dtype, shape, strides))
        return self.outputs[name]

    def workspace(self, shape: Sequence[int], dtype: Any = None, name: str = "workspace") -> Any:
        """Poisoned scratch memory between guards. The same name gives the same memory, in `backward` too."""
        sizes, known = list(shape), dtype_name(dtype or self.dtype)
        if known is None:
            raise TypeError(f"opdiff has no dtype {dtype}")
        size = Loan(name, 0, known, sizes, [], self._on_gpu).dense_bytes
        address = self._native.workspace(name, size)
        if not address:
            raise Refused
        return self._arrays.writable_view(
            self._loan(name, (address, TYPE_CODES[known], sizes, dense_strides(sizes, known)))
        )

    def inputs(self) -> dict[str, Loan]:
        """Where the inputs lie, and how."""
        return {name: self._loan(name, tensor) for name, (tensor, *_) in self._native.inputs().items()}

    def store(self, name: str, value: Any) -> None:
        """Copies a result to where the judge reads it."""
        if value is self.outputs.get(name):
            return
        if not hasattr(value, "shape"):
            raise TypeError(f"{name} must be an array, not {type(value).__name__}")
        home = self.inputs()[self.aliases[name]] if name in self.aliases else None
        strides = home.strides if home and list(value.shape) == home.shape else ()
        self._arrays.store(self._lend_output(name, *self._arrays.form_of(value), strides), value)

    def _lend_output(self, name: str, dtype: Any, shape: Sequence[int], strides: Sequence[int]) -> Loan:
        # Any type that opdiff lacks will do for one that it has no name for: the worker reports the mismatch.
        code = TYPE_CODES.get(dtype_name(dtype) or "", UINT16)
        tensor = self._native.output(name, code, list(shape), list(strides))
        if tensor is None:
            raise Refused
        return self._loan(name, tensor)

    def _loan(self, name: str, tensor: tuple[int, tuple[int, int], list[int], list[int]]) -> Loan:
        address, code, shape, strides = tensor
        loan = Loan(name, address, DTYPE_OF_CODE[code], shape, strides, self._on_gpu)
        self.loans.add(loan)
        return loan


def current_call() -> Call:
    """The case that is being run."""
    if Call.active is None:
        raise RuntimeError("no case is being run: opdiff must call this kernel, by `opdiff run` or `opdiff.check`")
    return Call.active


def output(shape: Sequence[int], dtype: Any = None, name: str = "output", strides: Sequence[int] = ()) -> Any:
    """A poisoned array between guards, to write a result of the current case into."""
    return current_call().output(shape, dtype, name, strides)
