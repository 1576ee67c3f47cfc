"""The conversions of ops that slide over, or resample, spatial axes."""

from typing import Any

from vector import Case, Vector, applies_if


def window(vector: Vector) -> dict[str, Any]:
    implied = "auto_pad" in vector.attrs or "output_shape" in vector.attrs
    applies_if(not implied, "padding that is implied or uneven")
    pads = vector.attrs.get("pads", [0, 0])
    before, after = pads[: len(pads) // 2], pads[len(pads) // 2 :]
    applies_if(before == after, "padding that is implied or uneven")
    return {"stride": vector.attrs.get("strides", 1), "padding": before}


def convolution_attrs(vector: Vector) -> dict[str, Any]:
    return window(vector) | {"dilation": vector.attrs.get("dilations", 1), "groups": vector.attrs.get("group", 1)}


def conv(vector: Vector) -> Case:
    return vector.case("conv", "input weight bias", **convolution_attrs(vector))


def conv_transpose(vector: Vector) -> Case:
    extra = vector.attrs.get("output_padding", 0)
    return vector.case("conv_transpose", "input weight bias", output_padding=extra, **convolution_attrs(vector))


def pool_attrs(vector: Vector) -> dict[str, Any]:
    attrs = window(vector)
    kernel = vector.attrs["kernel_shape"]
    applies_if(2 * max(attrs["padding"]) <= min(kernel), "padding of over half the window")
    return attrs | {"kernel_size": kernel, "ceil_mode": bool(vector.attrs.get("ceil_mode"))}


def max_pool(vector: Vector) -> Case:
    return vector.case("max_pool", dilation=vector.attrs.get("dilations", 1), **pool_attrs(vector))


def avg_pool(vector: Vector) -> Case:
    return vector.case("avg_pool", count_include_pad=bool(vector.attrs.get("count_include_pad")), **pool_attrs(vector))


def resize(vector: Vector) -> Case:
    mode = vector.attrs.get("mode", "nearest")
    coordinates = vector.attrs.get("coordinate_transformation_mode", "half_pixel")
    foreign = "a way of resizing that PyTorch lacks"
    attrs: dict[str, Any]
    if mode == "nearest":
        applies_if((coordinates, vector.attrs.get("nearest_mode")) == ("asymmetric", "floor"), foreign)
        attrs = {"mode": "nearest"}
    else:
        applies_if(coordinates in ("half_pixel", "align_corners"), foreign)
        applies_if(vector.attrs.get("cubic_coeff_a", -0.75) == -0.75, foreign)
        attrs = {"mode": "bilinear" if mode == "linear" else "bicubic", "align_corners": coordinates == "align_corners"}
    if 3 in vector.inputs:
        return vector.case("interpolate", size=vector.inputs[3][2:].tolist(), **attrs)
    # With corners aligned, ONNX measures to the end of a fractional output size, and PyTorch to the last pixel.
    sizes = vector.inputs[2] * vector.inputs[0].shape
    applies_if(not attrs.get("align_corners") or (sizes % 1 == 0).all(), foreign)
    return vector.case("interpolate", scale_factor=vector.inputs[2][2:].tolist(), **attrs)


def pad(vector: Vector) -> Case:
    before, after = vector.inputs[1].reshape(2, -1).tolist()
    amounts = [amount for pair in zip(before[::-1], after[::-1], strict=True) for amount in pair]
    mode = vector.attrs.get("mode", "constant")
    if mode == "constant":
        return vector.case("pad", pad=amounts, value=vector.inputs[2].item())
    return vector.case("pad", pad=amounts[:-4], mode="replicate" if mode == "edge" else mode)


def grid_sample(vector: Vector) -> Case:
    mode = vector.attrs.get("mode", "bilinear")
    applies_if(mode != "bicubic", "bicubic sampling")
    padding = vector.attrs.get("padding_mode", "zeros")
    aligned = bool(vector.attrs.get("align_corners"))
    return vector.case("grid_sample", "input grid", mode=mode, padding_mode=padding, align_corners=aligned)
