"""What the frameworks' attention ops share: the arguments beyond PyTorch's, and batches of unequal sequences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ..errors import supported_if
from .translation import expressible

FEATURES = ("bottom_right", "window_left", "window_right", "softcap", "return_lse")
MOST_SEQUENCES = 1024


@dataclass(frozen=True)
class Options:
    is_causal: bool = False
    scale: float | None = None
    bottom_right: bool = False
    window_left: int | None = None
    window_right: int | None = None
    softcap: float | None = None
    return_lse: bool = False

    def __post_init__(self) -> None:
        expressible(min(self.window_left or 0, self.window_right or 0) >= 0, "a negative window")
        expressible(self.softcap is None or 0 < self.softcap < math.inf, "a soft cap that caps nothing")

    @property
    def has_window(self) -> bool:
        return self.window_left is not None or self.window_right is not None

    def band(self, queries: int, keys: int) -> tuple[int, int]:
        """Query i sees the keys from i plus the first of these to i plus the second."""
        shift, far = keys - queries if self.bottom_right else 0, queries + keys
        left, right = (far if side is None else min(side, far) for side in (self.window_left, self.window_right))
        return shift - left, shift + (0 if self.is_causal else right)

    def leaves_a_query_blind(self, queries: int, keys: int) -> bool:
        lowest, highest = self.band(queries, keys)
        return keys == 0 or highest < 0 or queries - 1 + lowest >= keys


def require_few(sequences: int) -> None:
    """More would take so long that it would pass for a hang."""
    supported_if(
        sequences <= MOST_SEQUENCES, f"each sequence is a call of its own, and there are over {MOST_SEQUENCES}"
    )


def spans(offsets: Any, tokens: int) -> list[slice]:
    starts = offsets.tolist() if offsets.ndim == 1 else []
    expressible(starts and starts == sorted(starts) and (starts[0], starts[-1]) == (0, tokens), "such offsets")
    return [slice(first, end) for first, end in pairwise(starts)]


def require_matching(query: Any, key: Any, value: Any, rank: int) -> None:
    """A framework sees one sequence at a time, or none, so it cannot refuse these."""
    expressible(query.ndim == 3 and key.ndim == rank and key.shape[:-1] == value.shape[:-1], "these shapes")
    heads, depth = key.shape[-2:]
    expressible(heads and query.shape[1] % heads == 0 and depth == query.shape[2], "these heads")


def packed(query: Any, key: Any, value: Any, cu_seqlens_q: Any, cu_seqlens_k: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each sequence's queries, keys and values, as [tokens, heads, features]."""
    require_matching(query, key, value, 3)
    queries, keys = spans(cu_seqlens_q, len(query)), spans(cu_seqlens_k, len(key))
    expressible(len(queries) == len(keys), "other sequences for the keys than for the queries")
    require_few(len(queries))
    return ((query[own], key[seen], value[seen]) for own, seen in zip(queries, keys, strict=True))


def paged(
    query: Any, key_cache: Any, value_cache: Any, page_table: Any, seqlens_k: Any, cu_seqlens_q: Any
) -> Iterator[tuple[Any, Any, Any]]:
    """The same from a cache."""
    require_matching(query, key_cache, value_cache, 4)
    expressible(key_cache.dtype == value_cache.dtype, "caches of two dtypes")
    expressible(key_cache.dtype == query.dtype or key_cache.itemsize == 1, "a cache of this dtype")
    queries = [slice(i, i + 1) for i in range(len(query))] if cu_seqlens_q is None else spans(cu_seqlens_q, len(query))
    expressible(page_table.ndim == 2 and seqlens_k.shape == page_table.shape[:1] == (len(queries),), "this table")
    require_few(len(queries))
    count, page = key_cache.shape[:2]
    for own, row, length in zip(queries, page_table.tolist(), seqlens_k.tolist(), strict=True):
        expressible(page and 0 <= length <= len(row) * page, "a length that its pages do not hold")
        pages = row[: -(-length // page)]
        expressible(all(0 <= each < count for each in pages), "a page that is not in the cache")
        key, value = (each[pages].reshape(len(pages) * page, *each.shape[2:]) for each in (key_cache, value_cache))
        yield query[own], key[:length], value[:length]
