"""Convolution, pooling and resampling, by JAX's windowed and image functions."""

import math
from typing import Any

import jax
from jax import Array, lax
from jax import numpy as jnp
from jax.scipy.ndimage import map_coordinates

from ..call import current_call
from ..kernel import listed
from .translation import (
    Table,
    Window,
    each_axis,
    expressible,
    narrower,
    resized,
    same_shapes,
    scaled_axes,
    spatial_axes,
)

OPS = Table()


def both_sides(window: Window) -> list[tuple[int, int]]:
    return [(width, width) for width in window.padding]


def biased(images: Array, bias: Array | None) -> Array:
    same_shapes(images.shape[1:2], bias)
    return images if bias is None else images + jnp.expand_dims(bias, range(1, images.ndim - 1))


def kernel_window(input: Array, weight: Array, **arguments: Any) -> Window:
    narrower(weight.size, "an empty weight")
    return Window.of(spatial_axes(input), weight.shape[2:], **arguments)


@OPS.op
def conv(input: Array, weight: Array, bias: Array | None, groups: int, **arguments: Any) -> Array:
    window = kernel_window(input, weight, **arguments)
    window.require_fit(input.shape[2:])
    pads = both_sides(window)
    return biased(
        lax.conv_general_dilated(input, weight, window.stride, pads, None, window.dilation, None, groups), bias
    )


@OPS.op
def conv_transpose(
    input: Array, weight: Array, bias: Array | None, groups: int, output_padding: Any, **arguments: Any
) -> Array:
    window = kernel_window(input, weight, **arguments)
    axes = input.ndim - 2
    extra = each_axis(output_padding, axes)
    window.require_transposable(input.shape[2:], extra)
    expressible(groups > 0, "this number of groups")
    # It is a convolution of the spread-out input with the mirrored kernel.
    by_group = weight.reshape(groups, weight.shape[0] // groups, *weight.shape[1:]).swapaxes(1, 2)
    mirrored = jnp.flip(jnp.concatenate(by_group), range(2, input.ndim))
    pads = [(r - 1 - p, r - 1 - p + e) for r, p, e in zip(window.reach, window.padding, extra, strict=True)]
    spread = lax.conv_general_dilated(input, mirrored, [1] * axes, pads, window.stride, window.dilation, None, groups)
    return biased(spread, bias)


@OPS.op
def im2col(input: Array, **arguments: Any) -> Array:
    window = Window.of(spatial_axes(input), **arguments)
    window.require_fit(input.shape[2:])
    pads = both_sides(window)
    patches = lax.conv_general_dilated_patches(input, window.kernel, window.stride, pads, None, window.dilation)
    return lax.collapse(patches, 2)


@OPS.op
def col2im(input: Array, output_size: Any, **arguments: Any) -> Any:
    image = listed(output_size)
    taps = math.prod(each_axis(arguments["kernel_size"], len(image)))
    expressible(taps > 0, "an empty kernel")
    shape = jax.ShapeDtypeStruct((input.shape[0], input.shape[1] // taps, *image), input.dtype)
    return jax.linear_transpose(lambda images: im2col(images, **arguments), shape)(input)[0]


def pooled(input: Array, window: Window, start: float, combine: Any) -> Any:
    window.require_fit(input.shape[2:])
    sizes, strides, dilation = ((1, 1, *each) for each in (window.kernel, window.stride, window.dilation))
    return lax.reduce_window(
        input, start, combine, sizes, strides, [(0, 0), (0, 0), *both_sides(window)], None, dilation
    )


@OPS.op
def max_pool(input: Array, ceil_mode: bool, **arguments: Any) -> Any:
    expressible(not ceil_mode, "ceil_mode")
    window = Window.pooling(input, **arguments)
    expressible(max(window.dilation) <= 1 or not current_call().backward, "the gradient of a dilated window")
    return pooled(input, window, -math.inf, lax.max)


@OPS.op
def avg_pool(
    input: Array, ceil_mode: bool, count_include_pad: bool, divisor_override: int | None, **arguments: Any
) -> Any:
    expressible(not ceil_mode and divisor_override is None, "ceil_mode or divisor_override")
    window = Window.pooling(input, **arguments)
    counts = math.prod(window.kernel) if count_include_pad else pooled(jnp.ones_like(input), window, 0.0, lax.add)
    return pooled(input, window, 0.0, lax.add) / counts


@OPS.op
def adaptive_max_pool(input: Array, output_size: Any) -> Any:
    return pooled(input, Window.adaptive(input, output_size), -math.inf, lax.max)


@OPS.op
def adaptive_avg_pool(input: Array, output_size: Any) -> Any:
    window = Window.adaptive(input, output_size)
    return pooled(input, window, 0.0, lax.add) / math.prod(window.kernel)


@OPS.op
def interpolate(
    input: Array, size: Any, scale_factor: Any, mode: str, align_corners: bool, recompute_scale_factor: bool
) -> Any:
    sizes = resized(input, size, scale_factor, mode, align_corners, recompute_scale_factor)
    expressible(mode not in ("nearest", "bicubic") and not align_corners, "this mode's placing of pixels")
    if scale_factor is not None and not recompute_scale_factor:
        expressible(all((n * f).is_integer() for n, f in scaled_axes(input, scale_factor)), "a fractional size")
    method = "nearest" if mode == "nearest-exact" else "linear"
    return jax.image.resize(input, (*input.shape[:2], *sizes), method, antialias=False)


@OPS.op
def affine_grid(theta: Array, size: Any, align_corners: bool) -> Array:
    sizes = listed(size)
    axes = len(sizes) - 2
    narrower(axes in (2, 3) and min(sizes) > 0 and theta.shape == (sizes[0], axes, axes + 1), "maps of any shape")
    lines = [(2 * jnp.arange(n) + 1 - n) / max(n - align_corners, 1) for n in sizes[2:]]
    points = jnp.stack([*jnp.meshgrid(*lines, indexing="ij")[::-1], jnp.ones(sizes[2:])], -1)
    return jnp.einsum("...j,nij->n...i", points.astype(theta.dtype), theta)


@OPS.op
def grid_sample(input: Array, grid: Array, mode: str, padding_mode: str, align_corners: bool) -> Array:
    expressible(mode == "bilinear" and padding_mode == "zeros", "PyTorch's rounding of ties, or its slopes at a border")
    narrower(spatial_axes(input) > 1 and grid.shape[-1] == grid.ndim - 2 == input.ndim - 2, "grids of any shape")
    wide = grid.astype(jnp.promote_types(grid.dtype, jnp.float32))
    pixels = [
        ((wide[..., -1 - i] + 1) * (n - align_corners) - (not align_corners)) / 2 for i, n in enumerate(input.shape[2:])
    ]
    sample: Any = jax.vmap(jax.vmap(lambda plane, at: map_coordinates(plane, at, order=1), (0, None)))
    return jnp.asarray(sample(input, pixels))


@OPS.op
def spatial_transformer(input: Array, theta: Array, output_size: Any) -> Any:
    matrices = theta.reshape(len(theta), 2, 3) if theta.ndim == 2 else theta
    grid = affine_grid(matrices, (*input.shape[:2], *each_axis(output_size, 2)), True)
    return grid_sample(input, grid, "bilinear", "zeros", True)
