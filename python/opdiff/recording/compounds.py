"""Ops that are recorded as the steps that they are made of. PyTorch has most of these formulas; the rest are here."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from .kinds import KINDS, name_of
from .tape import is_half, is_real

aten = torch.ops.aten
MOST_SCORES = 1 << 22
"""Attention is recorded a block of queries at a time, since its kernels never hold all the scores."""


QUADRATIC = ("cumprod",)
"""PyTorch's formula for these takes memory in proportion to the square of an axis."""


def working(x: Tensor) -> Tensor:
    return x.float() if is_half(x.dtype) else x


def mean(x: Tensor, dim: Any = None, keepdim: bool = False, dtype: torch.dtype | None = None) -> Tensor:
    total = working(x if dtype is None else x.to(dtype)).sum(dim, keepdim)
    return total / (x.numel() // max(total.numel(), 1))


def var_mean(x: Tensor, dim: Any = None, correction: Any = None, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    centre = mean(x, dim, keepdim=True)
    offsets = working(x) - centre
    total = (offsets * offsets).sum(dim, keepdim)
    count = x.numel() // max(total.numel(), 1) - (1 if correction is None else correction)
    return total / max(count, 0), centre.reshape(total.shape)


def std_mean(*args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
    variance, centre = var_mean(*args, **kwargs)
    return variance.sqrt(), centre


def add_product(addend: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """The product is stored, as where a compiler leaves the addition to the next kernel."""
    product = a @ b if alpha == 1 else a @ b * alpha
    return product if beta == 0 else product.add(addend, alpha=beta)


def divide(a: Any, b: Any, rounding_mode: str = "floor") -> Tensor:
    quotient: Tensor = working(a) / b
    return quotient.floor() if rounding_mode == "floor" else quotient.trunc()


def blocks_of_scores(q: Tensor, k: Tensor, causal: bool, mask: Any, scale: float) -> Iterator[tuple[slice, Tensor]]:
    queries, keys = q.shape[-2], k.shape[-2]
    size = max(MOST_SCORES // max(math.prod(q.shape[:-2]) * keys, 1), 1)
    for first in range(0, queries, size):
        rows = slice(first, first + size)
        scores = q[..., rows, :] @ k.mT * scale
        if mask is not None:
            scores = scores + mask.expand(*q.shape[:-1], keys)[..., rows, :]
        if causal:
            scores = scores.masked_fill(torch.arange(keys) > torch.arange(queries)[rows, None], -math.inf)
        yield rows, scores


def by_query_head(q: Tensor, *others: Tensor) -> list[Tensor]:
    return [working(each).repeat_interleave(q.shape[-3] // each.shape[-3], -3) for each in others]


def attention(
    q: Tensor, k: Tensor, v: Tensor, _: float = 0, is_causal: bool = False, attn_mask: Any = None, scale: Any = None
) -> tuple[Tensor, Tensor]:
    """As flash kernels compute it: only the probabilities are rounded, as they enter their product."""
    k, v = by_query_head(q, k, v)
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    outputs, logs = [], []
    for _rows, scores in blocks_of_scores(working(q), k, is_causal, attn_mask, scale):
        top = scores.amax(-1, keepdim=True)
        is_blind = top.isneginf()
        top = top.masked_fill(is_blind, 0)
        powers = (scores - top).exp()
        total = powers.sum(-1, keepdim=True).masked_fill(is_blind, 1)
        outputs.append(working(powers.to(q.dtype)) @ v / total)
        logs.append((top + total.log()).squeeze(-1))
    return torch.cat(outputs, -2), torch.cat(logs, -1)


def attention_backward(
    grad: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    output: Tensor,
    logs: Tensor,
    _: float,
    is_causal: bool,
    attn_mask: Any = None,
    scale: Any = None,
) -> tuple[Tensor, Tensor, Tensor]:
    dtype, heads = q.dtype, k.shape[-3]
    grad, q, k, v = working(grad), working(q), *by_query_head(q, k, v)
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    projections = (grad * working(output)).sum(-1, keepdim=True)
    grad_q, grad_k, grad_v = [], torch.zeros_like(k), torch.zeros_like(v)
    for rows, scores in blocks_of_scores(q, k, is_causal, attn_mask, scale):
        shares = (scores - logs[..., rows, None]).exp()
        grad_scores = working((shares * (grad[..., rows, :] @ v.mT - projections[..., rows, :])).to(dtype))
        grad_q.append(grad_scores @ k * scale)
        grad_k = grad_k + grad_scores.mT @ q[..., rows, :] * scale
        grad_v = grad_v + working(shares.to(dtype)).mT @ grad[..., rows, :]
    if heads != q.shape[-3]:  # Kernels store each query head's part before they add them.
        grad_k, grad_v = (each.to(dtype).unflatten(-3, (heads, -1)).sum(-3) for each in (grad_k, grad_v))
    return torch.cat(grad_q, -2), grad_k, grad_v


def softmax_backward(grad: Tensor, output: Tensor, dim: int, _: torch.dtype) -> Tensor:
    """The difference is taken first, so its error is that of its operands."""
    grad, output = working(grad), working(output)
    return output * (grad - (grad * output).sum(dim, keepdim=True))


OWN: dict[str, Callable[..., Any]] = {
    "mean": mean,
    "var": lambda *args, **kwargs: var_mean(*args, **kwargs)[0],
    "std": lambda *args, **kwargs: std_mean(*args, **kwargs)[0],
    "var_mean": var_mean,
    "std_mean": std_mean,
    "addmm": add_product,
    "addmv": add_product,
    "baddbmm": add_product,
    "floor_divide": divide,
    "remainder": lambda a, b: working(a) - divide(a, b) * b,
    "fmod": lambda a, b: working(a) - divide(a, b, "trunc") * b,
    "_softmax_backward_data": softmax_backward,
    "_scaled_dot_product_flash_attention_for_cpu": attention,
    "_scaled_dot_product_flash_attention_for_cpu_backward": attention_backward,
}


def for_each(op: Any, args: Any, kwargs: dict[str, Any]) -> list[Tensor] | None:
    """An op on lists of tensors, such as an optimizer's, as one op for each place in them."""
    name = name_of(op).removeprefix("_foreach_")
    name = {"maximum": "clamp_min", "minimum": "clamp_max", "norm": "linalg_vector_norm"}.get(name, name)
    function = getattr(aten, f"{name}_" if op._schema.is_mutable else name)
    count = len(next(each for each in args if isinstance(each, list)))
    has_factor = name in ("addcmul", "addcdiv") and len(args) > 3
    if has_factor and isinstance(args[3], Tensor):
        args = [*args[:3], args[3].tolist()]
    results = []
    for place in range(count):
        own = [each[place] if isinstance(each, list) else each for each in args]
        named = {"value": own.pop()} if has_factor else {"dtype": own.pop()} if "norm" in name and own[2:] else kwargs
        results.append(function(*own, **named))
    return None if op._schema.is_mutable else results


def formula_of(op: Any, args: Any, kwargs: dict[str, Any], operands: list[Tensor]) -> Callable[..., Any] | None:
    name = name_of(op)
    if op.namespace != "aten" or op.is_view or not any(is_real(each.dtype) for each in operands):
        return None
    own = divide if name == "div" and kwargs.get("rounding_mode") else OWN.get(name)
    if own is None:
        return (
            None
            if name in KINDS or name in QUADRATIC or torch.Tag.inplace_view in op.tags
            else decomposition_table.get(op)
        )
    if not isinstance(args[0], Tensor) or args[0].is_complex():
        return None
    return (lambda first, *rest, **named: first.copy_(own(first, *rest, **named))) if op._schema.is_mutable else own
