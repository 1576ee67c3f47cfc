"""The arguments that `check` was given, as the inputs of an op that it makes for them."""

import inspect
import pickle
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .carriers import CARRIERS, have_equal_values, narrowed, widened
from .kernel import Function
from .loan import dtype_name
from .naming import input_name, nested, numbered
from .recording.tape import is_code
from .shipping import Packer
from .side import Forms, Input, Packed, Side

LARGEST_INTEGER = 2**53
"""Cases and comparisons hold numbers in f64."""


def is_input(tensor: Tensor) -> bool:
    """Any other tensor is passed as it is, like a number."""
    return (dtype_name(tensor.dtype) is not None or tensor.dtype in CARRIERS) and tensor.layout == torch.strided


def is_long(tensor: Tensor) -> bool:
    return tensor.dtype == torch.int64 and bool((tensor.double().abs() >= LARGEST_INTEGER).any())


def packer_of(side: str, function: Function, arguments: Any) -> Packer:
    try:
        return Packer(function, arguments)
    except (TypeError, pickle.PicklingError) as error:
        advice = "define the function that uses that object at the top level of a module that can be imported"
        raise TypeError(f"the {side} and its arguments cannot be sent to a worker: {error}; {advice}") from error


def are_equal(a: Tensor, b: Tensor) -> bool:
    return a is b or (a.dtype == b.dtype and a.shape == b.shape and have_equal_values(a.cpu(), b.cpu()))


def writes_to(tensor: Tensor) -> int:
    """How many there have been. PyTorch does not count them in its inference mode."""
    return 0 if tensor.is_inference() else tensor._version


def parameter_names(function: Function, count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):  # A built-in that does not say.
        return [f"arg{place}" for place in range(count)]
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return [*names, *(f"arg{place}" for place in range(len(names), count))][:count]


@dataclass(frozen=True)
class Trial:
    """What the reference does with some inputs."""

    updated: list[str]
    """The inputs that the op updates. Any others that change are in `forms`."""
    forms: Forms
    has_gradients: bool
    is_finite: bool


