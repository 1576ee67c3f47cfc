"""Some nodes of an ONNX model, as a graph."""

import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch

from ..capturing.onnx_node import opset_of
from ..capturing.step import Array, NotExpressed, applies_if
from ..capturing.suite import SuiteWriter, layout
from ..errors import Invalid
from ..loan import dtype_name
from .edits import is_sizes, pruned
from .evaluation import Evaluation
from .operators import OPERATORS
from .suite import add_graph, dtype_of, with_fill
from .text import UNUSED, Graph, Literal, Node, Value, fresh_name


def layer_of(node: onnx.NodeProto, number: int) -> str:
    return node.name.strip("/") or f"{node.op_type}_{number}"


def chosen_nodes(graph: onnx.GraphProto, choice: str) -> list[int]:
    """By a pattern for their names, or as FIRST..LAST in the model's order."""
    layers = [layer_of(node, number) for number, node in enumerate(graph.node)]

    def matches(pattern: str) -> list[int]:
        found = [
            n for n, layer in enumerate(layers) if fnmatch.fnmatchcase(layer, pattern.replace("[", "[[]").strip("/"))
        ]
        if not found:
            raise Invalid(f'--whole: no node is named "{pattern}"; the first is "{layers[0]}", and * matches any text')
        return found

    first, is_range, last = choice.partition("..")
    numbers = list(range(matches(first)[0], matches(last)[-1] + 1)) if is_range else matches(choice)
    if not numbers:
        raise Invalid(f'--whole: "{last}" comes before "{first}"')
    return numbers


def literal_of(array: Array) -> Literal:
    layout(array.dtype, ())  # It refuses a dtype that opdiff lacks.
    return Literal(str(dtype_name(array.dtype)), array.tolist())


def attribute_of(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return literal_of(onnx.numpy_helper.to_array(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


class Stretch:
    def __init__(self, model: onnx.ModelProto, values: Mapping[str, Array], numbers: Sequence[int]) -> None:
        self.values = values
        self.fixed = {each.name for each in model.graph.initializer}
        for node in model.graph.node:
            self.fixed.update(node.output if self.fixed.issuperset(filter(None, node.input)) else ())
        self.names: dict[str, str] = {}
        """By the model's name for a tensor, the graph's."""
        self.inputs: dict[str, Array] = {}
        protos = {number: model.graph.node[number] for number in numbers}
        nodes = [self.node_of(each, number) for number, each in protos.items() if each.op_type != "Constant"]
        wanted = {each.name for each in model.graph.output}
        wanted.update(
            name for number, node in enumerate(model.graph.node) if number not in protos for name in node.input
        )
        outputs = [own for name, own in self.names.items() if name in wanted and own not in self.inputs]
        constants = [own for name, own in self.names.items() if name in self.fixed and own in self.inputs]
        self.graph = pruned(Graph(nodes, outputs, constants, opset_of(model)))
        applies_if(self.graph.inputs(), "nodes that only work on shapes and constants")

    def operand(self, name: str) -> Any:
        if name in self.names:
            return Value(self.names[name])
        if not name or (array := self.values[name]).shape == (0,):
            return None
        if is_sizes(array) or (name in self.fixed and array.size == 1):
            return literal_of(array)
        self.names[name] = fresh_name(name, self.names.values())
        self.inputs[self.names[name]] = array
        return Value(self.names[name])

    def node_of(self, proto: onnx.NodeProto, number: int) -> Node:
        layer, is_known = layer_of(proto, number), proto.domain in ("", "ai.onnx") and proto.op_type in OPERATORS
        applies_if(is_known, f"opdiff has no reference for {proto.op_type} in a graph, which {layer} is")
        args = [self.operand(name) for name in proto.input]
        for name in filter(None, proto.output):
            self.names[name] = fresh_name(proto.op_type.lower(), self.names.values())
        results = tuple(self.names.get(name, UNUSED) for name in proto.output)
        return Node(proto.op_type, results, args, {each.name: attribute_of(each) for each in proto.attribute}, layer)

    def computed(self) -> dict[str, Any]:
        """The reference's results. It may lack an attribute, or a value of one."""
        try:
            inputs = {name: torch.from_numpy(np.array(each)) for name, each in self.inputs.items()}
            return Evaluation(self.graph, "f32").results(**inputs)
        except (TypeError, ValueError, RuntimeError, KeyError) as error:
            raise NotExpressed(f"its reference fails: {error}") from error


def with_bare_numbers(graph: Graph, dtype: str) -> Graph:
    def bare(each: Any) -> Any:
        return each.value if isinstance(each, Literal) and each.dtype in (dtype, "i64") else each

    return replace(graph, nodes=[replace(node, args=[*map(bare, node.args)]) for node in graph.nodes])


def capture_stretches(
    model: onnx.ModelProto, values: Mapping[str, Array], choices: Sequence[str], writer: SuiteWriter
) -> None:
    for choice, numbers in {each: chosen_nodes(model.graph, each) for each in choices}.items():
        layer = choice.strip("/*") or "whole"
        try:
            stretch = Stretch(model, values, numbers)
            stretch.computed()
            inputs = {name: with_fill(writer.tensor(each), each) for name, each in stretch.inputs.items()}
        except NotExpressed as why:
            writer.leave_out("--whole", layer, True, why)
            continue
        graph = with_bare_numbers(stretch.graph, dtype_of([inputs[name] for name in stretch.graph.inputs()]))
        add_graph(writer, "--whole", layer, graph, inputs)
