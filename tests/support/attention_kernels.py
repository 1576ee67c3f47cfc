"""Attention in 16 bits, with the roundings that real kernels make, and with some that they should not."""

import functools

import numpy as np

import opdiff

TILE = 64


def rounded(x, like):
    return x.astype(like.dtype).astype(np.float32)


def floats(*arrays):
    return [array.astype(np.float32) for array in arrays]


def transposed(x):
    return x.swapaxes(-1, -2)


def default_scale(query, scale):
    return np.float32(query.shape[-1] ** -0.5 if scale is None else scale)


def masked(scores, attn_mask, is_causal):
    if is_causal:
        attn_mask = np.tri(*scores.shape[-2:], dtype=bool)
    if attn_mask is None:
        return scores
    return np.where(attn_mask, scores, -np.inf) if attn_mask.dtype == bool else scores + attn_mask.astype(np.float32)


def online(scores, value, total_of_rounded):
    """The output and the log-sum-exp, a tile of keys at a time."""
    top = np.full((*scores.shape[:-1], 1), -1e30, np.float32)
    total, output = np.zeros_like(top), np.float32(0)
    for start in range(0, scores.shape[-1], TILE):
        tile = scores[..., start : start + TILE]
        new_top = np.maximum(top, tile.max(-1, keepdims=True))
        weights, shrink, top = np.exp(tile - new_top), np.exp(top - new_top), new_top
        operands = rounded(weights, value)
        total = total * shrink + (operands if total_of_rounded else weights).sum(-1, keepdims=True)
        output = output * shrink + operands @ value[..., start : start + TILE, :].astype(np.float32)
    total = np.where(total == 0, 1, total)
    return output / total, top + np.log(total)


def flash(off="", by=1.05, total_of_rounded=False, half_lse=False):
    """Flash attention. What `off` names is wrong by the factor `by`."""

    def spoilt(name, x):
        return x * np.float32(by) if name == off else x

    def scores_of(query, key, attn_mask, is_causal, scale):
        q, k = floats(query, key)
        return masked(q @ transposed(k) * spoilt("scale", default_scale(query, scale)), attn_mask, is_causal)

    def backward(query, key, value, attn_mask, is_causal, scale, output, grad_output):
        q, k, v, o, g = floats(query, key, value, output, grad_output)
        scores = scores_of(query, key, attn_mask, is_causal, scale)
        lse = online(scores, value, total_of_rounded)[1]
        p = np.exp(scores - (rounded(lse, query) if half_lse else lse))
        ds = p * (g @ transposed(v) - (g * o).sum(-1, keepdims=True))
        ds = rounded(ds * default_scale(query, scale), query)
        gradients = {"query": ds @ k, "key": transposed(ds) @ q, "value": transposed(rounded(p, query)) @ g}
        return {name: spoilt(name, gradient).astype(query.dtype) for name, gradient in gradients.items()}

    def forward(query, key, value, attn_mask=None, is_causal=False, scale=None):
        output = online(scores_of(query, key, attn_mask, is_causal, scale), value, total_of_rounded)[0]
        return spoilt("output", output).astype(query.dtype)

    return forward, backward


def unfused(scales_query):
    """Each step's result is stored."""

    def probabilities(query, key, attn_mask, is_causal, scale):
        store = functools.partial(rounded, like=query)
        (q, k), factor = floats(query, key), default_scale(query, scale)
        scores = store(q * factor) @ transposed(k) if scales_query else store(q @ transposed(k)) * factor
        scores = store(masked(store(scores), attn_mask, is_causal))
        weights = np.exp(scores - np.maximum(scores.max(-1, keepdims=True), -1e30))
        return store(weights / np.maximum(weights.sum(-1, keepdims=True), 1))

    def backward(query, key, value, attn_mask, is_causal, scale, grad_output):
        store = functools.partial(rounded, like=query)
        q, k, v, g = floats(query, key, value, grad_output)
        p = probabilities(query, key, attn_mask, is_causal, scale)
        dp = store(g @ transposed(v))
        ds = store(store(p * (dp - (p * dp).sum(-1, keepdims=True))) * default_scale(query, scale))
        gradients = {"query": ds @ k, "key": transposed(ds) @ q, "value": transposed(p) @ g}
        return {name: gradient.astype(query.dtype) for name, gradient in gradients.items()}

    def forward(query, key, value, attn_mask=None, is_causal=False, scale=None):
        return (probabilities(query, key, attn_mask, is_causal, scale) @ value.astype(np.float32)).astype(query.dtype)

    return forward, backward


KERNELS = {
    "flash": flash(),
    "flash_with_rounded_total": flash(total_of_rounded=True),
    "unfused": unfused(False),
    "unfused_with_scaled_query": unfused(True),
    "half_lse": flash(half_lse=True),
    "zeros": flash("output", 0),
    **{f"wrong_{name}": flash(name) for name in ("scale", "output", "query", "key", "value")},
}
for name, (forward, backward) in KERNELS.items():
    forward.__name__ = name
    globals()[name] = opdiff.implements("scaled_dot_product_attention", backward=backward)(forward)
