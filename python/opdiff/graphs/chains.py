"""A short random graph, made link by link."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .edits import pruned
from .evaluation import Evaluation
from .text import Graph, Node, Value, fresh_name

MOST_ELEMENTS = 1 << 13
ENOUGH_NODES = 10
SIZES = (1, 2, 3, 4, 4, 5, 7, 8, 8, 9, 16, 17, 33, 64)
Link = Callable[["Chain", Value], Value]


class Chain:
    """It runs each node as it is added, which gives the shapes and refuses what does not fit."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.opset = self.pick(13, 14, 17, 18, 19, 21)
        self.nodes: list[Node] = []
        self.outputs: list[str] = []
        self.constants: set[str] = set()
        self.values: dict[str, Tensor] = {}
        self.ranges: dict[str, tuple[float, float]] = {}

    @classmethod
    def drawn(cls, seed: int, choices: Sequence[Link]) -> "Chain":
        chain = cls(seed)
        sizes = [chain.pick(*SIZES) for _ in range(chain.pick(2, 3, 3, 4, 4, 4))]
        # Where two axes are as long, a fusion that confuses them still runs.
        sizes = [chain.pick(*sizes) if chain.chance(0.4) else size for size in sizes]
        while math.prod(sizes) > MOST_ELEMENTS // 4:
            sizes[sizes.index(max(sizes))] //= 2
        x, links = chain.input(sizes, name="x"), chain.pick(2, 2, 3, 3, 4)
        while links and len(chain.nodes) < ENOUGH_NODES:
            nodes = list(chain.nodes)
            try:
                x, links = chain.pick(*choices)(chain, x), links - 1
            except (RuntimeError, ValueError, IndexError):  # It does not suit this shape.
                chain.nodes = nodes
        inner = [name for node in chain.nodes for name in node.results if chain.values[name].is_floating_point()]
        # A fusion must keep a result that something else uses.
        chain.outputs = list(dict.fromkeys([x.name, *[chain.pick(*inner)] * chain.chance(0.2)]))
        return chain

    def graph(self) -> Graph:
        return pruned(Graph(self.nodes, self.outputs, self.constants, self.opset))

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shape(self, x: Value) -> list[int]:
        return list(self.values[x.name].shape)

    def axis(self, x: Value, last: float = 0) -> int:
        rank = len(self.shape(x))
        return -1 if self.chance(last) else self.random.randrange(-rank, rank)

    def input(self, shape: list[int], low: float = -2, high: float = 2, name: str = "y") -> Value:
        name = fresh_name(name, self.values)
        self.values[name], self.ranges[name] = torch.ones(shape), (low, high)
        return Value(name)

    def weight(self, shape: list[int], low: float = -1, high: float = 1) -> Value:
        weight = self.input(shape, low, high, "w")
        self.constants.update([weight.name] * self.chance(0.85))
        return weight

    def beside(self, x: Value, low: float = -1, high: float = 1) -> Value:
        """An operand that broadcasts with it: by its last axis, by channel, or along any axes."""
        shape = self.shape(x)
        some = [self.pick(1, size) for size in shape]
        by_channel = [*shape[1:2], *[1] * (len(shape) - 2)]
        return self.weight(self.pick(shape[-1:], shape[-1:], by_channel, by_channel, some, shape, [1]), low, high)

    def add(self, operator: str, *args: Any, **kwargs: Any) -> Value:
        node = Node(operator, (fresh_name(operator.lower(), self.values),), list(args), kwargs)
        evaluation = Evaluation(Graph([node], list(node.results), (), self.opset), "f32")
        (result,) = evaluation.results(**self.values).values()
        if not 0 < result.numel() <= MOST_ELEMENTS or not 0 < result.ndim <= 5:
            raise ValueError("its result is empty, large or a scalar")
        self.values[node.results[0]] = result
        self.nodes.append(node)
        return Value(node.results[0])

    def either_way(self, operator: str, a: Any, b: Any) -> Value:
        return self.add(operator, *self.pick((a, b), (a, b), (b, a)))

    def reduce(self, operator: str, x: Value, axes: list[int], keepdims: int = 1) -> Value:
        if self.opset >= 18 or operator == "ReduceSum":
            return self.add(operator, x, axes, keepdims=keepdims)
        return self.add(operator, x, axes=axes, keepdims=keepdims)
