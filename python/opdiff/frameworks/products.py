"""What the frameworks' translations of the quantized and grouped products share."""

import math
from collections.abc import Sequence
from typing import Any

from ..kernel import listed
from .translation import expressible, narrower


def block_of(codes: Sequence[int], scale: Any, block_size: Any) -> tuple[int, int]:
    """The rows and the depth that share a scale, for codes of this shape."""
    expressible(len(codes) >= 2 and scale.ndim in (0, len(codes)), "scales of this rank")
    counts = tuple(scale.shape) or (1,) * len(codes)
    given = [0 if count == 1 else 1 for count in counts] if block_size is None else listed(block_size)
    sizes = [1] * (len(codes) - len(given)) + list(given)
    expressible(len(sizes) == len(codes) and min(sizes) >= 0, "these blocks")
    grid = tuple(math.ceil(length / size) if size else 1 for length, size in zip(codes, sizes, strict=True))
    expressible(counts == grid and tuple(scale.shape[:-2]) == tuple(codes[:-2]), "scales of this shape")
    return sizes[-2] or max(codes[-2], 1), sizes[-1] or max(codes[-1], 1)


def require_scale_for_rows(codes: Sequence[int], scale: Any, block_size: Any) -> None:
    """Or one for all of them."""
    rows, _ = block_of(codes, scale, block_size)
    by_rows = scale.ndim == 0 or (scale.shape[-1] == 1 and (rows == 1 or scale.shape[-2] == 1))
    expressible(by_rows, "scales by blocks")


def group_sizes_of(rows: int, groups: int, group_sizes: Any) -> list[int]:
    expressible(tuple(group_sizes.shape) == (groups,), "other than one size for each group")
    sizes: list[int] = group_sizes.tolist()
    narrower(sizes and min(sizes) >= 0 and sum(sizes) <= rows, "groups that lie outside the rows")
    return sizes


def require_zero_point(factor: Any, zero_point: Any, lines: int | None) -> None:
    fits = zero_point is None or (zero_point.dtype == factor.dtype and tuple(zero_point.shape) in ((), (lines,)))
    narrower(fits, "other zero points")
