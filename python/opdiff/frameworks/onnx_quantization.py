"""Casts and quantizers as ONNX operators."""

from typing import Any

import ml_dtypes
import numpy
from onnx import helper

from ..call import current_call
from ..kernel import listed
from ..tables import LONG_NAMES
from .onnx_node import Array, node
from .translation import Table, expressible

OPS = Table()
FP8 = ("e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz")


def numpy_dtype(name: str) -> Any:
    expressible(name in LONG_NAMES and name not in ("bf16", "e8m0", "e2m1"), f"{name} in its Python interface")
    return numpy.dtype(getattr(ml_dtypes, LONG_NAMES[name], LONG_NAMES[name]))


@OPS.op
def cast(input: Array, dtype: str, saturate: bool | None = None) -> Array:
    expressible(dtype in FP8 or not saturate, "saturation in other dtypes than FP8")
    saturates = int(bool(saturate)) if dtype in FP8 else None
    return node("Cast", input, to=helper.np_dtype_to_tensor_dtype(numpy_dtype(dtype)), saturate=saturates)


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
