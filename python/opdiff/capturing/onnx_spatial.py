"""The conversions of ops that slide over, or resample, spatial axes."""

from typing import Any

import numpy as np

from .onnx_node import Node
from .step import Step, applies_if


def same_pads(node: Node) -> list[int]:
    """The least that give the output its size. An odd total gives uneven ones."""
    kernel = np.array(node.attrs.get("kernel_shape") or node.inputs[1].shape[2:])
    reach = (kernel - 1) * node.attrs.get("dilations", 1) + 1
    covered = (np.array(node.outputs[0].shape[2:]) - 1) * node.attrs.get("strides", 1) + reach
    total = np.maximum(covered - node.inputs[0].shape[2:], 0)
    return [*(total // 2).tolist(), *(total - total // 2).tolist()]


def window(node: Node) -> dict[str, Any]:
    applies_if("output_shape" not in node.attrs, "padding that is implied or uneven")
    pads = node.attrs.get("pads", [0, 0])
    if node.attrs.get("auto_pad", "NOTSET").startswith("SAME"):
        applies_if(node.op != "ConvTranspose", "padding that is implied or uneven")
        pads = same_pads(node)
    before, after = pads[: len(pads) // 2], pads[len(pads) // 2 :]
    applies_if(before == after, "padding that is implied or uneven")
    return {"stride": node.attrs.get("strides", 1), "padding": before}


def convolution_attrs(node: Node) -> dict[str, Any]:
    return window(node) | {"dilation": node.attrs.get("dilations", 1), "groups": node.attrs.get("group", 1)}


def conv(node: Node) -> Step:
    return node.step("conv", "input weight bias", **convolution_attrs(node))


def conv_transpose(node: Node) -> Step:
    extra = node.attrs.get("output_padding", 0)
    return node.step("conv_transpose", "input weight bias", output_padding=extra, **convolution_attrs(node))


def pool_attrs(node: Node) -> dict[str, Any]:
    attrs = window(node)
    kernel = node.attrs["kernel_shape"]
    applies_if(2 * max(attrs["padding"]) <= min(kernel), "padding of over half the window")
    return attrs | {"kernel_size": kernel, "ceil_mode": bool(node.attrs.get("ceil_mode"))}


def max_pool(node: Node) -> Step:
    return node.step("max_pool", dilation=node.attrs.get("dilations", 1), **pool_attrs(node))


def avg_pool(node: Node) -> Step:
    applies_if(set(node.attrs.get("dilations", [1])) == {1}, "a dilated average")
    return node.step("avg_pool", count_include_pad=bool(node.attrs.get("count_include_pad")), **pool_attrs(node))


def resize(node: Node) -> Step:
    mode = node.attrs.get("mode", "nearest")
    coordinates = node.attrs.get("coordinate_transformation_mode", "half_pixel")
    foreign = "a way of resizing that PyTorch lacks"
    applies_if(node.opset >= 11 and "axes" not in node.attrs, foreign)
    applies_if(not node.attrs.get("antialias") and not node.attrs.get("exclude_outside"), foreign)
    applies_if(node.attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch", foreign)
    applies_if(node.inputs[0].shape[:2] == node.outputs[0].shape[:2] and 3 <= node.inputs[0].ndim <= 5, foreign)
    attrs: dict[str, Any]
    if mode == "nearest":
        applies_if((coordinates, node.attrs.get("nearest_mode")) == ("asymmetric", "floor"), foreign)
        attrs = {"mode": "nearest"}
    else:
        applies_if(coordinates in ("half_pixel", "align_corners"), foreign)
        applies_if(node.attrs.get("cubic_coeff_a", -0.75) == -0.75, foreign)
        linear = ("linear", "bilinear", "trilinear")[node.inputs[0].ndim - 3]
        attrs = {"mode": linear if mode == "linear" else "bicubic", "align_corners": coordinates == "align_corners"}
    if 3 in node.inputs and node.inputs[3].size:
        return node.step("interpolate", size=node.inputs[3][2:].tolist(), **attrs)
    # With corners aligned, ONNX measures to the end of a fractional output size, and PyTorch to the last pixel.
    sizes = node.inputs[2] * node.inputs[0].shape
    applies_if(not attrs.get("align_corners") or (sizes % 1 == 0).all(), foreign)
    return node.step("interpolate", scale_factor=node.inputs[2][2:].tolist(), **attrs)


def pad(node: Node) -> Step:
    applies_if(3 not in node.inputs, "a Pad with axes")
    before, after = np.reshape(node.inputs[1] if 1 in node.inputs else node.attrs["pads"], (2, -1)).tolist()
    amounts = [amount for pair in zip(before[::-1], after[::-1], strict=True) for amount in pair]
    mode = node.attrs.get("mode", "constant")
    if mode == "constant":
        value = node.inputs[2].item() if 2 in node.inputs else node.attrs.get("value", 0)
        return node.step("pad", pad=amounts, value=value)
    applies_if(not any(amounts[-4:]), "a border that is not constant, on the batch or the channels")
    return node.step("pad", pad=amounts[:-4], mode={"edge": "replicate", "wrap": "circular"}.get(mode, mode))


def grid_sample(node: Node) -> Step:
    mode = node.attrs.get("mode", "bilinear")
    applies_if("cubic" not in mode, "bicubic sampling")
    mode = "bilinear" if mode == "linear" else mode
    padding = node.attrs.get("padding_mode", "zeros")
    aligned = bool(node.attrs.get("align_corners"))
    return node.step("grid_sample", "input grid", mode=mode, padding_mode=padding, align_corners=aligned)
