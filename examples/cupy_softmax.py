"""A CuPy kernel as a backend:

opdiff run --backend examples/cupy_softmax.py --op softmax
"""

from typing import Any

import cupy

import opdiff


@opdiff.implements("softmax", arrays="cupy", dtypes=["f64", "f32"])
def softmax(input: Any, dim: int) -> Any:
    powers = cupy.exp(input - input.max(dim, keepdims=True))
    return powers / powers.sum(dim, keepdims=True)
