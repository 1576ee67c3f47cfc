"""Kernels that work a tile at a time, as those for a GPU do, each in just the form that a model needs.

The environment's BUG gives one of them a slip. With none they are right.
"""

import os

import numpy as np

import opdiff

BUG = os.environ.get("BUG", "")
HALF = {"dtypes": ["f16", "bf16"], "contiguous": True}
np.seterr(all="ignore")


def only(condition):
    if not condition:
        raise opdiff.Unsupported("not the form that it is written for")


def wide(array):
    return array.astype(np.float32)


def tiles(size, tile):
    return [slice(start, min(start + tile, size)) for start in range(0, size, tile)]


@opdiff.implements("scaled_dot_product_attention", **HALF, declares="half_operands")
def attention(query, key, value, attn_mask=None, is_causal=False, enable_gqa=False):
    only(query.ndim == key.ndim == value.ndim == 4 and query.shape[-1] in (64, 128) and key.shape == value.shape)
    heads = np.arange(query.shape[1])
    heads = heads // (len(heads) // key.shape[1])
    hidden = np.float32(-1e4 if BUG == "finite-infinity" else -np.inf)
    top = np.full((*query.shape[:-1], 1), -np.inf, np.float32)
    total, out = np.zeros_like(top), np.zeros(query.shape, np.float32)
    for keys in tiles(key.shape[2], 64):
        scores = wide(query) @ wide(key[:, heads, keys]).swapaxes(2, 3) * np.float32(query.shape[-1] ** -0.5)
        if is_causal:
            scores = np.where(np.tri(query.shape[2], key.shape[2], dtype=bool)[:, keys], scores, hidden)
        if attn_mask is not None:
            columns = slice(0, keys.stop - keys.start) if BUG == "mask-never-advances" else keys
            mask = np.broadcast_to(attn_mask, (*query.shape[:-1], key.shape[2]))[..., columns]
            scores = np.where(mask, scores, hidden) if mask.dtype == bool else scores + wide(mask)
        new_top = np.maximum(top, scores.max(-1, keepdims=True))
        shift = new_top if BUG == "masked-first-tile" else np.where(np.isneginf(new_top), 0, new_top)
        weights, decay = np.exp(scores - shift), np.exp(top - shift)
        total = total * decay + weights.sum(-1, keepdims=True)
        out = out * decay + wide(weights.astype(query.dtype)) @ wide(value[:, heads, keys])
        top = new_top
    return np.where(total == 0, 0, out / total).astype(query.dtype)


def log_total(rows):
    """The maximum of each row, and the logarithm of its exponentials' sum."""
    top = np.full((len(rows), 1), -np.inf, np.float32)
    total = np.zeros_like(top)
    for columns in tiles(rows.shape[1], 2048):
        new_top = np.maximum(top, rows[:, columns].max(1, keepdims=True))
        shift = new_top if BUG == "masked-first-block" else np.where(np.isneginf(new_top), 0, new_top)
        total = total * np.exp(top - shift) + np.exp(rows[:, columns] - shift).sum(1, keepdims=True)
        top = new_top
    return top, np.log(total)


def softmax_gradient(output, grad_output):
    products = wide(output) * wide(grad_output)
    shared = products[..., : 1024 if BUG == "gradient-of-one-block" else None].sum(-1, keepdims=True)
    return (products - wide(output) * shared).astype(output.dtype)


@opdiff.implements("softmax", **HALF, backward=softmax_gradient)
def softmax(input, dim):
    only(input.ndim == 2 and dim in (1, -1))
    top, logarithm = log_total(wide(input))
    return np.exp(wide(input) - top - logarithm).astype(input.dtype)


@opdiff.implements("matmul", **HALF)
def matmul(a, b):
    only(a.ndim == b.ndim == 2)
    rows, columns = tiles(len(a), 128), tiles(b.shape[1], 128)
    out = opdiff.output((len(a), b.shape[1]))
    for tile in range(len(rows) * len(columns)):
        group, within = divmod(tile, 8 * len(columns))
        height = 8 if BUG == "last-group-is-whole" and group > 0 else min(8, len(rows) - 8 * group)
        if 8 * group + within % height < len(rows):
            row, column = rows[8 * group + within % height], columns[within // height]
            out[row, column] = wide(a[row]) @ wide(b[:, column])


@opdiff.implements("embedding", **HALF)
def embedding(input, weight):
    return weight[input.astype(np.uint16) if BUG == "16-bit-row" else input]
