"""Convolution, pooling and resampling, as ONNX operators. ONNX has no im2col."""

from typing import Any

import numpy

from ..kernel import listed
from .onnx_node import Array, integers, node
from .translation import Table, Window, each_axis, expressible, narrower, resized, scaled_axes, spatial_axes

OPS = Table()


def sliding(window: Window) -> dict[str, Any]:
    return {"strides": window.stride, "pads": window.padding * 2, "dilations": window.dilation}


def pooled(operator: str, input: Array, window: Window, **attributes: Any) -> Array:
    window.require_fit(input.shape[2:])
    return node(operator, input, kernel_shape=window.kernel, **sliding(window), **attributes)


@OPS.op
def conv(input: Array, weight: Array, bias: Array | None, groups: int, **arguments: Any) -> Array:
    narrower(weight.size, "an empty weight")
    window = Window.of(spatial_axes(input), weight.shape[2:], **arguments)
    return node("Conv", input, weight, bias, group=groups, **sliding(window))


@OPS.op
def conv_transpose(
    input: Array, weight: Array, bias: Array | None, groups: int, output_padding: Any, **arguments: Any
) -> Array:
    narrower(weight.size, "an empty weight")
    window = Window.of(spatial_axes(input), weight.shape[2:], **arguments)
    extra = each_axis(output_padding, input.ndim - 2)
    expressible(all(e < s for e, s in zip(extra, window.stride, strict=True)), "output padding of a stride or more")
    return node("ConvTranspose", input, weight, bias, group=groups, output_padding=extra, **sliding(window))


@OPS.op
def col2im(input: Array, output_size: Any, **arguments: Any) -> Array:
    image = listed(output_size)
    narrower(1 <= len(image) <= 3, "more axes")
    window = Window.of(len(image), **arguments)
    return node("Col2Im", input, integers(image), integers(window.kernel), **sliding(window))


@OPS.op
def max_pool(input: Array, ceil_mode: bool, **arguments: Any) -> Array:
    return pooled("MaxPool", input, Window.pooling(input, **arguments), ceil_mode=ceil_mode)


@OPS.op
def avg_pool(
    input: Array, ceil_mode: bool, count_include_pad: bool, divisor_override: int | None, **arguments: Any
) -> Array:
    expressible(divisor_override is None, "divisor_override")
    window = Window.pooling(input, **arguments)
    return pooled("AveragePool", input, window, ceil_mode=ceil_mode, count_include_pad=count_include_pad)


@OPS.op
def adaptive_max_pool(input: Array, output_size: Any) -> Array:
    return pooled("MaxPool", input, Window.adaptive(input, output_size))


@OPS.op
def adaptive_avg_pool(input: Array, output_size: Any) -> Array:
    return pooled("AveragePool", input, Window.adaptive(input, output_size))


@OPS.op
def interpolate(
    input: Array, size: Any, scale_factor: Any, mode: str, align_corners: bool, recompute_scale_factor: bool
) -> Array:
    sizes = resized(input, size, scale_factor, mode, align_corners, recompute_scale_factor)
    target: list[Array | None] = [None, integers([*input.shape[:2], *sizes])]
    if scale_factor is not None and not recompute_scale_factor and not align_corners:
        factors = [1, 1, *(factor for _, factor in scaled_axes(input, scale_factor))]
        expressible(numpy.array(factors, numpy.float32).tolist() == factors, "a scale that f32 does not hold")
        target = [numpy.array(factors, numpy.float32)]
    placing = "align_corners" if align_corners else "asymmetric" if mode == "nearest" else "half_pixel"
    return node(
        "Resize",
        input,
        None,
        *target,
        mode="nearest" if mode.startswith("nearest") else "cubic" if mode == "bicubic" else "linear",
        coordinate_transformation_mode=placing,
        nearest_mode="floor" if mode == "nearest" else "round_prefer_ceil",
    )


@OPS.op
def affine_grid(theta: Array, size: Any, align_corners: bool) -> Array:
    narrower(min(listed(size), default=0) > 0, "empty grids")
    expressible(not align_corners or 1 not in listed(size)[2:], "aligned corners on an axis of one pixel")
    return node("AffineGrid", theta, integers(listed(size)), align_corners=align_corners)


@OPS.op
def grid_sample(input: Array, grid: Array, mode: str, padding_mode: str, align_corners: bool) -> Array:
    method = mode.removeprefix("bi")
    return node("GridSample", input, grid, mode=method, padding_mode=padding_mode, align_corners=align_corners)


@OPS.op
def spatial_transformer(input: Array, theta: Array, output_size: Any) -> Any:
    matrices = theta.reshape(len(theta), 2, 3) if theta.ndim == 2 else theta
    grid = affine_grid(matrices, (*input.shape[:2], *each_axis(output_size, 2)), True)
    return grid_sample(input, grid, "bilinear", "zeros", True)
