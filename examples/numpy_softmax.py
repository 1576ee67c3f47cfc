"""A NumPy kernel with its backward pass as a backend:

opdiff run --backend examples/numpy_softmax.py --op softmax
"""

from typing import Any

import numpy as np

import opdiff


def softmax_gradient(grad_output: Any, output: Any, dim: int) -> Any:
    return output * (grad_output - (grad_output * output).sum(dim, keepdims=True))


@opdiff.implements("softmax", dtypes=["f64", "f32"], backward=softmax_gradient)
def softmax(input: Any, dim: int) -> Any:
    powers = np.exp(input - input.max(dim, keepdims=True, initial=-np.inf))
    return powers / powers.sum(dim, keepdims=True)
