"""What the worker of an ops file answers for a PyTorch reference."""

import contextlib
import ctypes
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..execution import UPSTREAM
from ..naming import numbered
from ..questions import Answer, Given, Question, Taken
from ..tables import LONG_NAMES
from .ensemble import Bounded, Ensemble, Estimate
from .model import SHORT_NAMES, Model
from .tape import is_code

WHOLE_LAYERS = ("mkldnn", "_transformer_encoder_layer_fwd", "_native_multi_head_attention")
"""oneDNN's recurrent layers are one step, and so are a transformer's in inference. That hides their roundings."""
Reference = Callable[[dict[str, Any]], Any]


def tensor_of(array: Given) -> Tensor:
    _, dtype, shape, data = array
    held_in = {"e2m1": "f32", "i4": "i8", "u4": "u8"}.get(dtype, dtype)  # PyTorch cannot compute with 4 bits.
    return torch.from_numpy(np.frombuffer(data).reshape(shape)).to(getattr(torch, LONG_NAMES[held_in]))


def forward(
    reference: Reference, inputs: dict[str, Tensor], updated: Collection[str], gradients: Collection[str]
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The outputs, and the leaves to differentiate by. The function gets copies, which it may change."""
    leaves = {name: inputs[name].detach().requires_grad_() for name in gradients}
    given = {name: each.clone() for name, each in (inputs | leaves).items()}
    outputs = numbered(reference(given), inputs)
    for name, each in outputs.items():
        if not isinstance(each, Tensor) or each.dtype not in SHORT_NAMES:
            kind = each.dtype if isinstance(each, Tensor) else type(each).__name__
            raise TypeError(f"its result {name} is {kind}, but must be a tensor of one of opdiff's dtypes")
    outputs = {name: each.detach() if is_code(each.dtype) else each for name, each in outputs.items()}
    return outputs | {name: given[name] for name in updated if name in given and name not in outputs}, leaves


def shapes(reference: Reference, question: Question, updated: Collection[str]) -> Answer:
    inputs = {array[0]: tensor_of(array) for array in question.arrays}
    floats = [name for name, dtype, *_ in question.arrays if dtype != "e2m1" and not is_code(inputs[name].dtype)]

    def takes_gradient(name: str) -> bool:
        try:
            forward(reference, inputs, updated, [name])
        except RuntimeError:
            return False
        return True

    constants = []
    try:
        outputs, _ = forward(reference, inputs, updated, floats)
    except RuntimeError:  # PyTorch refuses a gradient for some things, such as a norm's running statistics.
        forward(reference, inputs, updated, ())
        constants = [name for name in floats if not takes_gradient(name)]
        outputs, _ = forward(reference, inputs, updated, [name for name in floats if name not in constants])
    arrays = [(name, SHORT_NAMES[each.dtype], list(each.shape), b"", b"") for name, each in outputs.items()]
    upstreams = [name for name, each in outputs.items() if each.requires_grad]
    if upstreams:  # Nothing may flow back from an output that the reference detaches, so that gets one too.
        are_new = {name: not is_code(each.dtype) and name not in updated for name, each in outputs.items()}
        upstreams = [name for name in outputs if name in upstreams or are_new[name]]
    return Answer(arrays=arrays, upstreams=upstreams, constants=constants)


def note_of(found: Estimate) -> str:
    note = "the bound comes from the reference's own steps and dtypes"
    if found.defaulted:
        note += f", with the default rule for {', '.join(found.defaulted)}"
    if unseen := [name for name in found.unseen if not name.startswith("grad_")]:  # Or it is an upstream gradient.
        note += f"; it computes {', '.join(unseen)} outside PyTorch's ops, so no rounding is allowed for"
    if found.eager:
        note += f"; PyTorch's own {', '.join(found.eager)} is outside it, and counts as right too"
    return note


def array_of(name: str, bounded: Bounded) -> Taken:
    return name, "f64", list(bounded.values.shape), bounded.values.numpy().tobytes(), bounded.bounds.numpy().tobytes()


def keep_freed_memory() -> None:
    """The runs make and drop tensors of the same sizes, and fresh pages for each would take a third of the time."""
    trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
    for option, size in ((trim_threshold, 256 << 20), (mmap_threshold, 32 << 20)):
        ctypes.CDLL(None).mallopt(option, size)


@contextlib.contextmanager
def layers_taken_apart() -> Iterator[None]:
    was_fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.backends.mkldnn.flags(enabled=False):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fast)


def bounds(reference: Reference, question: Question, updated: Collection[str]) -> Answer:
    keep_freed_memory()
    tensors = {array[0]: tensor_of(array) for array in question.arrays}
    inputs = {name: each for name, each in tensors.items() if name in question.parameters}

    def passes() -> dict[str, Tensor]:
        outputs, leaves = forward(reference, inputs, updated, question.gradients)
        upstreams = [tensors.get(f"{UPSTREAM}_{name}" if place else UPSTREAM) for place, name in enumerate(outputs)]
        pairs = [
            (y, up) for y, up in zip(outputs.values(), upstreams, strict=True) if y.requires_grad and up is not None
        ]
        gradients: Sequence[Tensor | None] = [None] * len(leaves)
        if pairs:
            ends, given = zip(*pairs, strict=True)
            gradients = torch.autograd.grad(ends, list(leaves.values()), given, allow_unused=True)
        for (name, leaf), gradient in zip(leaves.items(), gradients, strict=True):
            outputs[f"grad_{name}"] = torch.zeros_like(leaf) if gradient is None else gradient
        return outputs

    has_doubles = any(each.dtype == torch.float64 for each in inputs.values())
    model = Model(question.dtype, has_doubles, question.allowed, bool(question.worst_case))
    ensemble = Ensemble(passes, model)
    is_opaque = any(word in name for name in ensemble.recorder.defaulted for word in WHOLE_LAYERS)
    with layers_taken_apart() if is_opaque else contextlib.nullcontext():
        found = (Ensemble(passes, model) if is_opaque else ensemble).estimate(question.runs)
    arrays = [array_of(name, each) for name, each in found.outputs.items()]
    arrays += [array_of(f"keys of {name}", each) for name, each in found.keys.items()]
    arrays += [array_of(f"eager {name}", Bounded(each, torch.empty(0))) for name, each in found.eager.items()]
    return Answer(arrays=arrays, note=note_of(found), bearing=model.bearing, has_open_choices=found.has_open_choices)
