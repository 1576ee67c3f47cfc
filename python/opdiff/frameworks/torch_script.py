"""Writes a case as a script that needs only PyTorch, by noting the calls that the backend makes for it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, resolve_name
from torch.utils.dlpack import from_dlpack

from ..call import Call
from ..execution import RESULTS, by_name
from ..kernel import Function
from ..loan import dense_strides

ALIGNMENT = 256
MOST_LITERALS = 256
QUERIES = ("__get__", "dim")


def settings(device: str) -> Iterator[str]:
    """Those that choose among kernels."""
    yield f"torch.set_num_threads({torch.get_num_threads()})"
    if not torch.backends.mkldnn.enabled:
        yield "torch.backends.mkldnn.enabled = False"
    if device == "cuda":
        cublas = torch.backends.cuda.matmul
        for name in ("enabled", "allow_tf32"):
            yield f"torch.backends.cudnn.{name} = {getattr(torch.backends.cudnn, name)}"
        for name in ("tf32", "fp16_reduced_precision_reduction", "bf16_reduced_precision_reduction"):
            yield f"torch.backends.cuda.matmul.allow_{name} = {getattr(cublas, f'allow_{name}')}"
        for name in ("cudnn", "flash", "mem_efficient", "math"):
            yield f"torch.backends.cuda.enable_{name}_sdp({getattr(torch.backends.cuda, f'{name}_sdp_enabled')()})"


class Script(TorchFunctionMode):
    """A call is on the disk before it is made, since it may be the one that crashes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.named: list[tuple[str, Any]] = []
        self.calls = 0
        self.indent = ""
        path.write_text(f"# Written for PyTorch {torch.__version__}.\nfrom math import inf, nan\n\nimport torch\n\n")

    def write(self, line: str) -> None:
        with self.path.open("a") as file:
            file.write(f"{self.indent}{line}\n")

    def text(self, value: Any) -> str:
        if name := next((name for name, known in self.named if known is value and not isinstance(value, int)), None):
            return name
        if isinstance(value, torch.device):
            return f"torch.{value!r}"
        return f"[{', '.join(map(self.text, value))}]" if isinstance(value, (list, tuple)) else repr(value)

    def define(self, name: str, tensor: Tensor) -> None:
        """With the same strides and misalignment, and the same contents in the gaps."""
        shape, strides = list(tensor.shape), list(tensor.stride())
        span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        span, offset = (span, tensor.data_ptr() % ALIGNMENT // tensor.itemsize) if tensor.numel() else (0, 0)
        memory = torch.cat([tensor.new_zeros(offset), tensor.detach().as_strided([span], [1])])
        if len(memory) <= MOST_LITERALS:
            device = ', device="cuda"' if tensor.is_cuda else ""
            source = f"torch.tensor({memory.tolist()}, dtype={tensor.dtype}{device})"
        else:
            torch.save(memory, self.path.with_suffix(f".{name}.pt"))
            source = f'torch.load(__file__ + ".{name}.pt")'
        plain = offset == 0 and strides == dense_strides(shape)
        view = f"view({shape})" if plain else f"as_strided({shape}, {strides}, {offset})"
        self.write(f"{name} = {source}.{view}{'.requires_grad_()' if tensor.requires_grad else ''}")
        self.named.append((name, tensor))

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func.__name__ in QUERIES:
            return func(*args, **kwargs)
        self.calls += 1
        name = "result" if self.calls == 1 else f"result_{self.calls}"
        words = [*map(self.text, args), *(f"{key}={self.text(value)}" for key, value in kwargs.items())]
        function = resolve_name(func) or f"{func.__module__}.{func.__name__}"
        function = f"torch.ops.{function}" if function.startswith("aten.") else function
        self.write(f"{name} = {function}({', '.join(words)})")
        result = func(*args, **kwargs)
        self.named.append((name, result))
        if isinstance(result, (tuple, list)):
            self.named += [(f"{name}[{place}]", each) for place, each in enumerate(result) if isinstance(each, Tensor)]
        return result


def scripted(function: Function, arguments: dict[str, Any], case: Call, device: str, path: Path, compiles: bool) -> Any:
    """Calls the function, uncompiled. The results get the names that a report has for them."""
    script = Script(path)
    for line in settings(device):
        script.write(line)
    for name, value in arguments.items():
        if isinstance(value, Tensor):
            script.define(name, value)
        elif isinstance(value, list) and any(isinstance(each, Tensor) for each in value):
            for number, each in enumerate(value):
                script.define(f"{name}_{number}", each)
    inputs = ", ".join(name for name, _ in script.named)
    if compiles:
        script.write(f"\n\ndef function({inputs}):")
        script.indent = "    "
    targets = "output"
    try:
        with script:
            result = function(**arguments)
        named = result if isinstance(result, dict) else by_name(result, RESULTS[isinstance(result, tuple) :])
        text = script.text([*named.values()] if isinstance(result, dict) else result)
        targets = f"[{', '.join(named)}]" if isinstance(result, (dict, tuple)) else "output"
        script.write(f"return {text}" if compiles else f"{targets} = {text}")
    finally:
        script.indent = ""
        if compiles:
            script.write(f"\n\n{targets} = torch.compile(function, fullgraph=True)({inputs})")
    if case.gradients:
        upstreams = {output: name for output, name in case.upstreams.items() if named[output].requires_grad}
        for name in upstreams.values():
            script.define(name, from_dlpack(case.inputs()[name].dlpack()))
        lists = ([f"grad_{name}" for name in case.gradients], upstreams, case.gradients, upstreams.values())
        gradients, ends, leaves, given = (f"[{', '.join(names)}]" for names in lists)
        script.write(f"{gradients} = torch.autograd.grad({ends}, {leaves}, {given}, materialize_grads=True)")
    return result
