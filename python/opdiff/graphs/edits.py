"""Smaller graphs. An edit need not keep the meaning, since each graph is judged against its own reference."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .text import Graph, Node, Value

MOST_SIZES = 8
"""A list of integers up to this long is a shape or some axes, and is written into the node that uses it."""


def pruned(graph: Graph) -> Graph:
    needed = set(graph.outputs)
    nodes = []
    for node in reversed(graph.nodes):
        if node.writes or not needed.isdisjoint(node.results):
            nodes.append(node)
            needed.update(node.operands())
    return replace(graph, nodes=nodes[::-1])


def is_sizes(array: Any) -> bool:
    return str(array.dtype).endswith("int64") and array.ndim <= 1 and 0 < sum(array.shape, not array.ndim) <= MOST_SIZES


def part_of(graph: Graph, nodes: Sequence[Node], values: Mapping[str, Any]) -> Graph:
    """These nodes alone. What they got from the others becomes inputs, and what only the others used, outputs."""
    constants = set(graph.constants)
    for node in graph.nodes:
        if constants.issuperset(node.operands()):
            constants.update(node.results)
    part = Graph(list(nodes), [], constants, graph.opset)
    sizes = {name: values[name].tolist() for name in {*part.inputs()} - {*graph.inputs()} if is_sizes(values[name])}
    nodes = [node if node.is_aten else node.with_operands(lambda each: sizes.get(each.name, each)) for node in nodes]
    outputs = {*graph.outputs, *{*graph.operands()} - {*part.operands()}}
    return pruned(replace(part, nodes=nodes, outputs=[name for name in part.results() if name in outputs]))


def bypassed(graph: Graph, node: Node) -> Graph:
    """Whatever used the node's result uses its first operand, so that its neighbours still meet."""
    if not node.operands():
        return graph
    old, new = Value(node.results[0]), Value(node.operands()[0])
    others = [each.with_operands(lambda x: new if x == old else x) for each in graph.nodes if each is not node]
    outputs = {new.name if name == old.name else name for name in graph.outputs}
    rest = replace(graph, nodes=others)
    return pruned(replace(rest, outputs=[name for name in rest.results() if name in outputs]))


def hidden(graph: Graph, node: Node) -> Graph:
    """Without the node's results among the outputs."""
    return pruned(replace(graph, outputs=[name for name in graph.outputs if name not in node.results]))
