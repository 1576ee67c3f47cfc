"""The quantized products, as ONNX's integer operators and ONNX Runtime's own MatMulNBits.

Weights are constants of the model, as in real ones, since only those reach the packed kernels.
"""

import functools
from pathlib import Path
from typing import Any

import numpy
from onnx import helper

from ..call import current_call
from ..errors import supported_if
from ..loan import dtype_name
from .onnx_node import OPSET, Array, Engine, model_of
from .onnx_windows import sliding
from .products import block_of, require_zero_point
from .translation import Table, Window, expressible, narrower, same_shapes, spatial_axes

OPS = Table()


def layer(operator: str, *inputs: Array | None, domain: str = "", **attributes: Any) -> Array:
    """One node, of whose inputs all but the first are constants."""
    current_call().algorithm(operator)
    given = {f"in{i}": each for i, each in enumerate(inputs) if each is not None}
    names = [f"in{i}" if each is not None else "" for i, each in enumerate(inputs)]
    only = helper.make_node(operator, names[: names.index([*given][-1]) + 1], ["out"], domain=domain, **attributes)
    opsets = [OPSET, helper.make_opsetid("com.microsoft", 1)]
    return Engine.current.run(*model_of([only], given, [*given][1:], ["out"], opsets))[0]


@functools.cache
def pairs_saturate() -> bool:
    """An x86 CPU without VNNI adds two products of u8 and i8 in 16 bits."""
    flags = Path("/proc/cpuinfo").read_text()
    return "sse2" in flags and "vnni" not in flags


@OPS.op
def int_matmul(input: Array, other: Array, input_zero_point: Array | None, other_zero_point: Array | None) -> Array:
    narrower(min(input.ndim, other.ndim) >= 2, "vectors")
    require_zero_point(input, input_zero_point, input.shape[-2])
    require_zero_point(other, other_zero_point, other.shape[-1])
    supported_if(input_zero_point is None or input_zero_point.ndim == 0, "ONNX Runtime has no zero points by row")
    saturates = input.dtype == numpy.uint8 and other.dtype == numpy.int8 and pairs_saturate()
    supported_if(not saturates, "ONNX Runtime documents that u8 times i8 weights saturates on a CPU without VNNI")
    if other_zero_point is not None and other_zero_point.ndim and other.ndim > 2:
        other_zero_point = numpy.broadcast_to(other_zero_point, (*other.shape[:-2], 1, other.shape[-1]))
    return layer("MatMulInteger", input, other, input_zero_point, other_zero_point)


@OPS.op
def int_conv(
    input: Array,
    weight: Array,
    input_zero_point: Array | None,
    weight_zero_point: Array | None,
    groups: int,
    **arguments: Any,
) -> Array:
    narrower(weight.size, "an empty weight")
    require_zero_point(input, input_zero_point, None)
    require_zero_point(weight, weight_zero_point, len(weight))
    supported_if(weight_zero_point is None or weight_zero_point.ndim == 0, "ONNX Runtime has no zero points by filter")
    window = Window.of(spatial_axes(input), weight.shape[2:], **arguments)
    factors = input, weight, input_zero_point, weight_zero_point
    return layer("ConvInteger", *factors, group=groups, **sliding(window))


def packed(codes: Array, bits: int, length: int) -> Array:
    """Each row is filled up to `length` elements."""
    filled = numpy.pad(codes.astype(numpy.uint8), [(0, 0), (0, length - codes.shape[1])])
    return filled if bits == 8 else filled[:, ::2] | filled[:, 1::2] << 4


@OPS.op
def weight_only_linear(
    input: Array, weight: Array, scale: Array, zero_point: Array | None, bias: Array | None, block_size: Any
) -> Array:
    kind = str(dtype_name(weight.dtype))
    expressible(kind in ("u4", "i4", "u8", "i8") and scale.dtype == input.dtype, "float weights, or wider scales")
    supported_if(input.dtype != numpy.float64, "ONNX Runtime has no MatMulNBits for f64")
    expressible(weight.ndim == 2 and weight.size and input.ndim, "factors of these shapes")
    rows, block = block_of(weight.shape, scale, block_size)
    expressible(rows == 1 and scale.ndim and block >= 16 and block.bit_count() == 1, "blocks of this size")
    same_shapes(scale.shape, zero_point)
    (features, depth), blocks, bits = weight.shape, scale.shape[1], int(kind[1])
    lift = 2 ** (bits - 1) if kind[0] == "i" else 0  # Its codes are unsigned, with a default zero point of half way.
    codes = packed(weight.astype(numpy.int16) + lift, bits, blocks * block).reshape(features, blocks, -1)
    zero = numpy.zeros(scale.shape, weight.dtype) if zero_point is None and not lift else zero_point
    if zero is not None and zero.dtype == weight.dtype:
        zero = packed(zero.astype(numpy.int16) + lift, bits, blocks + (blocks % 2 if bits == 4 else 0))
    else:
        expressible(
            zero is None or (zero.dtype == input.dtype and kind == "u4"), "float zero points beside these codes"
        )
    level = 4 if current_call().allows("int8_activations") else 0
    current_call().algorithm(f"accuracy_level {level}")
    sizes = {"K": depth, "N": features, "bits": bits, "block_size": block, "accuracy_level": level}
    operands = input, codes, scale, zero, None, bias
    return layer("MatMulNBits", *operands, domain="com.microsoft", **sizes)
