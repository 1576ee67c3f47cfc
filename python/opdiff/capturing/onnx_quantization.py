"""ONNX's casts and quantizing nodes as steps."""

from typing import Any

import numpy as np

from ..loan import NARROW_FLOATS, dtype_name
from .onnx_node import Node
from .step import NO_SUCH_DTYPE, Step, applies_if


def cast(node: Node) -> Step:
    dtype = dtype_name(node.outputs[0].dtype)
    applies_if(dtype != "e8m0" or node.attrs.get("round_mode") == "nearest", "rounding up or down to e8m0")
    applies_if(dtype not in ("i4", "u4"), "a cast to 4-bit integers, which ONNX's implementations round differently")
    saturates = dtype in NARROW_FLOATS and node.attrs.get("saturate", 1)
    return node.step("cast", "input", dtype=dtype, **({"saturate": True} if saturates else {}))


def scaled(node: Node, op: str, codes: Any, **attrs: Any) -> Step:
    data, scale, zero_point = node.inputs[0], node.inputs[1], node.inputs.get(2)
    applies_if(dtype_name(codes), NO_SUCH_DTYPE)
    later_axes = data.ndim - 1 - node.attrs.get("axis", 1) % max(data.ndim, 1)
    shape = () if scale.size == 1 else (-1, *[1] * later_axes)
    if size := node.attrs.get("block_size"):
        shape, attrs["block_size"] = scale.shape, [size, *[1] * later_axes]
    inputs = {"input": data, "scale": scale.reshape(shape)}
    if zero_point is not None and "float" in codes.name:
        applies_if(not np.any(zero_point.astype(np.float32)), "a float zero point that is not 0")
    elif zero_point is not None:
        inputs["zero_point"] = zero_point.reshape(shape)
    return Step(op, inputs, {"output": node.outputs[0]}, attrs)


def quantize(node: Node) -> Step:
    codes = node.outputs[0].dtype
    applies_if("float" in node.inputs[0].dtype.name, "an integer input")
    return scaled(node, "quantize", codes, dtype=dtype_name(codes), saturate=bool(node.attrs.get("saturate", 1)))


def dequantize(node: Node) -> Step:
    scale = node.inputs[1].dtype
    applies_if(node.outputs[0].dtype == (scale if scale.itemsize > 1 else "float32"), "a scale of another dtype")
    return scaled(node, "dequantize", node.inputs[0].dtype)
