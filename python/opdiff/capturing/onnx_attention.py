"""ONNX's Attention, as scaled_dot_product_attention."""

from typing import Any

import numpy as np

from .onnx_node import Node
from .step import Array, Step, applies_if

MASK, PAST_KEY, PAST_VALUE, LENGTHS = 3, 4, 5, 6


def by_head(tensor: Array, heads: int) -> Array:
    """With 3 axes, each token's heads lie side by side."""
    return tensor if tensor.ndim == 4 else tensor.reshape(*tensor.shape[:2], heads, -1).swapaxes(1, 2)


def hidden(mask: Array | None, visible: Array) -> Array:
    if mask is None:
        return visible
    return mask & visible if mask.dtype == np.bool_ else np.where(visible, mask, np.array(-np.inf, mask.dtype))


def padded_mask(node: Node, keys: int) -> Array | None:
    """A mask may be shorter than the keys, and then hides the rest."""
    if MASK not in node.inputs:
        return None
    mask = np.atleast_2d(node.inputs[MASK])
    applies_if(mask.dtype in (np.bool_, node.inputs[0].dtype), "a mask of integers")
    return hidden(
        np.pad(mask, [(0, 0)] * (mask.ndim - 1) + [(0, keys - mask.shape[-1])]), np.arange(keys) < mask.shape[-1]
    )


def limits(node: Node, queries: int, keys: int) -> tuple[dict[str, Any], Array | None]:
    """Which keys a query sees: as attrs where they can say it, and otherwise as a mask."""
    mask, causal = padded_mask(node, keys), bool(node.attrs.get("is_causal"))
    left, right = (node.attrs.get(f"{side}_window_size", -1) for side in ("left", "right"))
    shifts = np.array(node.inputs[PAST_KEY].shape[2] if PAST_KEY in node.inputs else 0)
    if LENGTHS in node.inputs:
        lengths = node.inputs[LENGTHS].reshape(-1, 1, 1, 1)
        shifts = lengths - queries
        mask = mask if (lengths == keys).all() else hidden(mask, np.arange(keys) < lengths)
    right = 0 if causal else right
    if max(left, right) < 0:
        return {}, mask
    if not ((shifts == 0).all() or (shifts == keys - queries).all()):
        ahead = np.arange(keys) - np.arange(queries)[:, None] - shifts
        return {}, hidden(mask, ((left < 0) | (ahead >= -left)) & ((right < 0) | (ahead <= right)))
    attrs: dict[str, Any] = {"bottom_right": True} if shifts.any() else {}
    if causal and mask is None:  # Beside a mask, a window that ends at the query says the same.
        attrs["is_causal"], right = True, -1
    return attrs | {name: size for name, size in (("window_left", left), ("window_right", right)) if size >= 0}, mask


def attention(node: Node) -> Step:
    query, output = (by_head(each, node.attrs.get("q_num_heads", 0)) for each in (node.inputs[0], node.outputs[0]))
    key, value = (by_head(node.inputs[place], node.attrs.get("kv_num_heads", 0)) for place in (1, 2))
    if PAST_KEY in node.inputs:
        key, value = (
            np.concatenate([node.inputs[PAST_KEY], key], 2),
            np.concatenate([node.inputs[PAST_VALUE], value], 2),
        )
    attrs, mask = limits(node, query.shape[2], key.shape[2])
    if "scale" in node.attrs:
        attrs["scale"] = node.attrs["scale"]
    if node.attrs.get("softcap", 0) > 0:
        attrs["softcap"] = node.attrs["softcap"]
    if key.shape[1] != query.shape[1]:
        attrs["enable_gqa"] = True
    inputs = {"query": query, "key": key, "value": value} | ({} if mask is None else {"attn_mask": mask})
    return Step("scaled_dot_product_attention", inputs, {"output": output}, attrs)
