"""A Python function as the implementation of an op."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from .arrays import LIBRARIES
from .call import Call, allowance_bits
from .errors import Invalid
from .loan import dtype_name

Function = Callable[..., Any]
AnyFunction = TypeVar("AnyFunction", bound=Function)
Library = Literal["numpy", "torch", "cupy", "jax"]
Device = Literal["cpu", "cuda"]


@dataclass(frozen=True)
class Kernel:
    """`implements` says what each field means."""

    op: str
    function: Function
    arrays: Library = "numpy"
    device: Device = "cpu"
    backward: Function | Literal["auto"] | None = None
    dtypes: tuple[str, ...] = ()
    declares: tuple[str, ...] = ()
    contiguous: bool = False
    admit: Callable[[str, dict[str, Any]], None] | None = None
    """Gets the op and its arguments once a case, outside the timed passes, and may decline them."""
    features: tuple[str, ...] = ()
    overwrites: tuple[str, ...] = ()
    variants: Callable[[Call], Sequence[str]] | None = None
    """Names the ways in which it can run a case."""

    def __post_init__(self) -> None:
        if not isinstance(self.op, str):
            raise TypeError('name the op, as in @opdiff.implements("matmul")')
        if self.arrays not in LIBRARIES:
            raise ValueError(f"arrays is {self.arrays!r}, but must be one of {', '.join(LIBRARIES)}")
        if self.device not in (devices := LIBRARIES[self.arrays].devices):
            raise ValueError(f"device is {self.device!r}, but {self.arrays} arrays are on {' or '.join(devices)}")
        if isinstance(self.backward, str) and (self.backward != "auto" or self.arrays not in ("torch", "jax")):
            raise ValueError('backward must be a function or, with torch or jax arrays, "auto"')
        allowance_bits(self.declares)


@dataclass
class Backend:
    kernels: list[Kernel]
    facts: dict[str, str] = field(default_factory=dict)
    """For the report: the key "device" names the hardware, and any other a library, with its version."""


registered: list[Kernel] = []


def listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, (list, tuple)) else (value,)


def dtype_names(dtypes: Any) -> tuple[str, ...]:
    for dtype in listed(dtypes):
        if dtype_name(dtype) is None:
            raise ValueError(f"opdiff has no dtype {dtype}")
    return tuple(str(dtype_name(dtype)) for dtype in listed(dtypes))


def implements(
    op: str,
    *,
    arrays: Library = "numpy",
    device: Device | None = None,
    backward: Function | Literal["auto"] | None = None,
    dtypes: str | Sequence[Any] = (),
    declares: str | Sequence[str] = (),
    contiguous: bool = False,
    features: str | Sequence[str] = (),
    overwrites: str | Sequence[str] = (),
) -> Callable[[AnyFunction], AnyFunction]:
    """Offers a function as an op's kernel when its file is a backend. The function itself stays as it is.

    arrays: whose arrays it takes.
    device: where they are; the CPU, except for CuPy's.
    backward: a function that gives the gradients, or "auto" for PyTorch's or JAX's own differentiation.
    dtypes: the dtypes that it takes, if not all.
    declares: the numeric shortcuts that it takes, such as "tf32".
    contiguous: it takes only contiguous inputs.
    features: what it opts in to, such as "mixed_dtypes", "out_dtype" or "aliasing". A case that uses another is a skip.
    overwrites: the inputs and upstream gradients in which it may leave anything.
    """
    where: Device = device or ("cuda" if arrays == "cupy" else "cpu")

    def register(function: AnyFunction) -> AnyFunction:
        registered.append(
            Kernel(
                op,
                function,
                arrays,
                where,
                backward,
                dtype_names(dtypes),
                listed(declares),
                contiguous,
                features=listed(features),
                overwrites=listed(overwrites),
            )
        )
        return function

    if callable(op):
        register(op)  # Fails with advice: the decorator was written without its brackets.
    return register


def per_axis(value: Any, axes: int) -> tuple[Any, ...]:
    """An argument such as `stride` with a value for each axis, where a single value stands for all of them."""
    values = listed(value)
    if len(values) not in (1, axes):
        raise Invalid(f"{list(values)} has {len(values)} values, but needs 1 or {axes}")
    return values * axes if len(values) == 1 else values
