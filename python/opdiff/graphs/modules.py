"""Each call of a chosen PyTorch module, as a graph of the ATen ops that it ran."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.hooks import RemovableHandle

from ..capturing.step import NotExpressed, applies_if
from ..capturing.suite import Json, SuiteWriter
from ..capturing.torch_inputs import described, tensors_in
from ..capturing.torch_modules import Modules
from ..errors import Invalid
from ..kernel import listed
from .edits import pruned
from .suite import add_graph, with_fill
from .text import UNUSED, Graph, Node, Setting, Value, fresh_name

PLACEMENT = ("device", "layout", "pin_memory")


class Trace:
    """One call of one module."""

    def __init__(self, module: nn.Module, writer: SuiteWriter) -> None:
        self.module, self.writer = module, writer
        self.parts = {id(each): name for name, each in module.named_modules()}
        self.held = {id(each): name for name, each in (*module.named_buffers(), *module.named_parameters())}
        self.tensors: dict[str, Tensor] = {}
        """They are kept alive, so that no other takes the id of one."""
        self.names: dict[int, str] = {}
        self.inputs: dict[str, Json] = {}
        self.nodes: list[Node] = []
        self.refusal: NotExpressed | None = None

    def named(self, tensor: Tensor, wish: str) -> str:
        name = self.names[id(tensor)] = fresh_name(wish, self.tensors)
        self.tensors[name] = tensor
        return name

    def argument(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            if id(value) not in self.names:
                input = with_fill(described(value, self.writer), value.detach())
                self.inputs[self.named(value, self.held.get(id(value), "x"))] = input
            return Value(self.names[id(value)])
        if isinstance(value, (list, tuple)):
            return [self.argument(each) for each in value]
        if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
            return Setting(str(value).removeprefix("torch."))
        applies_if(value is None or isinstance(value, (int, float, str, torch.device)), f"a {type(value).__name__}")
        return "cpu" if isinstance(value, torch.device) else value

    def run(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], part: nn.Module) -> Any:
        try:  # Before the call, which may change its operands.
            applies_if(op.namespace in ("aten", "prim", "profiler"), f"{op}, which is not PyTorch's own")
            operands = self.argument(args)
            named = {key: self.argument(each) for key, each in kwargs.items() if key not in PLACEMENT}
        except NotExpressed as why:
            self.refusal = why
            return op(*args, **kwargs)
        returned = op(*args, **kwargs)
        if tensors_in(returned):
            name = op.overloadpacket.__name__
            results = [self.named(each, name) if isinstance(each, Tensor) else UNUSED for each in listed(returned)]
            self.nodes.append(Node(str(op), tuple(results), operands, named, self.parts.get(id(part), "")))
        return returned

    def finish(self, returned: Any, layer: Any) -> None:
        call = type(self.module).__name__
        names = [self.names.get(id(each)) for each in tensors_in(returned)]
        graph = pruned(Graph(self.nodes, [name for name in dict.fromkeys(names) if name and name not in self.inputs]))
        if self.refusal or not graph.outputs:
            self.writer.leave_out(call, layer, True, self.refusal or NotExpressed("no result of its own"))
            return
        has_gradients = torch.is_grad_enabled() and any(self.tensors[name].requires_grad for name in graph.outputs)
        gradients = [name for name in graph.inputs() if has_gradients and self.tensors[name].requires_grad]
        add_graph(self.writer, call, layer, graph, self.inputs, gradients)


class WholeModules(TorchDispatchMode):
    """Of chosen modules that run one inside the other, it takes the outer."""

    def __init__(self, whole: Any, writer: SuiteWriter) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.chosen = list(whole) if isinstance(whole, (list, tuple, nn.ModuleList)) else [whole]
        if strays := [each for each in self.chosen if not isinstance(each, (nn.Module, type))]:
            raise TypeError(f"whole takes modules, or classes of them, and not {strays[0]!r}")
        self.writer, self.modules = writer, Modules()
        self.trace: Trace | None = None

    def hooks(self) -> Iterator[RemovableHandle]:
        yield nn.modules.module.register_module_forward_hook(self.leave, always_call=True)
        yield from self.modules.hooks()

    def is_chosen(self, module: nn.Module) -> bool:
        return any(isinstance(module, each) if isinstance(each, type) else module is each for each in self.chosen)

    def leave(self, module: nn.Module, _args: Any, returned: Any) -> None:
        if self.trace and self.trace.module is module:
            trace, self.trace = self.trace, None
            trace.finish(returned, self.modules.running)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        running = self.modules.running
        if not self.trace and (module := next(filter(self.is_chosen, running), None)) is not None:
            self.trace = Trace(module, self.writer)
        return self.trace.run(op, args, kwargs or {}, running[-1]) if self.trace else op(*args, **kwargs or {})

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        with contextlib.ExitStack() as hooks, self:
            for hook in self.hooks():
                hooks.enter_context(hook)
            yield
        if not self.writer.entries:
            raise Invalid("none of the modules in `whole` ran an op")

    def finish(self) -> str:
        return self.writer.finish(self.modules.namer(), names_end_in_op=False)
