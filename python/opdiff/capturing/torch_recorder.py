"""Turns each call that PyTorch makes into a case, as it runs."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, cast

import torch
from torch import Tensor
from torch.utils.hooks import RemovableHandle

from ..call import Call
from ..frameworks.torch_shortcuts import shortcuts
from ..program import built_in_signatures
from .step import NotExpressed, Step
from .suite import Entry, Json, SuiteWriter
from .torch_calls import Converted, Number, Transposed, convert
from .torch_gradients import GradientWatch
from .torch_inputs import as_array, described, does_arithmetic, given_tensor, inputs_of, plain_attrs, tensors_in
from .torch_kinds import NO_ARITHMETIC
from .torch_modules import Modules


class Recorder:
    def __init__(self, writer: SuiteWriter) -> None:
        self.writer = writer
        self.modules = Modules()
        self.handles: list[RemovableHandle] = list(self.modules.hooks())
        self.is_busy = False
        """Calls are the recorder's own, or parts of one that it has taken whole."""
        self.unwatched: list[tuple[GradientWatch, Tensor, Callable[[], None]]] = []
        self.on_gpu: list[tuple[Entry, bool]] = []

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        was, self.is_busy = self.is_busy, True
        try:
            yield
        finally:
            self.is_busy = was

    def prepare(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Step, dict[str, Json]]:
        """Stores the inputs, which the call may go on to change. Raises NotExpressed."""
        with self.busy():
            step = convert(name, args, kwargs)
            return step, inputs_of(step, self.writer)

    def leave_out(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any], why: NotExpressed) -> None:
        with self.busy():
            self.writer.leave_out(name, self.modules.running, does_arithmetic(name, args, kwargs), why)

    def run(self, name: str, step: Step, inputs: dict[str, Json], call: Callable[[], Any], is_one_node: bool) -> Any:
        with self.busy():
            tensors = {role: given_tensor(each) for role, each in step.inputs.items() if not isinstance(each, Number)}
            wanted = {role: each for role, each in tensors.items() if each.requires_grad and torch.is_grad_enabled()}
            watch = GradientWatch(wanted, is_one_node)
            returned = call()
            is_arithmetic = name not in NO_ARITHMETIC
            entry = self.writer.add(name, self.modules.running, is_arithmetic, step.op, inputs, plain_attrs(step))
            results = tensors_in(returned)
            if self.writer.outputs:
                self.record_outputs(entry, step, results)
            if wanted:
                output = results[0]
                self.unwatched.append((watch, output, lambda: self.watch(entry, step, [*wanted], watch, output)))
        return returned

    def record_outputs(self, entry: Entry, step: Step, results: list[Tensor]) -> None:
        names = ("values", "indices") if step.op in ("sort", "topk") else ("output",)
        outputs = dict(zip(names, results, strict=False))
        if step.op == "batch_norm" and step.attrs["training"]:
            outputs |= {name: each for name, each in step.inputs.items() if name.startswith("running_")}
        for name, tensor in outputs.items():
            self.writer.record(entry, name, as_array(tensor))
        self.on_gpu.append((entry, results[0].is_cuda))

    def watch_those_ready(self, give_up_on_others: bool) -> None:
        with self.busy():
            waiting, self.unwatched = self.unwatched, []
            for watch, output, start in waiting:
                if watch.is_ready(output):
                    start()
                elif not give_up_on_others:
                    self.unwatched.append((watch, output, start))

    def watch(self, entry: Entry, step: Step, wanted: list[str], watch: GradientWatch, output: Tensor) -> None:
        case, writer = cast(Json, entry.case), self.writer
        kinds = {name: type(step.inputs[name]) for name in wanted}  # The hooks must keep no tensor alive.
        upstream: Json = {}

        def ask_for(names: list[str]) -> None:
            case["backward"] = [*case.get("backward", []), *names]
            case["inputs"]["grad_output"] = upstream

        def on_upstream(gradient: Tensor) -> None:
            with self.busy():
                upstream.update(described(gradient, writer))
            if not writer.outputs:
                ask_for(wanted)

        def on_gradient(name: str, gradient: Tensor) -> None:
            if kinds[name] is not Converted:
                with self.busy():
                    writer.record(
                        entry, f"grad_{name}", as_array(gradient.T if kinds[name] is Transposed else gradient)
                    )
                ask_for([name])

        self.handles += watch.hooks(output, on_upstream, on_gradient if writer.outputs else None)

    def close(self) -> None:
        self.unwatched.clear()
        for handle in self.handles:
            handle.remove()

    def finish(self) -> str:
        for entry, on_gpu in self.on_gpu:
            case = cast(Json, entry.case)
            if taken := shortcuts_in(case, on_gpu):
                case["recorded_with"] = taken
        return self.writer.finish(self.modules.namer())


def shortcuts_in(case: Json, on_gpu: bool) -> list[str]:
    """Those that the `torch` backend would declare for the case."""
    defaults = {name: each for name, each in built_in_signatures()[case["op"]].defaults.items() if each is not None}
    inputs = {name: SimpleNamespace(**each) for name, each in case["inputs"].items()}
    call = SimpleNamespace(
        op=case["op"],
        dtype=case["dtype"],
        attrs=defaults | case["attrs"],
        backward="backward" in case,
        gradients=case.get("backward", []),
        inputs=lambda: inputs,
    )
    is_half = any(each.dtype in ("f16", "bf16") for each in inputs.values())
    taken = set(shortcuts(cast(Call, call), "cuda" if on_gpu else "cpu"))
    return sorted(each for each in taken if is_half or not each.startswith("half_"))
