"""Quantizers as ONNX operators."""

from typing import Any

import numpy

from ..call import current_call
from ..kernel import listed
from .onnx_node import FP8, Array, node, numpy_dtype
from .translation import Table, expressible

OPS = Table()


def linear(operator: str, input: Array, scale: Array, zero_point: Array, block_size: Any, **attributes: Any) -> Array:
    """ONNX has one scale, or one for each index of an axis, or one for each block along an axis."""
    floats = numpy_dtype(current_call().dtype)
    expressible(floats != numpy.float64 and scale.dtype == floats, "f64, or scales of another dtype than the values")
    if block_size is None:
        axes = [axis for axis in range(-scale.ndim, 0) if scale.shape[axis] != 1]
        expressible(len(axes) <= 1 and scale.ndim <= input.ndim, "scales along several axes")
        shape = (-1,) if axes else ()
        return node(
            operator, input, scale.reshape(shape), zero_point.reshape(shape), axis=min(axes or [0]), **attributes
        )
    sizes = listed(block_size)
    axes = [axis for axis in range(-len(sizes), 0) if sizes[axis] != 1] or [-1]
    expressible(len(axes) == 1 and 0 < len(sizes) <= input.ndim and input.size, "blocks along several axes, or none")
    if scale.size == 1:  # ONNX Runtime takes that for the tensor's.
        return node(operator, input, scale.reshape(()), zero_point.reshape(()), **attributes)
    size = sizes[axes[0]] or input.shape[axes[0]]
    return node(operator, input, scale, zero_point, axis=axes[0], block_size=size, **attributes)


def zeros_in(dtype: Any, zero_point: Array | None, scale: Array) -> Array:
    if zero_point is None:
        return numpy.zeros(scale.shape, dtype)
    held = zero_point.astype(numpy.int64).astype(dtype)
    expressible(numpy.array_equal(held.astype(numpy.int64), zero_point.astype(numpy.int64)), "such a zero point")
    return held


@OPS.op
def quantize(
    input: Array, scale: Array, dtype: str, saturate: bool, zero_point: Array | None = None, block_size: Any = None
) -> Array:
    zeros = zeros_in(numpy_dtype(dtype), zero_point, scale)
    return linear("QuantizeLinear", input, scale, zeros, block_size, saturate=int(saturate) if dtype in FP8 else None)


@OPS.op
def dequantize(input: Array, scale: Array, zero_point: Array | None = None, block_size: Any = None) -> Array:
    expressible(input.dtype != numpy.int32 or zero_point is None, "a zero point for i32")
    return linear("DequantizeLinear", input, scale, zeros_in(input.dtype, zero_point, scale), block_size)
