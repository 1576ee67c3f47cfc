"""A graph as a PyTorch function. All that can be settled before the call is, so that Dynamo has little to trace."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..binding import parameters_of
from ..errors import Invalid
from ..kernel import Function, listed
from ..tables import LONG_NAMES
from .operators import BEFORE_OPSET_13, OPERATORS, PLAIN_INPUTS, TAKE_NUMBERS
from .text import Graph, Literal, Node, Setting, Value, typed


@dataclass(frozen=True)
class Plain:
    """A tensor that a function takes as a number or a list."""

    name: str


@dataclass(frozen=True)
class Step:
    function: Function
    args: list[Any]
    kwargs: dict[str, Any]
    results: tuple[str, ...]


def aten_function(operator: str) -> Function:
    _, name, *overload = operator.split(".")
    if name in ("view", "_unsafe_view") and overload != ["dtype"]:  # A case may give an input any strides.
        name, overload = "reshape", []
    packet: Any = getattr(torch.ops.aten, name, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket) or overload[1:] or not {*overload} <= {*packet.overloads()}:
        raise Invalid(f"PyTorch has no {operator}")
    if any(each.name == "filename" for schema in packet._schemas.values() for each in schema.arguments):
        raise Invalid(f"{operator} uses a file, which no node may")
    function: Function = getattr(packet, overload[0]) if overload else packet
    return function


def aten_argument(argument: Any) -> Any:
    if not isinstance(argument, Setting):
        return argument
    setting = vars(torch).get(argument.name)
    if not isinstance(setting, (torch.dtype, torch.layout, torch.memory_format)):
        raise Invalid(f"torch.{argument.name} is no dtype, layout or memory format")
    return setting


def held(literal: Literal) -> Any:
    return torch.tensor(literal.value, dtype=getattr(torch, LONG_NAMES[literal.dtype])).tolist()


def onnx_input(node: Node, place: int, dtype: str) -> Any:
    argument, is_plain = typed(node.args[place], dtype), place in PLAIN_INPUTS.get(node.operator, ())
    if isinstance(argument, Value):
        return Plain(argument.name) if is_plain else argument
    if argument is None:
        return None
    is_number = node.operator in TAKE_NUMBERS and place > 0 and not isinstance(argument.value, list)
    return held(argument) if is_plain or is_number else argument


def step_of(node: Node, opset: int, dtype: str) -> Step:
    if node.is_aten:
        kwargs = {key: aten_argument(each) for key, each in node.kwargs.items()}
        return Step(aten_function(node.operator), [aten_argument(each) for each in node.args], kwargs, node.results)
    functions = OPERATORS | (BEFORE_OPSET_13 if opset < 13 else {})
    if node.operator not in functions:
        raise Invalid(f"opdiff has no reference for {node.operator}, but has for {', '.join(sorted(functions))}")
    # An attribute is held in f32, and so is its default.
    parameters = parameters_of(functions[node.operator])[len(node.args) :]
    kwargs = {each.name: each.default for each in parameters if isinstance(each.default, float)} | node.kwargs
    kwargs = {key: held(Literal("f32", x)) if isinstance(x, float) else x for key, x in kwargs.items()}
    kwargs |= {"num_outputs": len(node.results)} if node.operator == "Split" else {}
    args = [onnx_input(node, place, dtype) for place in range(len(node.args))]
    return Step(functions[node.operator], args, kwargs, node.results)


def given(argument: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(argument, Value):
        return values[argument.name]
    if isinstance(argument, Plain):
        return values[argument.name].tolist()
    if isinstance(argument, Literal):
        return torch.tensor(argument.value, dtype=getattr(torch, LONG_NAMES[argument.dtype]))
    return [given(each, values) for each in argument] if isinstance(argument, list) else argument


class Evaluation:
    def __init__(self, graph: Graph, dtype: str) -> None:
        self.steps = [step_of(node, graph.opset, dtype) for node in graph.nodes]
        self.outputs = graph.outputs
        # The reference gets contiguous copies, and such nodes would show the difference.
        self.copies = any(node.writes or "as_strided" in node.operator for node in graph.nodes)

    def values(self, inputs: Mapping[str, Tensor]) -> dict[str, Any]:
        """The inputs, and every node's results."""
        values = {
            name: each.clone(memory_format=torch.contiguous_format) if self.copies else each
            for name, each in inputs.items()
        }
        for step in self.steps:
            kwargs = {key: given(each, values) for key, each in step.kwargs.items()}
            results = listed(step.function(*given(step.args, values), **kwargs))
            if len(results) < len(step.results):
                raise ValueError(f"the node that makes {step.results[0]} has fewer results than names")
            for place, name in enumerate(step.results):
                values[name] = results[place]
        return values

    def results(self, /, **inputs: Tensor) -> dict[str, Any]:
        values = self.values(inputs)
        return {name: values[name] for name in self.outputs}
