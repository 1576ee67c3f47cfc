"""A decoder's ops as model code writes them, in the calls that PyTorch and JAX have in common."""

from types import ModuleType
from typing import Any

from .translation import expressible, narrower


def gate_and_up(input: Any, other: Any) -> tuple[Any, Any]:
    if other is not None:
        narrower(input.shape == other.shape, "operands that broadcast")
        return input, other
    narrower(input.ndim and input.shape[-1] % 2 == 0, "halves of unequal sizes")
    half = input.shape[-1] // 2
    return input[..., :half], input[..., half:]


def require_rows(input: Any, *parameters: Any) -> None:
    """Each parameter has a value for each place of the last axis."""
    narrower(input.ndim and all(x is None or x.shape == input.shape[-1:] for x in parameters), "broadcasting")


def turned(
    library: ModuleType,
    input: Any,
    cos_cache: Any,
    sin_cache: Any,
    position_ids: Any = None,
    interleaved: bool = False,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Any:
    """rotary_embedding, in the dtype that the library promotes the input and the tables to."""
    narrower(cos_cache.shape == sin_cache.shape, "tables of two shapes")
    has_heads = input.ndim == 4
    expressible(has_heads or (input.ndim == 3 and num_heads > 0), "this rank, or these heads")
    x = input if has_heads else input.reshape(*input.shape[:2], num_heads, input.shape[2] // num_heads)
    width = rotary_embedding_dim or x.shape[-1]
    cos, sin = (table if position_ids is None else table[position_ids] for table in (cos_cache, sin_cache))
    fits = cos.shape == (input.shape[0], input.shape[-2], width // 2)
    narrower(fits and width % 2 == 0 and width <= x.shape[-1], "tables that broadcast, or any width")
    cos, sin = (table[:, None] if has_heads else table[:, :, None] for table in (cos, sin))
    a, b = (x[..., 0:width:2], x[..., 1:width:2]) if interleaved else (x[..., : width // 2], x[..., width // 2 : width])
    pairs = library.stack([a * cos - b * sin, b * cos + a * sin], -1 if interleaved else -2)
    return library.concatenate([pairs.reshape(*x.shape[:-1], width), x[..., width:]], -1).reshape(input.shape)
