"""Whether a case's indices lie in what they index, for frameworks that do not simply raise where they don't."""

from collections.abc import Mapping
from typing import Any

# The input that holds indices, and the input that they index.
INDEXING = {
    "embedding": ("input", "weight"),
    "cross_entropy": ("target", "input"),
    "gather": ("index", "input"),
    "index_add": ("index", "input"),
    "rotary_embedding": ("position_ids", "cos_cache"),
    "scatter_add": ("index", "input"),
}


def has_bad_index(op: str, arguments: Mapping[str, Any]) -> bool:
    """For any library's arrays. An axis that does not exist is left for the framework to refuse."""
    if op not in INDEXING or arguments.get(INDEXING[op][0]) is None:
        return False
    index, indexed = (arguments[name] for name in INDEXING[op])
    shape = indexed.shape or (1,)  # PyTorch counts a scalar as having one axis here.
    axis = min(1, len(shape) - 1) if op == "cross_entropy" else arguments.get("dim", 0)
    if not -len(shape) <= axis < len(shape):
        return False
    # A size past the indices' own type would wrap in the comparison.
    last = min(shape[axis] - 1, 2 ** (8 * index.itemsize - 1) - 1)
    outside = (index < 0) | (index > last)
    if op == "cross_entropy":
        outside &= index != arguments["ignore_index"]
    return bool(outside.any())
