"""A graph that was taken from a model, as a case of its suite."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..capturing.suite import Json, SuiteWriter
from ..loan import FLOATS
from .text import Graph


def with_fill(input: Json, values: Any) -> Json:
    """Where only shapes are kept, an index must stay in range, and a variance above 0."""
    if "file" in input or 0 in input["shape"]:
        return input
    if input["dtype"] not in FLOATS:
        return input | {"fill": {"kind": "integers", "low": int(values.min()), "high": int(values.max())}}
    return input | {"fill": {"kind": "uniform", "low": 0.5, "high": 2}} if values.min() > 0 else input


def dtype_of(inputs: Sequence[Json]) -> str:
    return next((str(each["dtype"]) for each in inputs if each["dtype"] in FLOATS), "f32")


def add_graph(
    writer: SuiteWriter, call: str, layer: Any, graph: Graph, inputs: Mapping[str, Json], gradients: Sequence[str] = ()
) -> None:
    used = {name: inputs[name] for name in graph.inputs()}
    case = writer.add(call, layer, True, "graph", used, {"nodes": list(graph.lines())}).case
    assert case is not None
    case |= {"dtype": dtype_of(list(used.values()))} | ({"backward": list(gradients)} if gradients else {})
