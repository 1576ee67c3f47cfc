"""The ops that JAX has as functions of arrays: elementwise ones, reductions, movement and order."""

from typing import Any

from jax import Array, lax, nn
from jax import numpy as jnp

from ..kernel import Function, listed
from ..tables import LONG_NAMES
from .translation import Table, expressible, narrower, one_axis, pad_widths, reduced_axes


def unary(function: Function) -> Function:
    return lambda input: function(input)


def binary(function: Function) -> Function:
    return lambda input, other: function(input, other)


def reduction(function: Function) -> Function:
    return lambda input, dim, keepdim: function(input, axis=reduced_axes(input, dim), keepdims=keepdim)


def along_axis(function: Function) -> Function:
    return lambda input, dim: function(input, axis=one_axis(input, dim))


def scaled(x: Array, factor: float) -> Array:
    return x if factor == 1 else factor * x


OPS = Table(
    {op: unary(getattr(nn, op)) for op in ("relu", "silu", "sigmoid")}
    | {op: unary(getattr(lax, op)) for op in ("tanh", "exp", "log", "sqrt", "rsqrt", "erf", "sin", "cos", "neg")},
    add=lambda input, other, alpha: input + scaled(other, alpha),
    sub=lambda input, other, alpha: input - scaled(other, alpha),
    mul=binary(jnp.multiply),
    maximum=binary(jnp.maximum),
    pow=lambda input, exponent: jnp.power(input, exponent),
    where=lambda condition, input, other: jnp.where(condition, input, other),
    gelu=lambda input, approximate: nn.gelu(input, approximate == "tanh"),
    elu=lambda input, alpha: nn.elu(input, alpha),
    sum=reduction(jnp.sum),
    mean=reduction(jnp.mean),
    amax=reduction(jnp.max),
    cumsum=along_axis(jnp.cumsum),
    softmax=along_axis(nn.softmax),
    log_softmax=along_axis(nn.log_softmax),
    permute=lambda input, dims: jnp.transpose(input, listed(dims)),
)


@OPS.op
def softplus(input: Array, beta: float, threshold: float) -> Array:
    expressible(beta == 1 and threshold >= 20, "beta, or a low threshold")
    expressible(input.dtype != jnp.float64, "a threshold, which shows in f64")
    return nn.softplus(input)


@OPS.op
def hardtanh(input: Array, min_val: float, max_val: float) -> Array:
    narrower(min_val <= max_val, "limits in either order")
    return nn.hard_tanh(input) if (min_val, max_val) == (-1, 1) else jnp.clip(input, min_val, max_val)


@OPS.op
def cast(input: Array, dtype: str) -> Array:
    return input.astype(LONG_NAMES.get(dtype, dtype))


@OPS.op
def div(input: Array, other: Array, rounding_mode: str | None) -> Array:
    if rounding_mode == "floor":
        return jnp.floor_divide(input, other)
    return jnp.trunc(input / other) if rounding_mode else input / other


@OPS.op
def argmax(input: Array, dim: int | None, keepdim: bool) -> Array:
    return jnp.argmax(input, None if dim is None else one_axis(input, dim), keepdims=keepdim)


@OPS.op
def logsumexp(input: Array, dim: Any, keepdim: bool) -> Any:
    narrower(listed(dim), "no axes")
    return nn.logsumexp(input, reduced_axes(input, dim), keepdims=keepdim)


@OPS.op
def var(input: Array, dim: Any, keepdim: bool, correction: float) -> Array:
    return jnp.var(input, reduced_axes(input, dim), correction=correction, keepdims=keepdim)


@OPS.op
def pad(input: Array, pad: Any, mode: str, value: float | None) -> Array:
    widths = pad_widths(input, pad, mode, value)
    if mode == "constant":
        return lax.pad(input, jnp.asarray(value or 0, input.dtype), [(*pair, 0) for pair in widths])
    return jnp.pad(input, widths, {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[mode])


@OPS.op
def cat(tensors: list[Array], dim: int) -> Array:
    expressible(all(each.shape != (0,) for each in tensors), "an empty vector among tensors of any shape")
    return jnp.concatenate(tensors, dim)


@OPS.op
def embedding(input: Array, weight: Array, padding_idx: int | None) -> Array:
    expressible(padding_idx is None, "padding_idx")
    narrower(weight.ndim == 2, "a table of any rank")
    return jnp.take(weight, input, axis=0)


def positions(input: Array, index: Array, dim: int) -> tuple[Array, ...]:
    """The element of `input` that each element of `index` names."""
    expressible(input.ndim == index.ndim and -input.ndim <= dim < input.ndim, "this rank or axis")
    grid = list(jnp.indices(index.shape, sparse=True))
    others = [axis for axis in range(input.ndim) if axis != dim % input.ndim]
    narrower(all(index.shape[axis] <= input.shape[axis] for axis in others), "indices out of range")
    grid[dim] = index
    return tuple(grid)


@OPS.op
def gather(input: Array, index: Array, dim: int) -> Array:
    return input[positions(input, index, dim)]


@OPS.op
def scatter_add(input: Array, index: Array, src: Array, dim: int) -> Array:
    return input.at[positions(input, index, dim)].add(lax.slice(src, [0] * index.ndim, index.shape))


@OPS.op
def index_add(input: Array, index: Array, source: Array, dim: int, alpha: float) -> Array:
    rows, added = jnp.moveaxis(input, one_axis(input, dim), 0), jnp.moveaxis(source, dim, 0)
    narrower(index.ndim <= 1 and added.shape == (index.size, *rows.shape[1:]), "a source that broadcasts")
    return jnp.moveaxis(rows.at[index.ravel()].add(scaled(added, alpha)), 0, dim)


@OPS.op
def sort(input: Array, dim: int, descending: bool, stable: bool) -> tuple[Array, Array]:
    indices = jnp.argsort(input, one_axis(input, dim), stable=stable, descending=descending).astype(jnp.int64)
    return jnp.take_along_axis(input, indices, dim), indices


@OPS.op
def topk(input: Array, k: int, dim: int, largest: bool, sorted: bool) -> tuple[Array, Array]:
    expressible(largest, "the smallest elements")
    values, indices = lax.top_k(jnp.moveaxis(input, one_axis(input, dim), -1), k)
    return jnp.moveaxis(values, -1, dim), jnp.moveaxis(indices, -1, dim).astype(jnp.int64)