class Example:
    def __init__(
        self, kernel: Function | None, reference: Function, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        self.inputs: dict[str, Tensor] = {}
        self.carried: dict[str, torch.dtype] = {}
        self.names: dict[int, str] = {}
        """By the id of a tensor, its input."""
        named = dict(zip(parameter_names(reference, len(args)), args, strict=True))
        for path, value in (*nested(named), *nested(kwargs)):
            if isinstance(value, Tensor) and is_input(value) and id(value) not in self.names:
                self.add("_".join(map(str, path)), value)
        self.arguments = tree_map_only(
            Tensor,
            lambda each: Input(self.names[id(each)]) if id(each) in self.names else each,
            (list(args), dict(kwargs)),
        )
        self.reference = reference
        self.packers: dict[str, Packer] = {}
        self.held: list[tuple[str, Tensor]] = []
        """The inputs that the reference holds."""
        if kernel is not None:  # Or each side makes its own weights.
            self.packers = {
                side: packer_of(side, function, self.arguments)
                for side, function in (("kernel", kernel), ("reference", reference))
            }
            self.share_weights()
            tensors = self.packers["reference"].tensors
            self.held = [(self.names[key], each) for key, each in tensors.items() if key in self.names]
        if not self.inputs:
            raise ValueError("args has no tensor of a dtype that opdiff has")
        devices = {each.device.type for each in self.inputs.values() if each.ndim} or {"cpu"}
        if len(devices) > 1 or not devices <= {"cpu", "cuda"}:
            raise ValueError(f"the tensors must all be on the CPU or on a CUDA device, not on {sorted(devices)}")
        (self.device,) = devices

    def add(self, name: str, tensor: Tensor) -> None:
        name = input_name(name)
        while name in self.inputs:
            name += "_"
        if is_long(tensor):
            raise ValueError(f"{name} has integers past 2^53, which a case cannot hold; clear a buffer first")
        if tensor.dtype in CARRIERS:
            self.carried[name] = tensor.dtype
        self.inputs[name] = widened(tensor) if name in self.carried else tensor
        self.names[id(tensor)] = name

    def share_weights(self) -> None:
        """A tensor that both functions hold, or hold equal copies of, is one input. Any other stays as it is."""
        ours, theirs = self.packers["reference"], self.packers["kernel"]
        wanted = {key: each for key, each in ours.tensors.items() if is_input(each) and key not in self.names}
        wanted = {key: each for key, each in wanted.items() if not is_long(each)}
        free = {key: each for key, each in theirs.tensors.items() if key not in self.names}
        rules: tuple[Callable[[int, int], bool], ...] = (
            lambda a, b: a == b,
            lambda a, b: a in ours.names and ours.names[a] == theirs.names.get(b),
            lambda a, b: wanted[a].requires_grad and isinstance(free[b], torch.nn.Parameter),
        )
        for rule in rules:
            for key in list(wanted):
                twin = next((b for b in free if rule(key, b) and are_equal(wanted[key], free[b])), None)
                if twin is not None:
                    self.add(ours.names.get(key, "held"), wanted.pop(key))
                    self.names[twin] = self.names[key]
                    del free[twin]
        alone = [ours.names.get(key, "a tensor") for key, each in wanted.items() if each.requires_grad]
        if alone and torch.is_grad_enabled():
            advice = "if both are modules, give them the same weights with load_state_dict"
            message = f"the kernel has nothing equal to the reference's {', '.join(alone)}, so no gradient of it is"
            warnings.warn(f"{message} checked; {advice}", stacklevel=5)

    def packed(self, side: str, trial: Trial) -> Packed:
        packer = self.packers[side]
        held = {key: self.names[key] for key in packer.tensors if key in self.names}
        own = {key: each.detach() for key, each in packer.tensors.items() if key not in held}
        own = {key: each.cpu() if side == "reference" else each for key, each in own.items()}
        parameters = {key for key, each in packer.tensors.items() if isinstance(each, torch.nn.Parameter)}
        return Packed(packer.file.getvalue(), held, own, parameters, trial.forms)

    def try_example(self) -> Trial:
        """It warns of state that the reference changes but that is no input, since nothing compares that."""
        packer = self.packers.get("reference")
        own = {key: each for key, each in packer.tensors.items() if key not in self.names} if packer else {}
        before = {key: writes_to(each) for key, each in own.items()}
        trial = self.try_reference(self.inputs)
        changed = [key for key, each in own.items() if writes_to(each) != before[key]]
        if packer and changed:
            names = ", ".join(packer.names.get(key, "a tensor") for key in changed)
            message = f"the reference changes {names}, of which the kernel has no twin, so that is not checked"
            warnings.warn(message, stacklevel=5)
        return trial

    def try_reference(self, inputs: Mapping[str, Tensor]) -> Trial:
        """Here in the caller's process, on copies, so that its exceptions are the caller's own."""
        held = self.held
        inputs = {**inputs, **{name: narrowed(inputs[name], dtype) for name, dtype in self.carried.items()}}
        copies = {name: each.clone() for name, each in inputs.items()}
        saved = [(each, each.data, writes_to(each)) for _, each in held]
        try:
            for name, each in held:
                each.data = copies[name].detach()
            outputs = numbered(Side(self.reference, self.arguments, [], Forms()).call(copies), inputs)
            changed = {
                name for (name, each), (*_, version) in zip(held, saved, strict=True) if writes_to(each) != version
            }
        finally:
            for each, data, _ in saved:
                each.data = data
        if strays := [name for name, each in outputs.items() if not isinstance(each, Tensor)]:
            raise TypeError(f"the reference must return tensors, but its {strays[0]} is {outputs[strays[0]]!r}")
        for name, each in copies.items():
            if writes_to(each) > 0 or not have_equal_values(each, inputs[name]):
                changed.add(name)
        updated = [name for name in inputs if name in changed]
        if not outputs and not updated:
            raise TypeError("the reference returns no tensor, and changes none")
        has_gradients = any(
            each.requires_grad and not is_code(each.dtype)
            for each in (*outputs.values(), *(copies[name] for name in updated))
        )
        is_finite = all(
            bool((each if each.itemsize > 1 else widened(each)).isfinite().all()) for each in outputs.values()
        )
        returned = [name for name in updated if name in self.carried or is_code(inputs[name].dtype)]
        results = outputs | {f"updated_{name}": copies[name] for name in returned}
        long = [name for name, each in results.items() if is_long(each)]
        forms = Forms({name: each.dtype for name, each in outputs.items()}, self.carried, returned, long)
        return Trial([name for name in updated if name not in returned], forms, has_gradients, is_finite)

    def refusal(self, inputs: Mapping[str, Tensor], usual: Trial) -> Exception | None:
        """Why other inputs are none for the reference, if they are not."""
        try:
            trial = self.try_reference(inputs)
        except Exception as error:
            return error
        if usual.is_finite and not trial.is_finite:
            return ValueError("its results are not finite")
        return None if trial.forms.dtypes.keys() == usual.forms.dtypes.keys() else ValueError("it has other results")
