"""Each op as PyTorch's own function. opdiff's names and meanings are PyTorch's, so most need no code."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..call import current_call
from ..errors import supported_if
from ..kernel import Function, listed, per_axis
from ..loan import dtype_name
from . import torch_attention, torch_decoder, torch_products, torch_quantization

FROM_TORCH = """add argmax cat cos cumsum div erf exp gather index_add log logsumexp maximum mul neg permute pow rsqrt
    sigmoid sin sort sqrt sub tanh topk where"""
FROM_FUNCTIONAL = """affine_grid cross_entropy elu embedding gelu grid_sample hardtanh
    layer_norm local_response_norm log_softmax pad relu rms_norm silu softmax
    softplus"""
BY_RANK = "adaptive_avg_pool adaptive_max_pool avg_pool conv conv_transpose max_pool"
PER_AXIS = ("kernel_size", "stride", "padding", "dilation", "output_padding", "output_size", "size", "scale_factor")
LISTS = ("normalized_shape", "dims", "pad")


def expanded(arguments: dict[str, Any], axes: int) -> dict[str, Any]:
    """Any other count of values is left for PyTorch to refuse."""
    return {
        name: per_axis(value, axes) if name in PER_AXIS and len(listed(value)) == 1 else value
        for name, value in arguments.items()
    }


def direct(function: Function) -> Function:
    def call(**arguments: Any) -> Any:
        return function(**{name: listed(value) if name in LISTS else value for name, value in arguments.items()})

    return call


def by_rank(op: str) -> Function:
    def call(input: Tensor, **arguments: Any) -> Any:
        axes = input.dim() - 2
        supported_if(1 <= axes <= 3, f"PyTorch's {op} functions are chosen by a rank of 3 to 5")
        return getattr(functional, f"{op}{axes}d")(input, **expanded(arguments, axes))

    return call


def as_planes(arguments: dict[str, Any], axes: int) -> dict[str, Any]:
    """unfold and fold take two axes, so one axis is an image of height 1."""
    supported_if(axes in (1, 2), "PyTorch's unfold and fold take at most two spatial axes")
    return {
        name: (*[0 if name == "padding" else 1] * (2 - axes), *values)
        for name, values in expanded(arguments, axes).items()
    }


def im2col(input: Tensor, **arguments: Any) -> Tensor:
    return functional.unfold(input.unsqueeze(2) if input.dim() == 3 else input, **as_planes(arguments, input.dim() - 2))


def col2im(input: Tensor, **arguments: Any) -> Tensor:
    supported_if(input.dim() != 2, "PyTorch takes columns without a batch axis too")
    axes = len(listed(arguments["output_size"]))
    image = functional.fold(input, **as_planes(arguments, axes))
    return image.squeeze(2) if axes == 1 else image


def spatial_transformer(input: Tensor, theta: Tensor, output_size: Any) -> Tensor:
    matrices = theta.unflatten(1, (2, 3)) if theta.dim() == 2 else theta
    grid = functional.affine_grid(matrices, [*input.shape[:2], *per_axis(output_size, 2)], align_corners=True)
    return functional.grid_sample(input, grid, align_corners=True)


def keeps_its_sums(input: Tensor, out_dtype: str | None) -> bool:
    """Whether the case needs one of the overloads that take an `out_dtype`."""
    if out_dtype is None or out_dtype == dtype_name(input.dtype):
        return False
    supported_if(out_dtype == "f32" and input.is_cuda, "PyTorch has another out_dtype only as f32, and only on a GPU")
    supported_if(not current_call().backward, "PyTorch has no gradient of a product with an out_dtype")
    return True


def matmul(input: Tensor, other: Tensor, out_dtype: str | None = None) -> Tensor:
    if not keeps_its_sums(input, out_dtype):
        return torch.matmul(input, other)
    plain = input.dim() == other.dim() in (2, 3) and input.shape[:-2] == other.shape[:-2]
    supported_if(plain, "PyTorch takes an out_dtype only in mm and bmm")
    return (torch.mm if input.dim() == 2 else torch.bmm)(input, other, torch.float32)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, out_dtype: str | None = None) -> Tensor:
    if not keeps_its_sums(input, out_dtype):
        return functional.linear(input, weight, bias)
    supported_if(input.dim() == weight.dim() == 2, "PyTorch takes an out_dtype only in mm and addmm")
    if bias is None:
        return torch.mm(input, weight.T, torch.float32)
    return torch.addmm(bias, input, weight.T, torch.float32)


def batch_norm(running_mean: Tensor | None, running_var: Tensor | None, **arguments: Any) -> Tensor:
    return functional.batch_norm(running_mean=running_mean, running_var=running_var, **arguments)


def group_norm(input: Tensor, num_groups: int, **arguments: Any) -> Tensor:
    one_each = input.dim() >= 2 and input.numel() == input.shape[1] == num_groups > 0
    supported_if(not one_each, "PyTorch refuses a batch with just one value for each group")
    return functional.group_norm(input, num_groups, **arguments)


def interpolate(input: Tensor, **arguments: Any) -> Any:
    return functional.interpolate(input, **expanded(arguments, input.dim() - 2))


def scatter_add(input: Tensor, index: Tensor, src: Tensor, dim: int) -> Tensor:
    supported_if(
        src.shape == index.shape or not src.requires_grad, "PyTorch has no gradient of a src larger than index"
    )
    return torch.scatter_add(input, dim, index, src)


def reduction(function: Function) -> Function:
    """Without `dim`, some of PyTorch's overloads have no `keepdim`."""
    return lambda input, dim, **arguments: function(input, dim, **arguments)


def amax(input: Tensor, dim: Any = (), keepdim: bool = False) -> Tensor:
    return torch.amax(input, dim, keepdim)


OPS: dict[str, Function] = {
    **torch_attention.OPS,
    **torch_quantization.OPS,
    **torch_products.OPS,
    **torch_decoder.OPS,
    **{op: direct(getattr(torch, op)) for op in FROM_TORCH.split()},
    **{op: direct(getattr(functional, op)) for op in FROM_FUNCTIONAL.split()},
    **{op: by_rank(op) for op in BY_RANK.split()},
    **{op: reduction(getattr(torch, op)) for op in ("sum", "mean", "var")},
    **{each.__name__: each for each in (im2col, col2im, spatial_transformer, batch_norm, interpolate)},
    **{each.__name__: each for each in (scatter_add, amax, group_norm, matmul, linear)},
}
