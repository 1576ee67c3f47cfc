"""Layers. JAX has attention; the others are the few calls that a library of layers makes, in f32 or wider."""

import functools
import inspect
import math
from typing import Any

import numpy
from jax import Array, lax, nn
from jax import numpy as jnp

from ..loan import dtype_name
from ..tables import LONG_NAMES
from .attention import Options
from .translation import Sizes, Table, expressible, last_axes, narrower, same_shapes

OPS = Table()


def wide(x: Array) -> Array:
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def standardized(x: Array, axes: Sizes, eps: float) -> Array:
    return (x - x.mean(axes, keepdims=True)) * lax.rsqrt(x.var(axes, keepdims=True) + eps)


def affine(x: Array, weight: Array | None, bias: Array | None) -> Array:
    x = x if weight is None else x * wide(weight)
    return x if bias is None else x + wide(bias)


def by_channel(input: Array, *parameters: Any) -> list[Any]:
    expressible(input.ndim >= 2, "an input without channels")
    same_shapes(input.shape[1:2], *parameters)
    return [None if each is None else jnp.expand_dims(each, range(1, input.ndim - 1)) for each in parameters]


@OPS.op
def layer_norm(input: Array, weight: Array | None, bias: Array | None, normalized_shape: Any, eps: float) -> Array:
    axes = last_axes(input, normalized_shape, weight, bias)
    return affine(standardized(wide(input), axes, eps), weight, bias).astype(input.dtype)


@OPS.op
def rms_norm(input: Array, weight: Array | None, normalized_shape: Any, eps: float | None) -> Array:
    x = wide(input)
    squares = jnp.square(x).mean(last_axes(input, normalized_shape, weight), keepdims=True)
    return affine(
        x * lax.rsqrt(squares + (float(numpy.finfo(x.dtype).eps) if eps is None else eps)), weight, None
    ).astype(input.dtype)


