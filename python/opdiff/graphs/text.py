"""A graph, and the lines that a case has for it. They look like Python, but are only parsed and never run."""

import ast
import functools
import keyword
import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import Invalid, Unsupported
from ..kernel import listed
from ..naming import nested
from ..tables import LONG_NAMES

DEFAULT_OPSET = 21
MOST_NODES = 4096
NUMBERS = {"inf": math.inf, "nan": math.nan}
UNUSED = "_"


@dataclass(frozen=True)
class Value:
    """An input of the graph, or a node's result."""

    name: str


@dataclass(frozen=True)
class Literal:
    """A small constant that names its dtype, as in `f32([1, 2])`."""

    dtype: str
    value: Any


@dataclass(frozen=True)
class Setting:
    """A dtype, layout or memory format, as in `torch.float32`."""

    name: str


@dataclass(frozen=True)
class Node:
    operator: str
    """ONNX's, as in "Conv", or PyTorch's, as in "aten.add.Tensor"."""
    results: tuple[str, ...]
    args: list[Any]
    kwargs: dict[str, Any] = field(default_factory=dict)
    origin: str = ""
    """Where it stands in its model."""

    @property
    def is_aten(self) -> bool:
        return self.operator.startswith("aten.")

    @property
    def writes(self) -> bool:
        """Whether it may change an operand."""
        name = self.operator.split(".")[self.is_aten]
        return self.is_aten and (re.search("[^_]_$|^__i|batch_norm", name) is not None or "out" in self.kwargs)

    def operands(self) -> list[str]:
        return [each.name for _, each in nested((self.args, self.kwargs)) if isinstance(each, Value)]

    def with_operands(self, change: Callable[[Value], Any]) -> "Node":
        kwargs = {key: substituted(each, change) for key, each in self.kwargs.items()}
        return replace(self, args=substituted(self.args, change), kwargs=kwargs)

    def __str__(self) -> str:
        words = [*map(text_of, self.args), *(f"{key}={text_of(each)}" for key, each in self.kwargs.items())]
        comment = f"  # {' '.join(self.origin.split())}" if self.origin else ""
        return f"{', '.join(self.results)} = {self.operator}({', '.join(words)}){comment}"


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    outputs: list[str]
    constants: Collection[str] = ()
    """The inputs that an ONNX model holds, as it does its weights."""
    opset: int = DEFAULT_OPSET

    def results(self) -> list[str]:
        return [name for node in self.nodes for name in node.results if name != UNUSED]

    def operands(self) -> list[str]:
        return list(dict.fromkeys(name for node in self.nodes for name in node.operands()))

    def inputs(self) -> list[str]:
        results = set(self.results())
        return [name for name in self.operands() if name not in results]

    def lines(self) -> Iterator[str]:
        if not all(node.is_aten for node in self.nodes):
            yield f"opset({self.opset})"
        if constants := [name for name in self.inputs() if name in self.constants]:
            yield f"constant({', '.join(constants)})"
        yield from map(str, self.nodes)
        yield f"return {', '.join(self.outputs)}"


def substituted(argument: Any, change: Callable[[Value], Any]) -> Any:
    if isinstance(argument, list):
        return [substituted(each, change) for each in argument]
    return change(argument) if isinstance(argument, Value) else argument


def text_of(argument: Any) -> str:
    match argument:
        case Value(name):
            return name
        case Literal(dtype, value):
            return f"{dtype}({text_of(value)})"
        case Setting(name):
            return f"torch.{name}"
        case list():
            return f"[{', '.join(map(text_of, argument))}]"
    return repr(argument)


def is_name(name: str) -> bool:
    is_taken = name in (*NUMBERS, "nodes") or name.startswith("grad_") or keyword.iskeyword(name)
    return name.isascii() and name.isidentifier() and not is_taken


