"""A kernel for zoom_flow, with the assertion that once ended a whole training process."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import opdiff


def taps(size: int, factor: float, shift: float, dtype: Any) -> Iterator[tuple[Any, Any]]:
    """For each output pixel, the input pixel on one side and its weight; then those on the other."""
    half = (size - 1) / 2
    source = factor * (np.arange(size, dtype=dtype) - half) + (shift + 1) * half
    below = np.floor(source)
    for pixel, weight in (below, below + 1 - source), (below + 1, source - below):
        yield pixel.clip(0, size - 1).astype(int), weight * (pixel >= 0) * (pixel < size)


def corners(flow: Any, zoom: tuple[float, ...]) -> Iterator[tuple[Any, Any]]:
    wx, wy, tx, ty = zoom
    assert wx == wy, "the zoom factors must be equal"  # NaN != NaN
    working = np.float64 if flow.dtype == np.float64 else np.float32
    for y, y_weight in taps(flow.shape[2], wy, ty, working):
        for x, x_weight in taps(flow.shape[3], wx, tx, working):
            yield (..., y[:, None], x), y_weight[:, None] * x_weight / wx


def backward(flow: Any, zoom: tuple[float, ...], grad_output: Any) -> Any:
    gradient = np.zeros(flow.shape, np.float64 if flow.dtype == np.float64 else np.float32)
    for index, weight in corners(flow, zoom):
        np.add.at(gradient, index, grad_output * weight)
    return gradient.astype(flow.dtype)


@opdiff.implements("zoom_flow", backward=backward)
def zoom_flow(flow: Any, zoom: tuple[float, ...]) -> Any:
    return np.sum([flow[index] * weight for index, weight in corners(flow, zoom)], axis=0).astype(flow.dtype)
