from collections.abc import Callable
from typing import Any, TypeAlias, type_check_only

from .host import Host
from .questions import Answer

# DLPack's type code and bits.
_Type: TypeAlias = tuple[int, int]
# Address, type, shape and strides.
_Tensor: TypeAlias = tuple[int, _Type, list[int], list[int]]

@type_check_only
class Call:
    def case(self) -> tuple[str, _Type, bool, str]:
        """The op, the dtype, whether a backward pass follows, and the features."""

    def allowed(self) -> int: ...
    def variant(self) -> str: ...
    def offer_variant(self, name: str, /) -> None: ...
    def inputs(self) -> dict[str, tuple[_Tensor, bool, bool, str | None, str | None]]:
        """Each with opdiff_input's `wants_grad`, `updated`, `gradient_of` and `aliased_by`."""

    def attrs(self) -> dict[str, Any]: ...
    def output(self, name: str, dtype: _Type, shape: list[int], strides: list[int], /) -> _Tensor | None: ...
    def workspace(self, name: str, size: int, /) -> int: ...
    def declare(self, allowances: int, /) -> None: ...
    def algorithm(self, name: str, /) -> None: ...
    def overwrites(self, name: str, /) -> None: ...

def capsule(
    owner: object, address: int, dtype: _Type, shape: list[int], strides: list[int], device: int, versioned: bool, /
) -> object: ...
def note_file(kind: int, path: bytes, name: bytes, /) -> None: ...
def serve(host: Host, library_folder: bytes, /) -> None: ...
def serve_ops(load: Callable[[], Answer], answer: Callable[..., Answer], /) -> None:
    """`answer` gets the fields of a Question."""

def operation_errors(dtype: str, allowed: int, /) -> tuple[float, ...]:
    """In proportion to the result: the errors of a product, a quotient, a sum of two (to its operands) and a library
    function, and what exp adds for each unit of its operand. Then log's absolute error, tanh's relative and absolute
    ones, erf's absolute one, the unit roundoff, and what an underflow may lose."""

def sum_errors(
    dtype: str, allowed: int, worst_case: bool, n: float, products: bool, convolution: bool, /
) -> tuple[float, ...]:
    """The error of a sum of n terms for each unit of M, of D and of the terms' magnitudes. Then, for each unit of M,
    what errors that all lean one way add, and the unit roundoff of the running sum."""
