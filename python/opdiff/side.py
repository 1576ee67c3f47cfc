"""A function that `check` was given, as a worker calls it: with an op's inputs, by name."""

import os
import sys
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .call import current_call
from .carriers import have_equal_values, narrowed, widened
from .definition import defined, defines
from .kernel import Function, Kernel, registered
from .loan import dtype_name
from .naming import numbered
from .shipping import unpacked


@dataclass(frozen=True)
class Input:
    """Stands for a tensor among the arguments."""

    name: str


class Lend(torch.autograd.Function):
    """Passes the gradient of a tensor that a function holds on to the input whose memory it has been given."""

    @staticmethod
    def forward(context: Any, holder: Tensor, _: Tensor) -> Tensor:
        context.mark_dirty(holder)
        return holder

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[None, Tensor]:
        return None, grads[0]


@dataclass(frozen=True)
class Forms:
    """The inputs and results that an op cannot have as they are."""

    dtypes: Mapping[str, torch.dtype] = field(default_factory=dict)
    """Those of the reference's outputs, for the example."""
    carried: Mapping[str, torch.dtype] = field(default_factory=dict)
    """The true dtype of each input that has a carrier."""
    returned: Sequence[str] = ()
    """The inputs that the reference changes, and that an op cannot update: all but floats of 16 bits or more."""
    long: Sequence[str] = ()
    """The results with integers too large for an f64, as a hash's are. Their low bits are results too."""


@dataclass
class Side:
    function: Function
    arguments: Any
    holders: list[tuple[str, Tensor]]
    """The inputs that the function holds, as a module does its weights."""
    forms: Forms
    overwrites: Sequence[str] | None = None
    """A kernel's. It must leave its other carried inputs as they were."""

    def call(self, inputs: Mapping[str, Tensor]) -> Any:
        for name, holder in self.holders:
            holder.detach_().data = inputs[name].detach()
            if inputs[name].requires_grad:
                Lend.apply(holder, inputs[name])
        args, kwargs = tree_map_only(Input, lambda each: inputs[each.name], self.arguments)
        return self.function(*args, **kwargs)

    def results(self, /, **inputs: Tensor) -> dict[str, Any]:
        """An output of a dtype that opdiff lacks, such as complex64, is judged as one that holds all its values."""
        forms = self.forms
        copies = {name: narrowed(inputs[name], dtype) for name, dtype in forms.carried.items()}
        outputs = numbered(self.call(inputs | copies), inputs)
        for name in sorted(copies.keys() - {*self.overwrites, *forms.returned}) if self.overwrites is not None else ():
            if not have_equal_values(copies[name], narrowed(inputs[name], forms.carried[name])):
                raise RuntimeError(f'it changed the input "{name}"')
        for name, dtype in forms.dtypes.items():
            if name in outputs and dtype_name(dtype) is None:
                if (given := getattr(outputs[name], "dtype", None)) != dtype:
                    raise TypeError(f"{name} is {given}, but should be {dtype}")
                outputs[name] = widened(outputs[name])
        for name in forms.returned:
            outputs[f"updated_{name}"] = widened(copies[name]) if name in copies else inputs[name].clone()
        for name in forms.long:
            if getattr(outputs.get(name), "dtype", None) == torch.int64:
                outputs[f"{name}_low_bits"] = outputs[name] & 0xFFFFFFFF
        return outputs

    def as_kernel(self, /, **inputs: Tensor) -> dict[str, Any]:
        weakref.finalize(current_call(), self.let_go)
        return self.results(**inputs)

    def let_go(self) -> None:
        for _, holder in self.holders:
            holder.detach_().data = torch.empty(0)


@dataclass(frozen=True)
class Packed:
    """A Side, before any of the user's modules is imported. Tensors go by the ids that they had."""

    function: bytes
    inputs: dict[int, str]
    own: dict[int, Tensor]
    parameters: set[int]
    forms: Forms

    def unpack(self) -> Side:
        tensors = self.own | {key: torch.empty(0) for key in self.inputs}
        for key in self.parameters:
            tensors[key] = torch.nn.Parameter(tensors[key], requires_grad=False)
        torch.manual_seed(0)  # What a module draws as it is imported is then the same for both sides.
        function, arguments = unpacked(self.function, tensors)
        return Side(function, arguments, [(name, tensors[key]) for key, name in self.inputs.items()], self.forms)


def save(packed: Packed, file: Path, description: Any) -> Path:
    """`description` is the op's schema for a reference, and for a kernel the fields of its Kernel."""
    # A plain pickle of an FP8 tensor cannot be read back.
    torch.save(([*map(os.path.abspath, sys.path)], packed, description), file.with_suffix(".pickle"))
    file.write_text(
        '"""A function that opdiff.check was given."""\nfrom opdiff.side import restore\n\nrestore(__file__)\n'
    )
    return file


def restore(file: str) -> None:
    sys.path[:], packed, description = torch.load(Path(file).with_suffix(".pickle"), weights_only=False)
    side = packed.unpack()
    # Its modules may have registered others as they were imported.
    defined.clear()
    registered.clear()
    if isinstance(description, str):
        defines(description)(side.results)
    else:
        side.overwrites = description["overwrites"]
        registered.append(Kernel(function=side.as_kernel, **description))
