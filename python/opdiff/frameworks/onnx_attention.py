"""Windows, soft caps and unequal sequences, by ONNX Runtime's Attention and GroupQueryAttention."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy
import onnxruntime
from onnx import helper

from ..errors import supported_if
from ..versions import numbers
from . import onnx_layers
from .attention import Options, packed, paged
from .onnx_node import Array, node, run_node
from .translation import Table, expressible

OPS = Table()
FEATURES = ("bottom_right", "window_left", "window_right", "softcap")
Tokens = tuple[Array, Array, Array]
"""One sequence's queries, keys and values, as [tokens, heads, features]."""


def require_supported(query: Array, options: Options) -> None:
    # Earlier releases lack opset 25, or count GroupQueryAttention's window otherwise.
    supported_if(numbers(onnxruntime.__version__) >= [1, 32], "this attention needs ONNX Runtime 1.32")
    onnx_layers.require_single(query)
    expressible(not options.return_lse, "a log-sum-exp")
    expressible(options.scale is None or options.scale > 0, "this scale")


def attention(query: Array, key: Array, value: Array, mask: Array | None, options: Options) -> Array:
    """With the keys' number as an input, ONNX counts positions from the bottom right."""
    lengths = numpy.full(len(key), key.shape[2], numpy.int64) if options.bottom_right else None
    return node(
        "Attention",
        *(query, key, value, mask, None, None, lengths),
        opset=helper.make_opsetid("", 25),
        is_causal=options.is_causal,
        scale=options.scale,
        softcap=options.softcap,
        left_window_size=options.window_left,
        right_window_size=options.window_right,
    )


@OPS.op
def scaled_dot_product_attention(
    query: Array, key: Array, value: Array, attn_mask: Any, enable_gqa: bool, **attrs: Any
) -> Array:
    options = Options(**attrs)
    arguments = (query, key, value, attn_mask, options.is_causal, options.scale, enable_gqa)
    if options == Options(options.is_causal, options.scale):
        return numpy.asarray(onnx_layers.scaled_dot_product_attention(*arguments))
    require_supported(query, options)
    onnx_layers.require_attention(*arguments)
    return attention(query, key, value, attn_mask, options)


def suits_grouped_query(sequence: Tokens, options: Options) -> bool:
    query, key, value = sequence
    is_causal = options.is_causal or len(query) == 1
    return is_causal and len(query) <= len(key) and key.shape == value.shape and key.shape[2] % 8 == 0


def with_past(tokens: Sequence[Array], new: int) -> tuple[Array, Array]:
    """The last tokens of each sequence, and a cache of the others. What follows them there is not to be read."""
    heads, depth = tokens[0].shape[1:]
    past = numpy.full((len(tokens), heads, max(map(len, tokens)) - new, depth), numpy.nan, tokens[0].dtype)
    for row, own in zip(past, tokens, strict=True):
        row[:, : len(own) - new] = own[:-new].swapaxes(0, 1)
    return numpy.stack([own[-new:].reshape(new, -1) for own in tokens]), past


def grouped_query(sequences: Sequence[Tokens], options: Options) -> Array:
    """For one sequence, or for several with one query each."""
    queries, keys, values = zip(*sequences, strict=True)
    new, heads, depth = queries[0].shape
    (key, past_key), (value, past_value) = with_past(keys, new), with_past(values, new)
    lengths = numpy.array([len(each) for each in keys], numpy.int32)
    output, _, _ = run_node(
        "GroupQueryAttention",
        *(numpy.stack(queries).reshape(len(keys), new, -1), key, value, past_key, past_value),
        *(lengths - 1, lengths.max(keepdims=True)),
        outputs=3,
        opset=helper.make_opsetid("com.microsoft", 1),
        num_heads=heads,
        kv_num_heads=keys[0].shape[1],
        scale=options.scale,
        softcap=options.softcap,
        local_window_size=None if options.window_left is None else min(options.window_left + 1, int(lengths.max())),
    )
    return output.reshape(-1, heads, depth)


def one_sequence(sequence: Tokens, options: Options) -> Array:
    if suits_grouped_query(sequence, options):
        return grouped_query([sequence], options)
    query, key, value = (tokens.swapaxes(0, 1)[None] for tokens in sequence)
    return attention(query, key, value, None, options).squeeze(0).swapaxes(0, 1)


def each_sequence(query: Array, width: int, batch: Iterable[Tokens], options: Options) -> Array:
    require_supported(query, options)
    sequences = [each for each in batch if len(each[0])]
    with_keys = [each for each in sequences if len(each[1])]
    expressible(with_keys and query.size and width, "a batch with nothing to attend to")
    if all(len(each[0]) == 1 and suits_grouped_query(each, options) for each in with_keys):
        parts = [grouped_query(with_keys, options)]
    else:
        parts = [one_sequence(each, options) for each in with_keys]
    output = numpy.zeros((*query.shape[:2], width), query.dtype)
    output[[len(key) > 0 for own, key, _ in sequences for _ in own]] = numpy.concatenate(parts)
    return output


@OPS.op
def varlen_attention(
    query: Array, key: Array, value: Array, cu_seqlens_q: Array, cu_seqlens_k: Array, **options: Any
) -> Array:
    batch = packed(query, key, value, cu_seqlens_q, cu_seqlens_k)
    return each_sequence(query, value.shape[-1], batch, Options(bottom_right=True, **options))


@OPS.op
def paged_attention(
    query: Array,
    key_cache: Array,
    value_cache: Array,
    page_table: Array,
    seqlens_k: Array,
    cu_seqlens_q: Array | None,
    **options: Any,
) -> Array:
    expressible(not options.keys() & {"key_scale", "value_scale"}, "a scaled cache")
    batch = list(paged(query, key_cache, value_cache, page_table, seqlens_k, cu_seqlens_q))
    return each_sequence(query, value_cache.shape[-1], batch, Options(bottom_right=True, **options))
