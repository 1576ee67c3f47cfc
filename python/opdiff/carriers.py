"""A tensor of a dtype that opdiff lacks, such as int16 or complex64, travels in one that holds all its values."""

import torch
from torch import Tensor

PAIRS: torch.dtype | None = getattr(torch, "float4_e2m1fn_x2", None)
"""PyTorch can only move these bytes, so they travel as they are."""
CARRIERS = {
    **({PAIRS: torch.uint8} if PAIRS else {}),
    **dict.fromkeys((torch.int16, torch.uint16), torch.int32),
    torch.complex64: torch.float32,
    torch.uint32: torch.int64,
    torch.complex128: torch.float64,
}
"""For inputs. A complex one gets a last axis of 2."""


def laid_out_like(model: Tensor, values: Tensor, dtype: torch.dtype) -> Tensor:
    if model.is_contiguous() or 0 in model.stride():
        return values.to(dtype)
    return torch.empty_strided(model.shape, model.stride(), dtype=dtype, device=model.device).copy_(values)


def widened(tensor: Tensor) -> Tensor:
    if tensor.dtype == PAIRS:
        return tensor.view(torch.uint8)
    if tensor.is_complex():
        return torch.view_as_real(tensor.resolve_conj())
    usual = torch.float32 if tensor.is_floating_point() else torch.int64
    return laid_out_like(tensor, tensor, CARRIERS.get(tensor.dtype, usual))


def narrowed(carrier: Tensor, dtype: torch.dtype) -> Tensor:
    """Always a copy."""
    if dtype == PAIRS:
        return laid_out_like(carrier, carrier, torch.uint8).clone().view(dtype)
    if dtype.is_complex:
        return torch.view_as_complex(carrier.clone(memory_format=torch.contiguous_format))
    return laid_out_like(carrier, carrier, dtype)


def have_equal_values(a: Tensor, b: Tensor) -> bool:
    a, b = (widened(each) if each.dtype in CARRIERS or each.itemsize == 1 else each for each in (a, b))
    return torch.equal(a.nan_to_num(), b.nan_to_num())
