"""Casts and quantizers in PyTorch. It has no op for a quantizer, so each is the few lines that its users write."""

import math
from typing import Any

import torch
from torch import Tensor

from ..call import current_call
from ..errors import Invalid, supported_if
from ..kernel import listed
from ..loan import PACKED
from ..tables import LONG_NAMES
from .translation import Table, expressible

OPS = Table()


def dtype_of(name: str) -> torch.dtype:
    if name not in LONG_NAMES:
        raise Invalid(f"there is no dtype {name}")
    supported_if(name not in PACKED and hasattr(torch, LONG_NAMES[name]), f"PyTorch cannot convert to {name}")
    dtype: torch.dtype = getattr(torch, LONG_NAMES[name])
    return dtype


def require_whole_bytes() -> None:
    supported_if(not set(current_call().features) & set(PACKED), "PyTorch cannot convert 4-bit elements")


def always_saturates(dtype: torch.dtype) -> bool:
    """Its releases differ on e4m3."""
    return dtype == torch.float8_e4m3fn and float(torch.tensor(1e3).to(dtype)) == 448


def rounded(values: Tensor, dtype: torch.dtype, saturate: bool) -> Tensor:
    if always_saturates(dtype):
        supported_if(saturate, "this PyTorch always saturates a cast to e4m3")
    elif saturate and dtype != torch.bool:
        limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
        expressible(dtype != torch.int64, "saturation in i64")
        values = values.double().clamp(limits.min, limits.max)
    return values.to(dtype)


@OPS.op
def cast(input: Tensor, dtype: str, saturate: bool | None = None) -> Tensor:
    require_whole_bytes()
    return rounded(input, dtype_of(dtype), bool(saturate))


def working_dtype() -> torch.dtype:
    require_whole_bytes()
    return torch.float64 if current_call().dtype == "f64" else torch.float32


def block_sizes(shape: torch.Size, block_size: Any) -> list[int]:
    sizes = listed(block_size)
    expressible(len(sizes) <= len(shape) and min(sizes, default=0) >= 0, "this block_size")
    padded = (1,) * (len(shape) - len(sizes)) + sizes
    return [max(min(size or length, length), 1) for size, length in zip(padded, shape, strict=True)]


def spread(values: Tensor, shape: torch.Size, block_size: Any) -> Tensor:
    """One for each element, from one for each block."""
    values = values.to(working_dtype())
    if block_size is None:
        return values.expand(shape)
    sizes = block_sizes(shape, block_size)
    grid = [math.ceil(length / size) for length, size in zip(shape, sizes, strict=True)]
    expressible(0 in shape or list(values.shape) == grid, "scales that do not fit the blocks")
    for axis, size in enumerate(sizes):
        values = values.repeat_interleave(size, axis).narrow(axis, 0, shape[axis])
    return values


def scales_of(shape: torch.Size, scale: Tensor, tensor_scale: Tensor | None, block_size: Any) -> Tensor:
    return spread(scale, shape, block_size) * (1 if tensor_scale is None else tensor_scale)


def codes_of(quotient: Tensor, dtype: str, zero_point: Any = 0, saturate: bool = True) -> Tensor:
    codes = dtype_of(dtype)
    if codes.is_floating_point:
        return rounded(quotient, codes, saturate)
    return rounded(quotient.round() + zero_point, codes, True)


@OPS.op
def quantize(
    input: Tensor,
    scale: Tensor,
    dtype: str,
    saturate: bool,
    zero_point: Tensor | None = None,
    tensor_scale: Tensor | None = None,
    block_size: Any = None,
) -> Tensor:
    zero = 0 if zero_point is None else spread(zero_point, input.shape, block_size)
    quotient = input.to(working_dtype()) / scales_of(input.shape, scale, tensor_scale, block_size)
    return codes_of(quotient, dtype, zero, saturate)


@OPS.op
def dequantize(
    input: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    tensor_scale: Tensor | None = None,
    block_size: Any = None,
) -> Tensor:
    zero = 0 if zero_point is None else spread(zero_point, input.shape, block_size)
    values = (input.to(working_dtype()) - zero) * scales_of(input.shape, scale, tensor_scale, block_size)
    return values.to(dtype_of(current_call().dtype))


def largest_magnitudes(input: Tensor, block_size: Any) -> Tensor:
    expressible(input.numel(), "the largest of nothing")
    largest = input.abs()
    for axis, size in enumerate(block_sizes(input.shape, block_size)):
        largest = torch.nn.functional.pad(largest.movedim(axis, -1), (0, -input.shape[axis] % size))
        largest = largest.unflatten(-1, (-1, size)).amax(-1).movedim(-1, axis)
    return largest


@OPS.op
def dynamic_quantize(
    input: Tensor,
    dtype: str,
    block_size: Any,
    scale_dtype: str,
    scale_rounding: str,
    min_scale: float,
    tensor_scale: Tensor | None = None,
) -> dict[str, Tensor]:
    codes, input = dtype_of(dtype), input.to(working_dtype())
    largest = torch.finfo(codes).max if codes.is_floating_point else torch.iinfo(codes).max
    if scale_dtype == "e8m0" and scale_rounding == "floor":
        largest = 2 ** math.floor(math.log2(largest))
    ideal = largest_magnitudes(input, block_size) / largest / (1 if tensor_scale is None else tensor_scale)
    ideal = ideal.clamp(min=min_scale)
    if scale_dtype == "e8m0":
        fraction, exponent = ideal.clamp(2.0**-127, 2.0**127).frexp()
        ideal = (exponent - 1 + ((fraction > 0.5) & (scale_rounding == "ceil"))).to(ideal.dtype).exp2()
    scale = rounded(ideal, dtype_of(scale_dtype), scale_dtype == "e4m3")
    scales = scales_of(input.shape, scale, tensor_scale, block_size)
    return {"output": codes_of(torch.where(scales == 0, 0, input / scales), dtype), "scale": scale}
