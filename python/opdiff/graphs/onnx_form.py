"""A graph as an ONNX model, for the backends that run those."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy
import onnx
from onnx import helper, numpy_helper

from ..call import current_call
from ..errors import Unsupported, supported_if
from ..frameworks.onnx_node import Array, Engine, model_of
from ..kernel import Kernel
from ..tables import LONG_NAMES
from .text import UNUSED, Graph, Literal, Value, parse_given, typed


def array_of(literal: Literal) -> Array:
    supported_if(literal.dtype != "bf16", "its Python interface takes no bf16")
    return numpy.array(literal.value, LONG_NAMES[literal.dtype])


def onnx_nodes(graph: Graph, dtype: str, literals: dict[str, Array]) -> Iterator[onnx.NodeProto]:
    for number, node in enumerate(graph.nodes):
        supported_if(not node.is_aten, "the graph has PyTorch's nodes; export its model to ONNX, and capture that")
        names = []
        for place, each in enumerate(typed(argument, dtype) for argument in node.args):
            names.append("" if each is None else each.name if isinstance(each, Value) else f"{number}.{place}")
            if isinstance(each, Literal):
                literals[names[-1]] = array_of(each)
        attributes: dict[str, Any] = {
            key: numpy_helper.from_array(array_of(each)) if isinstance(each, Literal) else each
            for key, each in node.kwargs.items()
        }
        results = [f"{number}.unused.{place}" if name == UNUSED else name for place, name in enumerate(node.results)]
        yield helper.make_node(node.operator, names, results, f"node.{number}", **attributes)


def onnx_model(graph: Graph, inputs: dict[str, Array], dtype: str) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """With what is left to feed. It has the shapes that an exporter would write, which some fusions need."""
    literals: dict[str, Array] = {}
    nodes = list(onnx_nodes(graph, dtype, literals))
    opsets = [helper.make_opsetid("", graph.opset)]
    model, feed = model_of(nodes, inputs | literals, {*graph.constants, *literals}, graph.outputs, opsets)
    try:
        return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True), feed
    except onnx.shape_inference.InferenceError as error:
        raise Unsupported(f"ONNX does not allow this graph: {error}") from error


def run_graph(nodes: str | None = None, **inputs: Array) -> dict[str, Array]:
    graph = parse_given(nodes)
    return dict(zip(graph.outputs, Engine.current.run(*onnx_model(graph, inputs, current_call().dtype)), strict=True))


def graph_kernels(dtypes: tuple[str, ...], *shortcuts: str) -> list[Kernel]:
    """None without PyTorch, which the reference needs. `fuzz` then keeps to single ops."""
    # A scale that is folded into f16 weights is rounded with them.
    kernel = Kernel("graph", run_graph, dtypes=dtypes, declares=("half_intermediates", *shortcuts))
    return [kernel] if importlib.util.find_spec("torch") else []
