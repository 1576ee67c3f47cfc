"""The cases of `check`: the example itself, and others like it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .example import Example
from .loan import NARROW_FLOATS, dense_strides, dtype_name, overlaps

Json = dict[str, Any]
HALVES = ("f16", "bf16")
ODD_SIZES = (1, 7, 33, 129, 1025)
"""Below a vector's width, and one past that of a warp and of two usual blocks."""
MULTIPLES = (1, 2, 8, 16)
"""Where the reference refuses an odd size, the next multiple of one of these is tried."""
FILLS = {
    "positive": {"kind": "uniform", "low": 0, "high": 1},
    "offset": {"kind": "normal", "mean": 3, "std": 1},
    "small": {"kind": "normal", "mean": 0, "std": 0.01},
    "constant": {"kind": "constant", "value": 0.1},
}
LAYOUTS = ("transposed", "padded", "misaligned")


@dataclass(frozen=True)
class Variation:
    name: str
    sizes: Mapping[str, int] = field(default_factory=dict)
    layout: str = ""
    fill: str = ""
    in_f32: bool = False


def strides_like(tensor: Tensor, shape: list[int]) -> list[int]:
    """The same order of axes in memory, and the same broadcast ones, without gaps."""
    strides, step = [0] * len(shape), 1
    for axis in sorted(range(len(shape)), key=lambda axis: (tensor.stride(axis), -axis)):
        if tensor.stride(axis):
            strides[axis], step = step, step * max(shape[axis], 1)
    return strides


def fill_like(tensor: Tensor) -> Json:
    """Values of one sign keep their range, which may be the function's domain."""
    values = tensor.detach().double().flatten()
    values = values[values.isfinite()]
    if not values.numel():
        return {"kind": "constant", "value": 0}
    low, high = values.min().item(), values.max().item()
    if low >= 0 or high <= 0:
        return {"kind": "uniform", "low": low, "high": high}
    return {"kind": "normal", "mean": values.mean().item(), "std": values.std().item()}


def drawn(fill: Json, shape: list[int]) -> Tensor:
    """Values of the kind that a case will have, drawn without a change to the caller's random state."""
    generator = torch.Generator().manual_seed(0)
    if fill["kind"] == "normal":
        return torch.empty(shape).normal_(fill["mean"], fill["std"], generator=generator)
    if fill["kind"] == "uniform":
        return torch.empty(shape).uniform_(fill["low"], fill["high"], generator=generator)
    return torch.full(shape, fill["value"] if "value" in fill else fill.get("high", 1))


def save_values(tensor: Tensor, path: Path) -> None:
    values = tensor.detach().cpu()
    np.save(path, (values.float() if dtype_name(values.dtype) in ("bf16", *NARROW_FLOATS) else values).numpy())