def fresh_name(wish: str, taken: Collection[str]) -> str:
    stem = re.sub(r"[\W_]+", "_", wish, flags=re.ASCII).strip("_")
    name = stem = stem if is_name(stem) else f"t_{stem}"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def argument_of(tree: ast.expr) -> Any:
    match tree:
        case ast.Name(name):
            return NUMBERS.get(name, Value(name))
        case ast.Constant(None | int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub(), operand) if isinstance(number := argument_of(operand), (int, float)):
            return -number
        case ast.List(items) | ast.Tuple(items):
            return [argument_of(each) for each in items]
        case ast.Attribute(ast.Name("torch"), name):
            return Setting(name)
        case ast.Call(ast.Name(dtype), [value], []) if dtype in LONG_NAMES:
            return Literal(dtype, argument_of(value))
    raise Invalid(f"{ast.unparse(tree)} is no name, number, text or list; each call needs a line of its own")


def names_in(tree: Any) -> tuple[str, ...]:
    values = listed(argument_of(tree))
    if not values or not all(isinstance(each, Value) and is_name(each.name) for each in values):
        raise Invalid(f"{ast.unparse(tree)} cannot name a tensor")
    return tuple(each.name for each in values)


def with_line(graph: Graph, line: str) -> Graph:
    match ast.parse(line).body:
        case []:
            return graph
        case [ast.Expr(ast.Call(ast.Name("opset"), [ast.Constant(int(opset))], []))]:
            return replace(graph, opset=opset)
        case [ast.Expr(ast.Call(ast.Name("constant"), names, []))]:
            return replace(graph, constants=(*graph.constants, *names_in(ast.Tuple(names))))
        case [ast.Return(ast.expr() as names)]:
            return replace(graph, outputs=list(dict.fromkeys([*graph.outputs, *names_in(names)])))
        case [ast.Assign([names], ast.Call(operator, args, keywords)) as statement]:
            kwargs = {str(each.arg): argument_of(each.value) for each in keywords}
            origin = line.encode()[statement.end_col_offset :].decode().strip("#; ")
            node = Node(ast.unparse(operator), names_in(names), [argument_of(each) for each in args], kwargs, origin)
            return replace(graph, nodes=[*graph.nodes, node])
    raise Invalid("write a node as in y = Relu(x)")


def require_order(graph: Graph) -> None:
    known = set(graph.inputs())
    for node in graph.nodes:
        if early := [name for name in node.operands() if name not in known]:
            raise Invalid(f"{early[0]} is used before the node that makes it")
        for name in node.results:
            if name in known and name != UNUSED:
                raise Invalid(f"{name} is made twice")
            known.add(name)
    if strays := [name for name in graph.outputs if name not in graph.results()]:
        raise Invalid(f"it returns {strays[0]}, which no node makes")
    if strays := [name for name in graph.constants if name not in graph.inputs()]:
        raise Invalid(f"the constant {strays[0]} is no input")


@functools.lru_cache(maxsize=8)
def parse(text: str) -> Graph:
    """With no `return`, the outputs are the results that no node uses."""
    graph = Graph([], [])
    for number, line in enumerate(text.split("\n"), 1):
        try:
            graph = with_line(graph, line.strip())
        except (SyntaxError, ValueError, RecursionError) as error:
            raise Invalid(f"line {number} of its nodes: {getattr(error, 'msg', error)}") from error
        if len(graph.nodes) > MOST_NODES:
            raise Invalid(f"it is past the limit of {MOST_NODES} nodes")
    require_order(graph)
    used = set(graph.operands())
    graph = replace(graph, outputs=graph.outputs or [name for name in graph.results() if name not in used])
    if not graph.outputs:
        raise Invalid("it has no node with a result")
    return graph


def parse_given(nodes: str | None) -> Graph:
    """What a backend is given for the op `graph`."""
    if nodes is None:
        raise Unsupported("the op is a user's own, which only has the name graph")
    return parse(nodes)


def typed(argument: Any, dtype: str) -> Any:
    """An ONNX node's input. Bare integers are i64, and bare floats have the case's dtype."""
    if argument is None or isinstance(argument, (Value, Literal)):
        return argument
    kinds = {type(each) for _, each in nested(argument)}
    if not kinds <= {bool, int, float}:
        raise Invalid(f"{text_of(argument)} is neither a tensor's name nor numbers")
    return Literal(dtype if float in kinds else "bool" if kinds == {bool} else "i64", argument)
