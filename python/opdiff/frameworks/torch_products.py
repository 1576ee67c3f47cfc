"""The quantized and grouped products, by PyTorch's kernels. A result's algorithm names the one that ran.

Those kernels have no f64. There the factors are dequantized for an ordinary product, which checks the references.
"""

import itertools
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..call import current_call
from ..errors import supported_if
from ..loan import PACKED, dense_strides, dtype_name
from ..tables import LONG_NAMES
from .products import block_of, group_sizes_of, require_scale_for_rows, require_zero_point
from .translation import Table, Window, expressible, narrower, same_shapes, spatial_axes

OPS = Table()
NIBBLES = {
    "u4": list(range(16)),
    "i4": [*range(8), *range(-8, 0)],
    "e2m1": [sign * size for sign in (1, -1) for size in (0, 0.5, 1, 1.5, 2, 3, 4, 6)],
}


def values_of(name: str, tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """Those of an input. PyTorch has 4-bit elements only in pairs."""
    loan = current_call().inputs()[name]
    if loan.dtype not in PACKED:
        return tensor.to(dtype)
    pairs = torch.atleast_1d(tensor.view(torch.uint8)).long()
    nibbles = torch.stack([pairs & 15, pairs >> 4], -1).flatten(-2)[..., : (loan.shape or [1])[-1]]
    return torch.tensor(NIBBLES[loan.dtype], dtype=dtype, device=tensor.device)[nibbles].reshape(loan.shape)


def for_each_code(codes: Tensor, scale: Tensor, block_size: Any) -> Tensor:
    rows, depth = block_of(codes.shape, scale, block_size)
    if scale.ndim == 0:
        return scale
    i, j = (torch.arange(size, device=scale.device) for size in codes.shape[-2:])
    return scale[..., i[:, None] // rows, j // depth]


def dequantized(name: str, codes: Tensor, scale: Tensor, block_size: Any) -> Tensor:
    values = values_of(name, codes, torch.float64)
    return values * for_each_code(values, scale.double(), block_size)


def fp8_product(input: Tensor, weight: Tensor, left: Tensor, right: Tensor, bias: Tensor | None) -> Tensor:
    """The scales are of rows, or of the whole."""
    call = current_call()
    call.algorithm("_scaled_mm")
    is_fp8 = all(str(each.dtype).startswith("torch.float8") for each in (input, weight))
    expressible(is_fp8 and left.dtype == right.dtype == torch.float32, "other factors than FP8 with f32 scales")
    fast = input.is_cuda and call.allows("fp8_accumulate")
    if input.is_cuda:
        require_fp8_on_gpu(input, weight, bias)
        call.declare("fp8_accumulate" if fast else "fp8_accumulate_promoted")
    rows, features = (1, 1) if left.numel() == right.numel() == 1 else (len(input), len(weight))
    # PyTorch wants a stride of 1 even on an axis of size 1.
    left, right = left.new_empty(rows, 1).copy_(left), right.new_empty(1, features).copy_(right.t())
    result = getattr(torch, LONG_NAMES[call.dtype])
    return torch._scaled_mm(input, weight.t(), left, right, bias, out_dtype=result, use_fast_accum=fast)


def require_fp8_on_gpu(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    supported_if(torch.cuda.get_device_capability() >= (8, 9), "PyTorch's FP8 product needs sm_89 or later")
    types = {dtype_name(each.dtype) for each in (input, weight)}
    expressible("e4m3" in types and types <= {"e4m3", "e5m2"}, "this pair of FP8 dtypes on an NVIDIA GPU")
    dense = all(each.is_contiguous() and each.data_ptr() % 16 == 0 for each in (input, weight))
    expressible(dense and not any(size % 16 for size in weight.shape), "FP8 rows that are not whole 16-byte packs")
    expressible(bias is None or (bias.itemsize == 2 and bias.is_contiguous()), "an f32 or strided bias on a GPU")


@OPS.op
def scaled_mm(
    input: Tensor,
    weight: Tensor,
    input_scale: Tensor,
    weight_scale: Tensor,
    tensor_scale: Tensor | None,
    bias: Tensor | None,
    input_block_size: Any,
    weight_block_size: Any,
) -> Tensor:
    expressible(input.ndim == weight.ndim == 2, "other factors than matrices")
    same_shapes(weight.shape[:1], bias)
    same_shapes((), tensor_scale)
    if current_call().dtype == "f64":
        current_call().algorithm("dequantized")
        left = dequantized("input", input, input_scale, input_block_size)
        right = dequantized("weight", weight, weight_scale, weight_block_size)
        return functional.linear(left if tensor_scale is None else left * tensor_scale, right, bias)
    expressible(tensor_scale is None and torch.float4_e2m1fn_x2 not in (input.dtype, weight.dtype), "FP4 here")
    require_scale_for_rows(input.shape, input_scale, input_block_size)
    require_scale_for_rows(weight.shape, weight_scale, weight_block_size)
    return fp8_product(input, weight, input_scale, weight_scale, bias)


def groups_of(input: Tensor, weight: Tensor, group_sizes: Tensor) -> list[slice]:
    expressible(input.ndim == 2 and weight.ndim == 3, "factors of these ranks")
    ends = itertools.accumulate(group_sizes_of(len(input), len(weight), group_sizes), initial=0)
    return [slice(*pair) for pair in itertools.pairwise(ends)]


def with_rows(result: Tensor, rows: int) -> Tensor:
    """PyTorch leaves the rows that have no group unwritten."""
    return result if len(result) == rows else functional.pad(result, (0, 0, 0, rows - len(result)))


def product_of_each_group(input: Tensor, weight: Tensor, groups: list[slice]) -> Tensor:
    current_call().algorithm("a product for each group")
    return with_rows(torch.cat([input[rows] @ each.t() for rows, each in zip(groups, weight, strict=True)]), len(input))


@OPS.op
def grouped_mm(input: Tensor, weight: Tensor, group_sizes: Tensor) -> Tensor:
    groups = groups_of(input, weight, group_sizes)
    if input.dtype == torch.float64:
        return product_of_each_group(input, weight, groups)
    current_call().algorithm("_grouped_mm")
    loans = [loan for name, loan in current_call().inputs().items() if name != "group_sizes"]
    dense = all(loan.strides == dense_strides(loan.shape) for loan in loans)
    packs = [size * input.itemsize for size in weight.shape[1:]] + [input.data_ptr(), weight.data_ptr()]
    expressible(dense and weight.numel() and not any(each % 16 for each in packs), "rows that are not whole packs")
    used = input[: groups[-1].stop]
    return with_rows(torch._grouped_mm(used, weight.mT, group_sizes.cumsum(0, dtype=torch.int32)), len(input))


@OPS.op
def scaled_grouped_mm(
    input: Tensor,
    weight: Tensor,
    group_sizes: Tensor,
    input_scale: Tensor,
    weight_scale: Tensor,
    input_block_size: Any,
    weight_block_size: Any,
) -> Tensor:
    groups = groups_of(input, weight, group_sizes)
    if current_call().dtype == "f64":
        left = dequantized("input", input, input_scale, input_block_size)
        return product_of_each_group(left, dequantized("weight", weight, weight_scale, weight_block_size), groups)
    expressible(torch.float4_e2m1fn_x2 not in (input.dtype, weight.dtype), "FP4 here")
    require_scale_for_rows(input.shape, input_scale, input_block_size)
    require_scale_for_rows(weight.shape, weight_scale, weight_block_size)
    scales = input_scale.expand(len(input), 1)
    parts = [fp8_product(input[rows], weight[g], scales[rows], weight_scale[g], None) for g, rows in enumerate(groups)]
    return with_rows(torch.cat(parts), len(input))


def packed_product(input: Tensor, codes: Tensor, scale: Tensor, zero: Tensor | None, block: Any) -> Tensor | None:
    """By a kernel that reads the codes themselves, if PyTorch has one for this form."""
    call = current_call()
    kind = call.inputs()["weight"].dtype
    features, depth = codes.shape
    if call.gradients or input.is_cuda or call.dtype == "f64" or not (input.numel() and codes.numel()):
        return None
    if scale.dtype != input.dtype or scale.ndim != 2 or len(scale) != features:
        return None
    rows = input.reshape(-1, depth).contiguous()
    if kind == "i8" and zero is None and scale.shape[1] == 1:
        call.algorithm("_weight_int8pack_mm")
        return torch._weight_int8pack_mm(rows, codes.to(torch.int8).contiguous(), scale.flatten().contiguous())
    if kind != "u4" or block[1] not in (32, 64, 128, 256) or depth % block[1] or features % 16:
        return None
    call.algorithm("_weight_int4pack_mm_for_cpu")  # Its weights are (code - 8) * scale + offset.
    offset = ((8 if zero is None else 8 - zero) * scale.float()).to(scale.dtype)
    packed = torch._convert_weight_to_int4pack_for_cpu(codes.int(), 1)
    return torch._weight_int4pack_mm_for_cpu(rows, packed, block[1], torch.stack([scale.t(), offset.t()], -1))


@OPS.op
def weight_only_linear(
    input: Tensor, weight: Tensor, scale: Tensor, zero_point: Tensor | None, bias: Tensor | None, block_size: Any
) -> Tensor:
    wide = torch.promote_types(input.dtype, torch.float32)
    codes = values_of("weight", weight, wide)
    zero = None if zero_point is None else values_of("zero_point", zero_point, wide)
    expressible(codes.ndim == 2 and input.shape[-1:] == codes.shape[1:], "factors of these shapes")
    same_shapes(scale.shape, zero)
    same_shapes(codes.shape[:1], bias)
    current_call().declare("half_intermediates")
    result = packed_product(input, codes, scale, zero, block_of(codes.shape, scale, block_size))
    if result is not None:
        result = result.view(*input.shape[:-1], -1)
        return result if bias is None else result + bias
    current_call().algorithm("dequantized")
    if zero is not None:
        codes = codes - for_each_code(codes, zero, block_size)
    return functional.linear(input, (codes * for_each_code(codes, scale.to(wide), block_size)).to(input.dtype), bias)


def less_zero_point(factor: Tensor, zero_point: Tensor | None, axis: int | None) -> Tensor:
    """In f64, whose products of such values are exact on any device. `axis` may have a zero point at each index."""
    require_zero_point(factor, zero_point, None if axis is None else factor.shape[axis])
    if zero_point is None:
        return factor.double()
    return (factor.double().movedim(axis or 0, -1) - zero_point).movedim(-1, axis or 0)


@OPS.op
def int_matmul(
    input: Tensor, other: Tensor, input_zero_point: Tensor | None, other_zero_point: Tensor | None
) -> Tensor:
    narrower(min(input.ndim, other.ndim) >= 2, "vectors")
    plain = input_zero_point is None and other_zero_point is None and input.ndim == other.ndim == 2
    if input.is_cuda:
        in_tiles = len(input) > 16 and other.numel() > 0 and not any(size % 8 for size in other.shape)
        plain = plain and in_tiles and input.dtype == torch.int8
    if plain and other.dtype == torch.int8:
        current_call().algorithm("_int_mm")
        return torch._int_mm(input, other)
    current_call().algorithm("matmul in f64")
    return (less_zero_point(input, input_zero_point, -2) @ less_zero_point(other, other_zero_point, -1)).int()


@OPS.op
def int_conv(
    input: Tensor,
    weight: Tensor,
    input_zero_point: Tensor | None,
    weight_zero_point: Tensor | None,
    groups: int,
    **arguments: Any,
) -> Tensor:
    axes = spatial_axes(input)
    window = Window.of(axes, weight.shape[2:], **arguments)
    current_call().algorithm("conv in f64")
    factors = less_zero_point(input, input_zero_point, None), less_zero_point(weight, weight_zero_point, 0)
    convolve = getattr(functional, f"conv{axes}d")
    result: Tensor = convolve(*factors, None, window.stride, window.padding, window.dilation, groups)
    return result.round().int()