class Cases:
    def __init__(self, example: Example, op: str, vary: Mapping[str, int] | None, folder: Path) -> None:
        self.example, self.op, self.vary, self.folder = example, op, vary, folder
        self.sizes = {size: name for name, size in (vary or {}).items()}
        """By its value in the example, the name of each size that varies."""
        for name, size in (vary or {}).items():
            if not (isinstance(name, str) and name.isidentifier() and name.isascii() and isinstance(size, int)):
                raise ValueError('vary gives each name its size in the example, as in {"rows": 32}')
            if self.sizes[size] != name:
                raise ValueError(f"{name} and {self.sizes[size]} are both {size}; give the example different sizes")
            if not any(size in each.shape for each in example.inputs.values()):
                raise ValueError(f"vary has {name}={size}, but no tensor has an axis of that size")
        floats = [each for each in example.inputs.values() if each.is_floating_point() and each.itemsize > 1]
        narrowest = min(floats, key=lambda each: each.itemsize, default=torch.empty(0))
        self.dtype = dtype_name(narrowest.dtype)
        self.trial = example.try_example()
        wanted = [name for name, each in example.inputs.items() if each.requires_grad and each.itemsize > 1]
        self.gradients = wanted if self.trial.has_gradients else []

    def is_data(self, name: str) -> bool:
        return name in self.example.carried or self.example.inputs[name].itemsize == 1

    def limits(self, name: str) -> list[int]:
        """Indices may be into any axis that is longer than the largest of them. Narrower integers are data."""
        tensor = self.example.inputs[name]
        largest = int(tensor.max()) if tensor.numel() else 0
        return [largest + 1, *(size for size in self.sizes if size > largest and not self.is_data(name))]

    def schema(self, with_axes: bool = True) -> str:
        def word(size: int) -> str:
            return self.sizes.get(size, str(size))

        parameters = []
        for name, each in self.example.inputs.items():
            kind = "Tensor" if each.is_floating_point() else "Mask" if each.dtype == torch.bool else "Index"
            mark = "!" if name in self.trial.updated else ""
            limits = "".join(f" < {word(max(size, 1))}" for size in self.limits(name)) if kind == "Index" else ""
            axes = f"[{', '.join(map(word, each.shape))}]" if with_axes else ""
            parameters.append(f"{kind}{mark}{axes} {name}{limits}")
        return f"{self.op}({', '.join(parameters)})"

    def size_of(self, size: int, variation: Variation) -> int:
        return variation.sizes.get(self.sizes.get(size, ""), size)

    def source_of(self, name: str, tensor: Tensor, variation: Variation) -> Json:
        is_resized = any(self.size_of(size, variation) != size for size in tensor.shape)
        if tensor.is_floating_point():
            fill = fill_like(tensor) if is_resized or variation.fill else {}
            if variation.fill and fill["kind"] == "normal":
                return {"fill": FILLS[variation.fill]}
            return {"fill": fill} if is_resized else {"file": f"{name}.npy"}
        if tensor.dtype == torch.bool:
            return {"fill": {"kind": "integers"}} if is_resized else {"file": f"{name}.npy"}
        limits = self.limits(name)
        limit = min(limits[:1] + [self.size_of(size, variation) for size in limits[1:]])
        if not is_resized and limit == limits[0]:
            return {"file": f"{name}.npy"}
        low = int(tensor.min()) if self.is_data(name) and tensor.numel() else 0
        return {"fill": {"kind": "integers", "low": low, "high": max(limit - 1, low)}}

    def input_of(self, name: str, tensor: Tensor, variation: Variation) -> Json:
        shape = [self.size_of(size, variation) for size in tensor.shape]
        dtype = "f32" if variation.in_f32 and dtype_name(tensor.dtype) in HALVES else dtype_name(tensor.dtype)
        given: Json = {"shape": shape, "dtype": dtype, **self.source_of(name, tensor, variation)}
        if variation.layout == "transposed":
            return given | {"layout": "transposed"}
        if variation.layout == "padded" and len(shape) > 1:
            return given | {"strides": dense_strides([*shape[:-1], shape[-1] + 8])}
        if variation.layout:
            return given | {"offset": 1} if variation.layout == "misaligned" else given
        if shape != list(tensor.shape):
            return given | {"strides": strides_like(tensor, shape)}
        strides = dense_strides(shape) if overlaps(tensor.shape, tensor.stride()) else list(tensor.stride())
        return given | {"strides": strides, "offset": int(tensor.storage_offset()) % (256 // tensor.itemsize)}

    def case_of(self, variation: Variation) -> Json:
        inputs = {name: self.input_of(name, each, variation) for name, each in self.example.inputs.items()}
        dtype = "f32" if variation.in_f32 else self.dtype
        name = f"{variation.name}-f32" if variation.in_f32 else variation.name
        return {"name": name, "op": self.op, "dtype": dtype, "inputs": inputs, "backward": self.gradients or False}

    def refusal(self, variation: Variation) -> Exception | None:
        """Why the case is not one for the reference, if it is not."""
        inputs = {}
        for name, given in self.case_of(variation)["inputs"].items():
            tensor = self.example.inputs[name].detach()
            tensor = tensor.float() if given["dtype"] == "f32" else tensor
            inputs[name] = drawn(given["fill"], given["shape"]).to(tensor) if "fill" in given else tensor
        return self.example.refusal(inputs, self.trial)

    def odd_sizes(self, name: str, size: int) -> list[int]:
        found: list[int] = []
        refusal = None
        for odd in (*(each for each in ODD_SIZES if each <= max(4 * size, 129)), size - 1, size + 1):
            for tried in dict.fromkeys(-(-odd // multiple) * multiple for multiple in MULTIPLES):
                if tried in (0, size, *found):
                    break
                if (error := self.refusal(Variation("", {name: tried}))) is None:
                    found.append(tried)
                    break
                refusal = error
        if not found:
            raise ValueError(f"{name} cannot vary, since the reference takes no other size: {refusal}") from refusal
        return found

    def variations(self) -> Iterator[Variation]:
        yield Variation("example")
        if self.vary is None:
            return
        odd = {name: self.odd_sizes(name, size) for name, size in self.vary.items()}
        # To save time, the other sizes are modest ones.
        modest = {name: min(sizes, key=lambda size: abs(size - 33)) for name, sizes in odd.items()}
        base = {} if self.refusal(Variation("", modest)) else modest
        for name, sizes in odd.items():
            for size in sizes:
                together = Variation(f"{name}={size}", {**base, name: size})
                yield replace(together, sizes={name: size}) if self.refusal(together) else together
        yield from (Variation(layout, base, layout=layout) for layout in LAYOUTS)
        yield from (each for fill in FILLS if not self.refusal(each := Variation(fill, base, fill=fill)))

    def write(self) -> list[Json]:
        for name, each in self.example.inputs.items():
            save_values(each, self.folder / f"{name}.npy")
        variations = list(self.variations())
        # Faint slips, such as a wrong eps, hide in 16 bits.
        if self.vary is not None and self.dtype in HALVES and not self.refusal(Variation("", in_f32=True)):
            variations += [replace(each, in_f32=True) for each in variations]
        return [self.case_of(each) for each in variations]
