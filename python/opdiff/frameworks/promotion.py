"""PyTorch's type promotion, for frameworks that have another or none: the operands are cast first, as exporters do."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ..call import current_call
from ..kernel import Function, listed
from ..loan import dtype_name

OPERANDS = {
    **dict.fromkeys(("add", "sub", "mul", "div", "maximum", "where"), ("input", "other")),
    "pow": ("input", "exponent"),
    "cat": ("tensors",),
}


def promoted(operands: list[Any]) -> str:
    """Scalars count only if all are scalars."""
    dtypes = {str(dtype_name(each.dtype)) for each in [each for each in operands if each.ndim] or operands}
    return dtypes.pop() if len(dtypes) == 1 else "f64" if "f64" in dtypes else "f32"


def promoting(function: Function, names: tuple[str, ...], cast: Callable[[Any, str], Any]) -> Function:
    @functools.wraps(function)
    def call(**arguments: Any) -> Any:
        if "mixed_dtypes" in current_call().features:
            dtype = promoted([each for name in names for each in listed(arguments[name])])
            for name in names:
                given = arguments[name]
                casts = [each if dtype_name(each.dtype) == dtype else cast(each, dtype) for each in listed(given)]
                arguments[name] = casts if isinstance(given, list) else casts[0]
        return function(**arguments)

    return call


def with_promotion(ops: Mapping[str, Function]) -> dict[str, Function]:
    return {op: promoting(each, OPERANDS[op], ops["cast"]) if op in OPERANDS else each for op, each in ops.items()}
