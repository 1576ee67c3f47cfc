from collections.abc import Callable
from typing import Any, TypeAlias, type_check_only

from .host import Host
from .ops_worker import Answer, Array

# DLPack's type code and bits.
_Type: TypeAlias = tuple[int, int]
# Address, type, shape and strides.
_Tensor: TypeAlias = tuple[int, _Type, list[int], list[int]]

@type_check_only
class Call:
    def case(self) -> tuple[str, _Type, bool, str]:
        """The op, the dtype, whether a backward pass follows, and the features."""

    def allowed(self) -> int: ...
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
def serve(host: Host, library_folder: bytes, /) -> None: ...
def serve_ops(
    load: Callable[[], Answer], answer: Callable[[str, int, str, list[Array], dict[str, Any], list[str]], Answer], /
) -> None: ...
