"""The quantized and grouped products, by JAX's products with a preferred element type, and its ragged one."""

from typing import Any

from jax import Array, lax
from jax import numpy as jnp

from ..call import current_call
from ..tables import LONG_NAMES
from .jax_windows import both_sides, kernel_window
from .products import require_scale_for_rows, require_zero_point
from .translation import Table, expressible, narrower, same_shapes

OPS = Table()


@OPS.op
def scaled_mm(
    input: Array,
    weight: Array,
    input_scale: Array,
    weight_scale: Array,
    bias: Array | None,
    input_block_size: Any,
    weight_block_size: Any,
) -> Array:
    expressible(input.ndim == weight.ndim == 2, "other factors than matrices")
    require_scale_for_rows(input.shape, input_scale, input_block_size)
    require_scale_for_rows(weight.shape, weight_scale, weight_block_size)
    same_shapes(weight.shape[:1], bias)
    narrower((input.dtype == jnp.int8) == (weight.dtype == jnp.int8), "an integer factor beside a float")
    result = jnp.dtype(LONG_NAMES[current_call().dtype])
    wide = jnp.promote_types(result, jnp.float32)
    sums = lax.dot(input, weight.T, preferred_element_type=jnp.int32 if input.dtype == jnp.int8 else wide)
    scaled = sums.astype(wide) * input_scale.astype(wide) * weight_scale.astype(wide).T
    return (scaled if bias is None else scaled + bias).astype(result)


@OPS.op
def grouped_mm(input: Array, weight: Array, group_sizes: Array) -> Array:
    expressible(input.ndim == 2 and weight.ndim == 3, "factors of these ranks")
    return lax.ragged_dot(input, weight.mT, group_sizes.astype(jnp.int32))


def less_zero_points(*factors: tuple[Array, Array | None, int | None]) -> list[Array]:
    """Each factor comes with its zero point, and the axis that may have one at each index."""
    as_they_are = all(zero is None and factor.dtype == factors[0][0].dtype for factor, zero, _ in factors)
    results = []
    for factor, zero, axis in factors:
        require_zero_point(factor, zero, None if axis is None else factor.shape[axis])
        lines = jnp.moveaxis(factor if as_they_are else factor.astype(jnp.int32), axis or 0, -1)
        results.append(jnp.moveaxis(lines if zero is None else lines - zero, -1, axis or 0))
    return results


@OPS.op
def int_matmul(input: Array, other: Array, input_zero_point: Array | None, other_zero_point: Array | None) -> Array:
    narrower(min(input.ndim, other.ndim) >= 2, "vectors")
    left, right = less_zero_points((input, input_zero_point, -2), (other, other_zero_point, -1))
    return jnp.matmul(left, right, preferred_element_type=jnp.int32)


@OPS.op
def int_conv(
    input: Array,
    weight: Array,
    input_zero_point: Array | None,
    weight_zero_point: Array | None,
    groups: int,
    **arguments: Any,
) -> Array:
    window = kernel_window(input, weight, **arguments)
    window.require_fit(input.shape[2:])
    image, filters = less_zero_points((input, input_zero_point, None), (weight, weight_zero_point, 0))
    return lax.conv_general_dilated(
        image, filters, window.stride, both_sides(window), None, window.dilation, None, groups, 1, None, jnp.int32
    )