@OPS.op
def group_norm(input: Array, weight: Array | None, bias: Array | None, num_groups: int, eps: float) -> Array:
    parameters = by_channel(input, weight, bias)
    expressible(num_groups > 0, "this number of groups")
    groups = wide(input).reshape(len(input), num_groups, input.shape[1] // num_groups, math.prod(input.shape[2:]))
    return affine(standardized(groups, (2, 3), eps).reshape(input.shape), *parameters).astype(input.dtype)


@OPS.op
def batch_norm(
    input: Array,
    running_mean: Any,
    running_var: Any,
    weight: Any,
    bias: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> dict[str, Array]:
    mean, variance, *parameters = by_channel(input, running_mean, running_var, weight, bias)
    expressible((mean is None) == (variance is None) and (training or mean is not None), "missing statistics")
    narrower(eps >= 0, "a negative eps")
    x, axes = wide(input), (0, *range(2, input.ndim))
    if not training:
        return {"output": affine((x - wide(mean)) * lax.rsqrt(wide(variance) + eps), *parameters).astype(input.dtype)}
    narrower(len(x) * math.prod(x.shape[2:]) > 1, "a batch of one value or none")
    results = {"output": affine(standardized(x, axes, eps), *parameters)}
    if mean is not None:
        results["running_mean"] = (1 - momentum) * wide(running_mean) + momentum * x.mean(axes)
        results["running_var"] = (1 - momentum) * wide(running_var) + momentum * x.var(axes, ddof=1)
    return {name: value.astype((input if name == "output" else running_mean).dtype) for name, value in results.items()}


@OPS.op
def local_response_norm(input: Array, size: int, alpha: float, beta: float, k: float) -> Any:
    narrower(input.ndim >= 3, "an input without pixels")
    x, rest = wide(input), input.ndim - 2
    pads = [(0, 0), (size // 2, (size - 1) // 2), *[(0, 0)] * rest]
    squares = lax.reduce_window(x * x, 0.0, lax.add, (1, size, *[1] * rest), (1,) * input.ndim, pads)
    return (x / (k + alpha / size * squares) ** beta).astype(input.dtype)


@OPS.op
def matmul(input: Array, other: Array, out_dtype: str | None) -> Array:
    narrower(out_dtype in (None, dtype_name(input.dtype)) or (out_dtype, input.itemsize) == ("f32", 2), "any out_dtype")
    return jnp.matmul(input, other, preferred_element_type=LONG_NAMES[out_dtype] if out_dtype else None)


@OPS.op
def linear(input: Array, weight: Array, bias: Array | None, out_dtype: str | None) -> Array:
    narrower(weight.ndim <= 2 and (bias is None or bias.shape in ((), weight.shape[:-1])), "operands that broadcast")
    product: Array = matmul(input, weight.T, out_dtype)
    return product if bias is None else product + bias


@OPS.op
def cross_entropy(
    input: Array, target: Array, weight: Array | None, ignore_index: int, reduction: str, label_smoothing: float
) -> Array:
    logits = jnp.moveaxis(wide(input), min(1, input.ndim - 1), -1)
    narrower(
        target.shape == logits.shape[:-1] and 0 <= label_smoothing <= 1, "targets that broadcast, or any smoothing"
    )
    same_shapes(logits.shape[-1:], weight)
    weights = jnp.ones(logits.shape[-1], logits.dtype) if weight is None else wide(weight)
    counts, classes = target != ignore_index, jnp.where(target == ignore_index, 0, target)
    surprise = -nn.log_softmax(logits)
    losses = weights[classes] * jnp.take_along_axis(surprise, classes[..., None], -1)[..., 0]
    if label_smoothing:
        losses = (1 - label_smoothing) * losses + label_smoothing * (weights * surprise).mean(-1)
    losses = jnp.where(counts, losses, 0)
    divisor = jnp.sum(weights[classes], where=counts) if reduction == "mean" else 1
    return (losses if reduction == "none" else losses.sum() / divisor).astype(input.dtype)


def window_of(options: Options, queries: int, keys: int) -> dict[str, Any]:
    is_placed = options.is_causal or options.has_window
    expressible(not (options.bottom_right and is_placed) or queries == keys, "positions from the bottom right")
    if not options.has_window:
        return {}
    expressible(not options.leaves_a_query_blind(queries, keys), "a query that sees no key")
    lowest, highest = options.band(queries, keys)
    return {"local_window_size": (-lowest, highest)}


@OPS.op
def scaled_dot_product_attention(
    query: Array, key: Array, value: Array, attn_mask: Any, enable_gqa: bool, **attrs: Any
) -> Any:
    options = Options(**attrs)
    expressible(options.softcap is None, "a soft cap")
    expressible(query.ndim == key.ndim == value.ndim and query.ndim in (3, 4), "these batch axes")
    expressible(query.shape[:-3] == key.shape[:-3] and key.shape == value.shape, "broadcasting, or another value width")
    expressible(query.dtype != jnp.float64, "f64: its softmax is always in f32")
    narrower(enable_gqa or key.shape[-3] in (1, query.shape[-3]), "grouped queries without being asked")
    expressible(query.shape[-3] >= key.shape[-3] and query.size and key.size, "these sizes")
    masks = window_of(options, query.shape[-2], key.shape[-2])
    if attn_mask is not None:
        narrower(attn_mask.ndim >= 2 and not options.is_causal, "a mask of any rank, also with is_causal")
        narrower(attn_mask.dtype in (jnp.bool_, query.dtype), "a bias of any dtype")
        masks["mask" if attn_mask.dtype == jnp.bool_ else "bias"] = attn_mask
    operands = (each.swapaxes(-2, -3) for each in (query, key, value))
    attend = functools.partial(nn.dot_product_attention, *operands, scale=options.scale, is_causal=options.is_causal)
    if not options.return_lse:
        return attend(**masks).swapaxes(-2, -3)
    expressible("return_residual" in inspect.signature(attend).parameters, "a log-sum-exp, in this release")
    expressible(
        query.dtype == jnp.float32 and attn_mask is None, "a log-sum-exp in another dtype, or of minus infinity"
    )
    output, lse = attend(**masks, return_residual=True)
    return {"output": output.swapaxes(-2, -3), "lse": lse.swapaxes(-1, -2)}
