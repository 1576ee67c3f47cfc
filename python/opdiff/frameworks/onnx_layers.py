"""The norms, the loss, linear and attention, as ONNX operators."""

from typing import Any

import numpy

from . import onnx_decoder
from .onnx_node import Array, node
from .translation import Table, expressible, last_axes, narrower, same_shapes

OPS = Table(onnx_decoder.OPS)


def or_filled(parameter: Array | None, value: float, shape: Any, like: Array) -> Array:
    """ONNX requires some parameters that PyTorch does not."""
    return numpy.full(shape, value, like.dtype) if parameter is None else parameter


def by_channel(input: Array, weight: Array | None, bias: Array | None, eps: float) -> tuple[Array, Array]:
    narrower(input.ndim >= 2 and eps >= 0, "an input without channels, or a negative eps")
    same_shapes(input.shape[1:2], weight, bias)
    return or_filled(weight, 1, input.shape[1], input), or_filled(bias, 0, input.shape[1], input)


def require_single(input: Array) -> None:
    expressible(input.dtype != numpy.float64, "real arguments in f64: its attributes are f32")


@OPS.op
def layer_norm(input: Array, weight: Array | None, bias: Array | None, normalized_shape: Any, eps: float) -> Array:
    require_single(input)
    axis = last_axes(input, normalized_shape, weight, bias)[0]
    return node(
        "LayerNormalization", input, or_filled(weight, 1, normalized_shape, input), bias, axis=axis, epsilon=eps
    )


@OPS.op
def rms_norm(input: Array, weight: Array | None, normalized_shape: Any, eps: float | None) -> Array:
    require_single(input)
    axis = last_axes(input, normalized_shape, weight)[0]
    scale = or_filled(weight, 1, normalized_shape, input)
    return node("RMSNormalization", input, scale, axis=axis, epsilon=2.0**-23 if eps is None else eps)


@OPS.op
def group_norm(input: Array, weight: Array | None, bias: Array | None, num_groups: int, eps: float) -> Array:
    require_single(input)
    return node("GroupNormalization", input, *by_channel(input, weight, bias, eps), num_groups=num_groups, epsilon=eps)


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
) -> Array:
    require_single(input)
    expressible(not training, "training as in PyTorch, whose running variance is the unbiased one")
    parameters = by_channel(input, weight, bias, eps)
    return node("BatchNormalization", input, *parameters, running_mean, running_var, epsilon=eps)


@OPS.op
def local_response_norm(input: Array, size: int, alpha: float, beta: float, k: float) -> Array:
    expressible(size % 2 and input.ndim == 4, "PyTorch's window of an even size, or other ranks than 4")
    expressible(alpha > 0 and beta > 0, "an alpha or a beta that is not positive")
    return node("LRN", input, size=size, alpha=alpha, beta=beta, bias=k)


@OPS.op
def linear(input: Array, weight: Array, bias: Array | None) -> Array:
    narrower(weight.ndim <= 2 and (bias is None or bias.shape in ((), weight.shape[:-1])), "operands that broadcast")
    if input.ndim == weight.ndim == 2:
        return node("Gemm", input, weight, bias, transB=1)
    product = node("MatMul", input, weight.T)
    return product if bias is None else node("Add", product, bias)


@OPS.op
def cross_entropy(
    input: Array, target: Array, weight: Array | None, ignore_index: int, reduction: str, label_smoothing: float
) -> Array:
    expressible(label_smoothing == 0 and input.ndim > 1, "label_smoothing, or an input without a batch axis")
    same_shapes(input.shape[1:2], weight)
    return node("SoftmaxCrossEntropyLoss", input, target, weight, ignore_index=ignore_index, reduction=reduction)


def require_attention(
    query: Array, key: Array, value: Array, attn_mask: Any, is_causal: bool, scale: float | None, enable_gqa: bool
) -> None:
    require_single(query)
    expressible(query.ndim == key.ndim == value.ndim == 4, "other ranks than 4")
    expressible(len(query) == len(key) and key.shape[:2] == value.shape[:2], "broadcasting")
    expressible(query.shape[1] >= key.shape[1] and (scale is None or scale > 0), "these heads or this scale")
    narrower(enable_gqa or key.shape[1] in (1, query.shape[1]), "grouped queries without being asked")
    if attn_mask is not None:
        narrower(not is_causal and attn_mask.ndim >= 2, "a mask of any rank, also with is_causal")
        expressible(attn_mask.shape[-2:] == (query.shape[2], key.shape[2]), "a mask that broadcasts over positions")


@OPS.op
def scaled_dot_product_attention(
    query: Array, key: Array, value: Array, attn_mask: Any, is_causal: bool, scale: float | None, enable_gqa: bool
) -> Array:
    require_attention(query, key, value, attn_mask, is_causal, scale, enable_gqa)
    return node("Attention", query, key, value, attn_mask, is_causal=is_causal, scale=scale)
