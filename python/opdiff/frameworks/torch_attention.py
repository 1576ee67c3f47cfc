"""Attention in PyTorch: its own function wherever that can do the work, and the plain formula for the rest."""

import contextlib
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..call import Call
from ..errors import supported_if
from ..kernel import Function
from .attention import Options, packed, paged
from .shortcuts import ATTENTIONS
from .translation import expressible

VARIANTS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "math": SDPBackend.MATH,
}


def variants(call: Call) -> list[str]:
    """`default` is the kernel that PyTorch picks."""
    if call.op not in ATTENTIONS or "softcap" in call.attrs:
        return []
    return ["default", *(name for name in VARIANTS if name != "cudnn" or torch.backends.cudnn.enabled)]


def only_kernel(variant: str) -> contextlib.AbstractContextManager[Any]:
    return sdpa_kernel(VARIANTS[variant]) if variant in VARIANTS else contextlib.nullcontext()


def with_band(query: Tensor, key: Tensor, mask: Tensor | None, options: Options) -> Tensor:
    expressible(min(query.dim(), key.dim()) >= 2, "inputs without an axis of tokens")
    if mask is not None:
        expressible(not options.is_causal and mask.dim() >= 2, "this mask")
        expressible(mask.dtype in (torch.bool, query.dtype), "a mask of this dtype")
    lowest, highest = options.band(query.shape[-2], key.shape[-2])
    band = torch.ones(query.shape[-2], key.shape[-2], dtype=torch.bool, device=query.device).triu(lowest).tril(highest)
    if mask is None:
        return band
    return mask & band if mask.dtype == torch.bool else mask.where(band, -math.inf)


def fused(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, options: Options, grouped: bool) -> Tensor:
    causal = options.is_causal
    if options.has_window or (causal and options.bottom_right and query.shape[-2:-1] != key.shape[-2:-1]):
        mask, causal = with_band(query, key, mask, options), False
    return functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, scale=options.scale, enable_gqa=grouped
    )


def widened(tensor: Tensor) -> Tensor:
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def for_each_query_head(shared: Tensor, query: Tensor, grouped: bool) -> Tensor:
    if not grouped or shared.shape[-3] == query.shape[-3]:
        return widened(shared)
    return widened(shared).repeat_interleave(query.shape[-3] // shared.shape[-3], -3)


def scores_of(query: Tensor, key: Tensor, mask: Tensor | None, options: Options, grouped: bool) -> Tensor:
    mask = with_band(query, key, mask, options)
    scale = max(query.shape[-1], 1) ** -0.5 if options.scale is None else options.scale
    scores = widened(query) @ for_each_query_head(key, query, grouped).transpose(-2, -1) * scale
    if options.softcap is not None:
        scores = (scores / options.softcap).tanh() * options.softcap
    expressible(torch.broadcast_shapes(scores.shape, mask.shape) == scores.shape, "a mask that adds axes")
    return scores.where(mask, -math.inf) if mask.dtype == torch.bool else scores + mask


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, options: Options, grouped: bool
) -> dict[str, Tensor]:
    if options.softcap is None:
        results = {"output": fused(query, key, value, mask, options, grouped)}
    else:
        scores = scores_of(query, key, mask, options, grouped)
        blind = scores.isneginf().all(-1, keepdim=True)
        weights = scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)
        results = {"output": (weights @ for_each_query_head(value, query, grouped)).to(query.dtype)}
    if options.return_lse:
        lse = scores_of(query, key, mask, options, grouped).logsumexp(-1).detach()
        results["lse"] = lse.expand(results["output"].shape[:-1])
    return results


def scaled_dot_product_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None, enable_gqa: bool, **options: Any
) -> Tensor | dict[str, Tensor]:
    results = attend(query, key, value, attn_mask, Options(**options), enable_gqa)
    return results if "lse" in results else results["output"]


def each_sequence(sequences: Iterable[tuple[Tensor, Tensor, Tensor]], options: Options) -> dict[str, Tensor]:
    parts = []
    for sequence in sequences:
        query, key, value = (each.transpose(0, 1).unsqueeze(0) for each in sequence)
        if query.numel() == 0 or key.numel() == 0:  # No fused kernel takes these, so a variant would skip the case.
            weights = scores_of(query, key, None, options, True)
            output = (weights.softmax(-1).nan_to_num() @ for_each_query_head(value, query, True)).to(query.dtype)
            parts.append({"output": output, "lse": weights.logsumexp(-1).detach()})
        else:
            parts.append(attend(query, key, value, None, options, query.shape[1] != key.shape[1]))
    supported_if(parts, "PyTorch joins no empty list of sequences")
    names = ("output", "lse") if options.return_lse else ("output",)
    return {name: torch.cat([part[name][0].transpose(0, 1) for part in parts]) for name in names}


def varlen_attention(
    query: Tensor, key: Tensor, value: Tensor, cu_seqlens_q: Tensor, cu_seqlens_k: Tensor, **options: Any
) -> dict[str, Tensor]:
    return each_sequence(packed(query, key, value, cu_seqlens_q, cu_seqlens_k), Options(bottom_right=True, **options))


def dequantized(elements: Tensor, scale: Tensor | None, dtype: torch.dtype) -> Tensor:
    if scale is None:
        return elements.to(dtype)
    expressible(scale.shape in ((), (1,), elements.shape[1:2]) and scale.dtype == torch.float32, "this scale")
    return (widened(elements.to(dtype) if dtype == torch.float64 else elements) * scale.reshape(-1, 1)).to(dtype)


def paged_attention(
    query: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    page_table: Tensor,
    seqlens_k: Tensor,
    cu_seqlens_q: Tensor | None,
    key_scale: Tensor | None,
    value_scale: Tensor | None,
    **options: Any,
) -> dict[str, Tensor]:
    sequences = (
        (own, dequantized(key, key_scale, query.dtype), dequantized(value, value_scale, query.dtype))
        for own, key, value in paged(query, key_cache, value_cache, page_table, seqlens_k, cu_seqlens_q)
    )
    return each_sequence(sequences, Options(bottom_right=True, **options))


OPS: dict[str, Function] = {
    each.__name__: each for each in (scaled_dot_product_attention, varlen_attention, paged_attention)
}
