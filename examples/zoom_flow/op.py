"""The op zoom_flow, after https://github.com/apache/mxnet/issues/14398.

opdiff run cases.json --ops op.py --backend kernel.py
"""

from typing import Any

import numpy as np

import opdiff

Array = np.ndarray[Any, Any]


def shapes(flow: opdiff.Shaped, zoom: Any) -> tuple[int, ...]:
    if flow.ndim != 4:
        raise opdiff.Invalid("flow must be N x C x H x W")
    if np.shape(zoom) != (4,):
        raise opdiff.Invalid("zoom must be (wx, wy, tx, ty)")
    # A NaN is not another factor: it is valid, and gives NaN.
    if zoom[0] < zoom[1] or zoom[0] > zoom[1]:
        raise opdiff.Invalid(f"the zoom factors {zoom[0]} and {zoom[1]} differ")
    return flow.shape


def weights(size: int, factor: float, shift: float, dtype: Any) -> Array:
    """[i, j] is the share of input pixel j in output pixel i: bilinear, with corners aligned and zeros outside."""
    pixels = np.arange(size, dtype=dtype)
    grid = 2 * pixels / max(size - 1, 1) - 1
    source = (factor * grid + shift + 1) * (size - 1) / 2
    return np.asarray(np.maximum(1 - np.abs(source[:, None] - pixels), 0))


def axis_weights(flow: Array, zoom: tuple[float, ...]) -> tuple[Array, Array]:
    wx, wy, tx, ty = zoom
    return weights(flow.shape[2], wy, ty, flow.dtype), weights(flow.shape[3], wx, tx, flow.dtype)


def backward(flow: Array, zoom: tuple[float, ...], grad_output: Array) -> Any:
    rows, columns = axis_weights(flow, zoom)
    return rows.T @ grad_output @ columns / zoom[0]


@opdiff.defines("zoom_flow(Tensor flow, float[] zoom)", shapes=shapes, backward=backward)
def zoom_flow(flow: Array, zoom: tuple[float, ...]) -> Any:
    """Samples a flow field through the affine map [[wx, 0, tx], [0, wy, ty]], and divides by wx."""
    rows, columns = axis_weights(flow, zoom)
    return rows @ flow @ columns.T / zoom[0]
