"""A function that `check` was given, as a worker calls it: with an op's inputs, by name."""

import os
import pickle
import sys
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .call import current_call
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


@dataclass
class Side:
    function: Function
    arguments: Any
    holders: list[tuple[str, Tensor]]
    """The inputs that the function holds, as a module does its weights."""
    dtypes: dict[str, torch.dtype]
    """Those of the reference's outputs, for the example."""
    integers: Sequence[str] = ()
    """The inputs that it changes but that are no floats. An op can update only floats, so these are returned."""

    def call(self, inputs: Mapping[str, Tensor]) -> Any:
        for name, holder in self.holders:
            holder.detach_().data = inputs[name].detach()
            if inputs[name].requires_grad:
                Lend.apply(holder, inputs[name])
        args, kwargs = tree_map_only(Input, lambda each: inputs[each.name], self.arguments)
        return self.function(*args, **kwargs)

    def results(self, /, **inputs: Tensor) -> dict[str, Any]:
        """An output of a dtype that opdiff lacks, such as a quantizer's, is judged as one that holds all its values."""
        outputs = numbered(self.call(inputs), inputs)
        for name, dtype in self.dtypes.items():
            if name in outputs and dtype_name(dtype) is None:
                if (given := getattr(outputs[name], "dtype", None)) != dtype:
                    raise TypeError(f"{name} is {given}, but should be {dtype}")
                y = outputs[name]
                outputs[name] = (
                    torch.view_as_real(y) if y.is_complex() else y.float() if y.is_floating_point() else y.long()
                )
        return outputs | {f"updated_{name}": inputs[name].clone() for name in self.integers}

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
    dtypes: dict[str, torch.dtype]
    integers: list[str]

    def unpack(self) -> Side:
        tensors = self.own | {key: torch.empty(0) for key in self.inputs}
        for key in self.parameters:
            tensors[key] = torch.nn.Parameter(tensors[key], requires_grad=False)
        torch.manual_seed(0)  # What a module draws as it is imported is then the same for both sides.
        function, arguments = unpacked(self.function, tensors)
        return Side(
            function, arguments, [(name, tensors[key]) for key, name in self.inputs.items()], self.dtypes, self.integers
        )


def save(packed: Packed, file: Path, description: Any) -> Path:
    """`description` is the op's schema for a reference, and for a kernel the fields of its Kernel."""
    file.with_suffix(".pickle").write_bytes(pickle.dumps(([*map(os.path.abspath, sys.path)], packed, description)))
    file.write_text(
        '"""A function that opdiff.check was given."""\nfrom opdiff.side import restore\n\nrestore(__file__)\n'
    )
    return file


def restore(file: str) -> None:
    sys.path[:], packed, description = pickle.loads(Path(file).with_suffix(".pickle").read_bytes())
    side = packed.unpack()
    # Its modules may have registered others as they were imported.
    defined.clear()
    registered.clear()
    if isinstance(description, str):
        defines(description)(side.results)
    else:
        registered.append(Kernel(function=side.as_kernel, **description))
