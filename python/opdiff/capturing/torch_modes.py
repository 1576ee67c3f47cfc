"""The two places where PyTorch's calls are met.

Every kernel passes through the dispatcher, so the count of calls is made there. But by then PyTorch has split some
functions that opdiff has as one op, so those are taken whole where Python calls them.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import is_functorch_wrapped_tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from .step import NO_SUCH_OP, NotExpressed, applies_if
from .torch_calls import CONVERSIONS, is_real
from .torch_gradients import backward_pass
from .torch_inputs import tensors_in
from .torch_kinds import plain_name
from .torch_recorder import Recorder

FUNCTIONS = "cross_entropy interpolate linear local_response_norm pad rms_norm scaled_dot_product_attention"
WHOLE: dict[Any, str] = {
    **{getattr(functional, name): name for name in FUNCTIONS.split()},
    **dict.fromkeys((torch.matmul, Tensor.matmul, Tensor.__matmul__), "matmul"),
    torch.rms_norm: "rms_norm",
}
COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def is_plain(tensor: Tensor) -> bool:
    """A subclass with a dispatcher of its own, such as a quantized weight, runs other ops than those it is given."""
    return not torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)


def keeps_its_dtype(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether the tensor that it writes to, if it is given one, has the dtype that a new result would have."""
    if not op._schema.is_mutable or not is_real(written := kwargs.get("out", args[0])):
        return True
    reals = [each for each in tensors_in(args) if is_real(each)]
    dtypes = [each.dtype for each in reals if each.dim()] or [each.dtype for each in reals]
    return not dtypes or bool(functools.reduce(torch.promote_types, dtypes) == written.dtype)


def is_only_composed(op: Any) -> bool:
    """Under `inference_mode` such an op reaches the dispatcher in one piece."""
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    name = op.name()
    if not torch._C._dispatch_has_kernel(name) or not has_kernel(name, COMPOSITE):
        return False
    return not any(has_kernel(name, key) for key in ("CPU", "CUDA", "CompositeExplicitAutograd"))


class Functions(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        named = kwargs or {}
        if self.recorder.is_busy or backward_pass() >= 0:
            return function(*args, **named)
        returned = self.call(function, args, named)
        self.recorder.watch_those_ready(give_up_on_others=True)
        return returned

    def call(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if function not in WHOLE:
            return function(*args, **kwargs)
        tensors = tensors_in([args, kwargs])
        # Autocast has yet to change the inputs' dtypes.
        is_cast = any(not each.is_meta and torch.is_autocast_enabled(each.device.type) for each in tensors)
        if is_cast or not all(map(is_plain, tensors)) or any(map(is_functorch_wrapped_tensor, tensors)):
            return function(*args, **kwargs)
        try:
            step, inputs = self.recorder.prepare(WHOLE[function], args, kwargs)
        except NotExpressed:
            pass  # Its parts may yet be.
        else:
            return self.recorder.run(WHOLE[function], step, inputs, lambda: function(*args, **kwargs), False)
        return function(*args, **kwargs)


class Kernels(TorchDispatchMode):
    def __init__(self, recorder: Recorder) -> None:
        TorchDispatchMode.__init__(self)
        self.recorder = recorder

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        named, recorder = kwargs or {}, self.recorder
        if recorder.is_busy or backward_pass() >= 0:
            return op(*args, **named)
        if not all(map(is_plain, tensors_in([args, named]))):
            return NotImplemented  # The subclass goes first, and its own calls come here.
        recorder.watch_those_ready(give_up_on_others=False)
        name = plain_name(op.overloadpacket.__name__)
        name = name if op.namespace == "aten" else f"{op.namespace}::{name}"
        given = {each.name for each in op._schema.arguments if each.is_out}
        try:
            applies_if(name in CONVERSIONS, NO_SUCH_OP)
            applies_if(keeps_its_dtype(op, args, named), "a result that is written to a tensor of another dtype")
            step, inputs = recorder.prepare(name, args, {key: named[key] for key in named if key not in given})
        except NotExpressed as why:
            if is_only_composed(op):
                with self:
                    return op._op_dk(COMPOSITE, *args, **named)
            recorder.leave_out(name, args, named, why)
        else:
            return recorder.run(name, step, inputs, lambda: op(*args, **named), True)
        with recorder.busy():
            return op(*args, **named)
