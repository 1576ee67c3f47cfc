"""What ONNX's padding, convolutions, pools and resizing mean, in PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..kernel import Function

Sizes = Sequence[int]


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"opdiff has no reference for {what}")


def from_last_axis(before: Sizes, after: Sizes) -> list[int]:
    return [width for axis in reversed(range(len(before))) for width in (before[axis], after[axis])]


def pad(
    x: Tensor, pads: Sizes, value: float | None = None, axes: Sizes | None = None, mode: str = "constant"
) -> Tensor:
    before, after = [0] * x.ndim, [0] * x.ndim
    require(len(pads) == 2 * len(axes or before), "a Pad that has not two widths for each axis")
    for place, axis in enumerate(axes or range(x.ndim)):
        before[axis], after[axis] = pads[place], pads[place + len(pads) // 2]
    if mode == "constant":
        return functional.pad(x, from_last_axis(before, after), value=value or 0)
    require(not any(before[:2] + after[:2]), f"a Pad of the first two axes in the mode {mode}")
    name = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}[mode]
    return functional.pad(x, from_last_axis(before[2:], after[2:]), name)


@dataclass
class Sliding:
    kernel: Sizes
    strides: Sizes
    dilations: Sizes
    before: list[int]
    after: list[int]

    def padded(self, x: Tensor, value: float = 0) -> Tensor:
        return functional.pad(x, from_last_axis(self.before, self.after), value=value)

    def suits_a_pool(self) -> bool:
        """Whether PyTorch's pools can do the padding themselves."""
        return self.before == self.after and all(2 * p <= k for p, k in zip(self.before, self.kernel, strict=True))


def sliding(
    x: Tensor,
    kernel_shape: Sizes,
    strides: Sizes = (),
    dilations: Sizes = (),
    pads: Sizes = (),
    auto_pad: str = "NOTSET",
) -> Sliding:
    axes = x.ndim - 2
    require(len(kernel_shape) == axes, "a window that has another rank than the image")
    strides, dilations, pads = strides or [1] * axes, dilations or [1] * axes, pads or [0] * 2 * axes
    if auto_pad.startswith("SAME"):
        each = zip(x.shape[2:], kernel_shape, strides, dilations, strict=True)
        totals = [max((-(-n // s) - 1) * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in each]
        less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
        pads = less + more if auto_pad == "SAME_UPPER" else more + less
    return Sliding(kernel_shape, strides, dilations, list(pads[:axes]), list(pads[axes:]))


def conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, group: int = 1, **window: Any) -> Any:
    require(list(window.get("kernel_shape", weight.shape[2:])) == list(weight.shape[2:]), "another kernel_shape")
    w = sliding(x, **{**window, "kernel_shape": weight.shape[2:]})
    x, padding = (x, w.before) if w.before == w.after else (w.padded(x), 0)
    return getattr(functional, f"conv{x.ndim - 2}d")(x, weight, bias, w.strides, padding, w.dilations, group)


def conv_transpose(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, group: int = 1, output_padding: Any = 0, **window: Any
) -> Any:
    w = sliding(x, **{**window, "kernel_shape": weight.shape[2:]})
    require(w.before == w.after and "SAME" not in window.get("auto_pad", ""), "a ConvTranspose with uneven padding")
    function = getattr(functional, f"conv_transpose{x.ndim - 2}d")
    return function(x, weight, bias, w.strides, w.before, output_padding, group, w.dilations)


def pooling(x: Tensor, ceil_mode: int, window: dict[str, Any]) -> Sliding:
    w = sliding(x, **window)
    require(w.suits_a_pool() or not ceil_mode, "a pool with ceil_mode and uneven or wide padding")
    each = zip(x.shape[2:], w.before, w.after, w.kernel, w.dilations, strict=True)
    require(all(n + a + b > (k - 1) * d for n, a, b, k, d in each), "a window that is larger than the image")
    for n, a, b, k, d, s in zip(x.shape[2:], w.before, w.after, w.kernel, w.dilations, w.strides, strict=True):
        last_start = -(-(n + a + b - (k - 1) * d - 1) // s) * s
        require(not ceil_mode or last_start < n + a, "a window that starts past the image, on which opsets differ")
    return w


def max_pool(x: Tensor, ceil_mode: int = 0, storage_order: int = 0, **window: Any) -> Any:
    w = pooling(x, ceil_mode, window)
    x, padding = (x, w.before) if w.suits_a_pool() else (w.padded(x, -torch.inf), 0)
    return getattr(functional, f"max_pool{x.ndim - 2}d")(x, w.kernel, w.strides, padding, w.dilations, bool(ceil_mode))


def average_pool(x: Tensor, ceil_mode: int = 0, count_include_pad: int = 0, **window: Any) -> Any:
    w, function = pooling(x, ceil_mode, window), getattr(functional, f"avg_pool{x.ndim - 2}d")
    require(max(w.dilations) == 1, "a dilated AveragePool")
    if w.suits_a_pool():
        return function(x, w.kernel, w.strides, w.before, bool(ceil_mode), bool(count_include_pad))
    means = function(w.padded(x), w.kernel, w.strides)
    return means if count_include_pad else means / function(w.padded(torch.ones_like(x)), w.kernel, w.strides)


def resize(x: Tensor, roi: Any = None, scales: Any = None, sizes: Any = None, mode: str = "nearest", **how: Any) -> Any:
    """By whole factors, where ONNX's ways of placing pixels leave little room to differ."""
    factors = scales or [size / n for size, n in zip(sizes, x.shape, strict=True)]
    require(list(factors[:2]) == [1, 1] and all(each % 1 == 0 for each in factors), "a Resize by a fraction")
    placing = how.get("coordinate_transformation_mode", "half_pixel")
    target = [int(n * each) for n, each in zip(x.shape[2:], factors[2:], strict=True)]
    if mode == "nearest":
        is_floor = how.get("nearest_mode") == "floor"
        is_plain = (
            placing == "asymmetric" if is_floor else placing == "half_pixel" and how.get("nearest_mode") != "ceil"
        )
        require(is_plain, "this nearest_mode")
        return functional.interpolate(x, target)
    require(mode == "linear" and x.ndim == 4 and placing in ("half_pixel", "align_corners"), "this kind of Resize")
    return functional.interpolate(x, target, mode="bilinear", align_corners=placing == "align_corners")


OPERATORS: dict[str, Function] = {
    "Pad": pad,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "MaxPool": max_pool,
    "AveragePool": average_pool,
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.ndim)), keepdim=True),
    "GlobalMaxPool": lambda x: x.amax(list(range(2, x.ndim)), keepdim=True),
    "Resize": resize,
}
