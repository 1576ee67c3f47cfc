"""The conversions of PyTorch's products, norms, attention, and ops on images."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .step import Step, applies_if
from .torch_calls import CONVERSIONS, OTHER_FORM, Conversion, Transposed, converts, is_real, step

UNBATCHED = "an image with no batch axis"


@converts("linear")
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Step:
    return step("linear", {"input": input, "weight": weight, "bias": bias})


@converts("matmul", "mm", "bmm", "mv", "dot")
def matmul(input: Tensor, other: Tensor) -> Step:
    return step("matmul", {"input": input, "other": other})


@converts("addmm")
def addmm(bias: Tensor, input: Tensor, other: Tensor, beta: float = 1, alpha: float = 1) -> Step:
    applies_if(alpha == beta == 1, "a product with alpha or beta")
    applies_if(bias.shape == other.shape[1:], "a product whose bias is not one row")
    return step("linear", {"input": input, "weight": Transposed(other), "bias": bias})


@converts("embedding")
def embedding(
    weight: Tensor, input: Tensor, padding_idx: int = -1, by_count: bool = False, sparse: bool = False
) -> Step:
    applies_if(not by_count and not sparse, "a gradient that is sparse or scaled")
    return step("embedding", {"input": input, "weight": weight}, padding_idx=None if padding_idx < 0 else padding_idx)


@converts("cross_entropy")
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0,
) -> Step:
    applies_if(size_average is None and reduce is None, OTHER_FORM)
    applies_if(not is_real(target), "targets that are probabilities")
    inputs = {"input": input, "target": target, "weight": weight}
    return step(
        "cross_entropy", inputs, ignore_index=ignore_index, reduction=reduction, label_smoothing=label_smoothing
    )


@converts("cross_entropy_loss")
def cross_entropy_loss(
    input: Tensor, target: Tensor, weight: Any = None, reduction: int = 1, ignored: int = -100, smoothing: float = 0
) -> Step:
    return cross_entropy(input, target, weight, None, ignored, None, ("none", "mean", "sum")[reduction], smoothing)


@converts("scaled_dot_product_attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Step:
    applies_if(dropout_p == 0, "attention with dropout")
    inputs = {"query": query, "key": key, "value": value, "attn_mask": attn_mask}
    return step("scaled_dot_product_attention", inputs, is_causal=is_causal, scale=scale, enable_gqa=enable_gqa)


def fused_attention(*names: str) -> Conversion:
    """One of the kernels behind that function. `names` are its parameters after the value."""

    def conversion(query: Tensor, key: Tensor, value: Tensor, *args: Any, **kwargs: Any) -> Step:
        given = dict(zip(names, args, strict=False)) | kwargs
        known = {name: given[name] for name in ("attn_mask", "dropout_p", "is_causal", "scale") if name in given}
        return attention(query, key, value, enable_gqa=query.shape[-3] != key.shape[-3], **known)

    return conversion


for kernel, parameters in {
    "flash_attention_for_cpu": "dropout_p is_causal attn_mask scale",
    "flash_attention": "dropout_p is_causal debug scale",
    "efficient_attention": "attn_mask log_sum dropout_p is_causal scale",
    "cudnn_attention": "attn_mask log_sum dropout_p is_causal debug scale",
}.items():
    CONVERSIONS[f"_scaled_dot_product_{kernel}"] = fused_attention(*parameters.split())


@converts("native_layer_norm")
def layer_norm(input: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float) -> Step:
    return step("layer_norm", {"input": input, "weight": weight, "bias": bias}, normalized_shape=shape, eps=eps)


@converts("rms_norm", "_fused_rms_norm")
def rms_norm(input: Tensor, normalized_shape: Any, weight: Tensor | None = None, eps: float | None = None) -> Step:
    return step("rms_norm", {"input": input, "weight": weight}, normalized_shape=normalized_shape, eps=eps)


@converts("native_group_norm")
def group_norm(input: Tensor, weight: Any, bias: Any, _n: int, _c: int, _hw: int, groups: int, eps: float) -> Step:
    return step("group_norm", {"input": input, "weight": weight, "bias": bias}, num_groups=groups, eps=eps)


@converts("native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm")
def batch_norm(
    input: Tensor, weight: Any, bias: Any, mean: Any, var: Any, training: bool, momentum: float, eps: float
) -> Step:
    inputs = {"input": input, "weight": weight, "bias": bias, "running_mean": mean, "running_var": var}
    return step("batch_norm", inputs, training=training, momentum=momentum, eps=eps)


@converts("local_response_norm")
def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1) -> Step:
    return step("local_response_norm", {"input": input}, size=size, alpha=alpha, beta=beta, k=k)


@converts("convolution", "_convolution")
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
    *_switches: bool,
) -> Step:
    inputs = {"input": input, "weight": weight, "bias": bias}
    attrs = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    if transposed:
        return step("conv_transpose", inputs, output_padding=output_padding, **attrs)
    return step("conv", inputs, **attrs)


def enter_pools(axes: int) -> None:
    def pool(op: str, input: Tensor, **attrs: Any) -> Step:
        applies_if(input.dim() == axes + 2, UNBATCHED)
        return step(op, {"input": input}, **attrs)

    @converts(f"max_pool{axes}d_with_indices")
    def max_pool(
        input: Tensor, kernel: Any, stride: Any = (), padding: Any = 0, dilation: Any = 1, ceil_mode: bool = False
    ) -> Step:
        window = {"kernel_size": kernel, "stride": stride or None, "padding": padding, "dilation": dilation}
        return pool("max_pool", input, ceil_mode=ceil_mode, **window)

    CONVERSIONS[f"max_pool{axes}d"] = max_pool

    @converts(f"avg_pool{axes}d")
    def avg_pool(
        input: Tensor,
        kernel: Any,
        stride: Any = (),
        padding: Any = 0,
        ceil_mode: bool = False,
        with_padding: bool = True,
        divisor: int | None = None,
    ) -> Step:
        window = {"kernel_size": kernel, "stride": stride or None, "padding": padding, "ceil_mode": ceil_mode}
        return pool("avg_pool", input, count_include_pad=with_padding, divisor_override=divisor, **window)

    CONVERSIONS[f"_adaptive_avg_pool{axes}d"] = lambda input, size: pool("adaptive_avg_pool", input, output_size=size)
    CONVERSIONS[f"adaptive_max_pool{axes}d"] = lambda input, size: pool("adaptive_max_pool", input, output_size=size)


for spatial_axes in (1, 2, 3):
    enter_pools(spatial_axes)


@converts("interpolate")
def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Step:
    applies_if(not antialias and mode != "area", "a way of resizing that opdiff does not have")
    sizes = {"size": size, "scale_factor": scale_factor, "recompute_scale_factor": recompute_scale_factor}
    return step("interpolate", {"input": input}, mode=mode, align_corners=align_corners, **sizes)


def upsampling(mode: str) -> Conversion:
    def conversion(input: Tensor, size: Sequence[int], *rest: Any) -> Step:
        corners, scales = (None, rest) if mode.startswith("nearest") else (rest[0], rest[1:])
        scales = tuple(scales[0]) if scales and isinstance(scales[0], list) else scales
        if any(scales):
            return interpolate(input, None, list(scales), mode, corners)
        return interpolate(input, size, None, mode, corners)

    return conversion


for kernel in ("nearest1d", "nearest2d", "nearest3d", "linear1d", "bilinear2d", "bicubic2d", "trilinear3d"):
    CONVERSIONS[f"upsample_{kernel}"] = upsampling(kernel[:-2])


@converts("pad")
def padded(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Step:
    return step("pad", {"input": input}, pad=pad, mode=mode, value=value)


@converts("constant_pad_nd")
def constant_pad(input: Tensor, pad: Sequence[int], value: float = 0) -> Step:
    return padded(input, pad, value=value)


def padding(mode: str) -> Conversion:
    return lambda input, pad: padded(input, pad, mode)


for kernel, border in (("reflection", "reflect"), ("replication", "replicate")):
    CONVERSIONS.update({f"{kernel}_pad{axes}d": padding(border) for axes in (1, 2, 3)})


@converts("grid_sampler_2d", "grid_sampler_3d")
def grid_sample(input: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool) -> Step:
    applies_if(mode < 2, "bicubic sampling")
    modes = {"mode": ("bilinear", "nearest")[mode], "padding_mode": ("zeros", "border", "reflection")[padding]}
    return step("grid_sample", {"input": input, "grid": grid}, align_corners=align_corners, **modes)


@converts("affine_grid_generator")
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool) -> Step:
    return step("affine_grid", {"theta": theta}, size=size, align_corners=align_corners)


@converts("im2col")
def im2col(input: Tensor, kernel: Any, dilation: Any, padding: Any, stride: Any) -> Step:
    applies_if(input.dim() == 4, UNBATCHED)
    return step("im2col", {"input": input}, kernel_size=kernel, dilation=dilation, padding=padding, stride=stride)


@converts("col2im")
def col2im(input: Tensor, size: Any, kernel: Any, dilation: Any, padding: Any, stride: Any) -> Step:
    applies_if(input.dim() == 3, UNBATCHED)
    window = {"kernel_size": kernel, "dilation": dilation, "padding": padding, "stride": stride}
    return step("col2im", {"input": input}, output_size=size, **window)
