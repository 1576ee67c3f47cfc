"""What a function did, as steps on numbered memory. A view is no step: it only names memory in another way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor


def is_real(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def wide(dtype: torch.dtype) -> torch.dtype:
    """What stands for it in a replay."""
    return torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype


def is_half(dtype: torch.dtype) -> bool:
    return dtype in (torch.float16, torch.bfloat16)


def is_code(dtype: torch.dtype) -> bool:
    """Whether a cast to it is part of a function's meaning, rather than an error to allow for."""
    return not is_real(dtype) or dtype.itemsize == 1


@dataclass(eq=False)
class Slot:
    """One of the function's storages."""

    dtype: torch.dtype
    size: int
    initial: Tensor | None = None
    """For memory that no step made, such as an input's."""
    exact: bool = True
    """So far, every right kernel has the same values in it."""
    unrounded: bool = False
    """A replay holds it more finely than its dtype does, and rounds it as it is read."""
    is_mixed: bool = False
    """It may have exact values among the unrounded ones, as after `where` or padding."""
    sample: bytes = b""
    """Some of its bytes, as the last step left them."""
    ranked_by: "Step | None" = None
    """The step whose indices it holds."""


@dataclass(frozen=True)
class Ref:
    """A tensor, as it was when a step used it."""

    slot: Slot
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    conjugate: bool
    exact: bool
    unrounded: bool


class Kind(Enum):
    MOVE = auto()
    """Copies, selects or negates, or works on integers. It adds no error."""
    CAST = auto()
    """From one float to another of at least 16 bits, or from an integer."""
    POINTWISE = auto()
    SUM = auto()
    """Each element is a sum of its operands' elements, or of their products."""
    COMPARISON = auto()
    ROUNDING = auto()
    """To a whole number, a sign, or a dtype of 8 bits."""
    RANKING = auto()
    """Gives the indices of the largest or smallest elements."""
    UNKNOWN = auto()


CHOICES = (Kind.COMPARISON, Kind.ROUNDING, Kind.RANKING)


@dataclass(eq=False)
class Step:
    op: Any
    name: str
    """Without its overload, or the underscore of an op that works in place."""
    kind: Kind
    args: Any
    kwargs: dict[str, Any]
    """These two have a Ref for each tensor."""
    results: list[Ref | None]
    in_place: bool
    """Its result is its first argument."""
    number: int

    @property
    def key(self) -> tuple[Any, ...]:
        """The same in another recording, unless the function took another path."""
        return self.number, self.name, *(each.shape for each in self.results if each)

    def operands(self) -> Iterator[Ref]:
        return leaves_of((self.args, self.kwargs), Ref)


def mapped(value: Any, kind: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, (list, tuple)):
        return [mapped(each, kind, function) for each in value]
    if isinstance(value, dict):
        return {name: mapped(each, kind, function) for name, each in value.items()}
    return value


def leaves_of(value: Any, kind: Any) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(each, kind)


def argument(step: Step, name: str, default: Any = None) -> Any:
    for place, each in enumerate(step.op._schema.arguments):
        if each.name == name:
            return step.args[place] if place < len(step.args) else step.kwargs.get(name, each.default_value)
    return default
