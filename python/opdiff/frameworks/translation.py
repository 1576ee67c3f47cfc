"""What the adapters of frameworks with other conventions than PyTorch's share.

Only a framework's own refusal counts as a rejection. Arguments that a translation cannot put to the framework are
declined, whether they are valid or not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import Unsupported
from ..kernel import Function, listed

Sizes = tuple[int, ...]


class Table(dict[str, Function]):
    """Functions by op."""

    def op(self, function: Function) -> Function:
        self[function.__name__.rstrip("_")] = function
        return function


def expressible(holds: object, what: str) -> None:
    if not holds:
        raise Unsupported(f"the framework's op has no counterpart of {what}")


def narrower(holds: object, what: str) -> None:
    """For what the framework documents as allowed, and opdiff's op does not allow."""
    if not holds:
        raise Unsupported(f"the framework allows {what}")


def each_axis(value: Any, axes: int) -> Any:
    values = listed(value)
    expressible(len(values) in (1, axes), "a list with the wrong number of values")
    return values * axes if len(values) == 1 else values


def spatial_axes(input: Any) -> int:
    narrower(3 <= input.ndim <= 5, "other ranks than 3 to 5")
    narrower(0 not in input.shape[1:], "empty images")
    return int(input.ndim - 2)


def reduced_axes(input: Any, dim: Any) -> Sizes:
    """PyTorch counts a scalar as having one axis here, and takes no axes to mean all."""
    axes = () if dim is None else listed(dim)
    expressible(input.ndim or axes in ((), (0,), (-1,)), "an axis of a scalar")
    return axes if axes and input.ndim else tuple(range(input.ndim))


def one_axis(input: Any, dim: int) -> int:
    expressible(input.ndim, "an axis of a scalar")
    return dim


def require_counted_from_zero(index: Any) -> None:
    narrower(index.size == 0 or index.min() >= 0, "negative indices")


def same_shapes(shape: Sequence[int], *parameters: Any) -> None:
    narrower(all(each is None or each.shape == tuple(shape) for each in parameters), "parameters that broadcast")


def last_axes(input: Any, normalized_shape: Any, *parameters: Any) -> Sizes:
    shape = listed(normalized_shape)
    expressible(shape and input.shape[-len(shape) :] == shape, "a normalized_shape that is not the input's")
    same_shapes(shape, *parameters)
    return tuple(range(-len(shape), 0))


def pad_widths(input: Any, pad: Any, mode: str, value: float | None) -> list[tuple[int, int]]:
    """Before and after, for every axis in order."""
    flat = listed(pad)
    expressible(len(flat) % 2 == 0 and len(flat) <= 2 * input.ndim, "widths that are not pairs for the last axes")
    pairs = list(zip(flat[::2], flat[1::2], strict=True))[::-1]
    widths = [(0, 0)] * (input.ndim - len(pairs)) + pairs
    if mode != "constant":
        expressible(not value and min(flat, default=0) >= 0, "a value or a negative width in this mode")
        narrower(1 <= len(pairs) <= 3 and 1 <= input.ndim - len(pairs) <= 2, "any axes to be padded in this mode")
        narrower(0 not in input.shape[-len(pairs) - 1 :], "empty images")
        most = {"reflect": -1, "circular": 0, "replicate": math.inf}[mode]
        narrower(all(max(pair) <= n + most for pair, n in zip(widths, input.shape, strict=True)), "wider borders")
    narrower(all(min(pair) >= -n for pair, n in zip(widths, input.shape, strict=True)), "cutting past an axis")
    return widths


def resized(input: Any, size: Any, scale_factor: Any, mode: str, corners: bool | None, recompute: bool | None) -> Sizes:
    """The size of interpolate's output."""
    axes = spatial_axes(input)
    expressible((size is None) != (scale_factor is None) and not (recompute and size), "this choice of size arguments")
    narrower({"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}.get(mode, axes) == axes, "a mode at any rank")
    expressible(corners is None or not mode.startswith("nearest"), "align_corners in this mode")
    sizes = size if size is not None else [math.floor(n * f) for n, f in scaled_axes(input, scale_factor)]
    narrower(min(each_axis(sizes, axes)) > 0, "empty results")
    return tuple(each_axis(sizes, axes))


def scaled_axes(input: Any, scale_factor: Any) -> list[tuple[int, float]]:
    return list(zip(input.shape[2:], each_axis(scale_factor, input.ndim - 2), strict=True))


@dataclass(frozen=True)
class Window:
    kernel: Sizes
    stride: Sizes
    padding: Sizes
    dilation: Sizes

    @classmethod
    def of(cls, axes: int, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1) -> "Window":
        given = (kernel_size, kernel_size if stride is None else stride, padding, dilation)
        window = cls(*(each_axis(value, axes) for value in given))
        narrower(min(window.padding) >= 0, "negative padding")
        return window

    @classmethod
    def pooling(cls, input: Any, **arguments: Any) -> "Window":
        window = cls.of(spatial_axes(input), **arguments)
        narrower(all(2 * p <= k for p, k in zip(window.padding, window.kernel, strict=True)), "wider padding")
        return window

    @classmethod
    def adaptive(cls, input: Any, output_size: Any) -> "Window":
        axes = list(zip(input.shape[2:], each_axis(output_size, spatial_axes(input)), strict=True))
        expressible(all(count > 0 and size % count == 0 for size, count in axes), "windows of unequal sizes")
        return cls.of(len(axes), [size // count for size, count in axes], None)

    @property
    def reach(self) -> Sizes:
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    def require_fit(self, image: Sequence[int]) -> None:
        axes = zip(image, self.padding, self.reach, strict=True)
        narrower(all(n + 2 * p >= reach for n, p, reach in axes), "a window that is larger than the image")

    def require_transposable(self, image: Sequence[int], extra: Sizes) -> None:
        axes = list(zip(image, self.stride, self.padding, self.dilation, self.reach, extra, strict=True))
        narrower(all(0 <= e < max(s, d) for _, s, _, d, _, e in axes), "any output padding")
        narrower(all((n - 1) * s - 2 * p + reach + e > 0 for n, s, p, _, reach, e in axes), "empty results")
