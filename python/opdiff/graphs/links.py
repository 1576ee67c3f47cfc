"""The links of a chain. Most are patterns that compilers fuse, with the variations that a matcher may overlook."""

import math
from collections.abc import Callable
from typing import Any

from .chains import SIZES, Chain, Link
from .text import Literal, Value

FACTORS = (0.5, 2.0, -1.0, 1.0, 0.125, -1.5, 3.0)
LINKS: list[Link] = []


def link(turns: int) -> Callable[[Link], Link]:
    def register(function: Link) -> Link:
        LINKS.extend([function] * turns)
        return function

    return register


@link(3)
def activation(c: Chain, x: Value) -> Value:
    operator = c.pick("Relu", "Relu", "Clip", "Clip", "LeakyRelu", "HardSigmoid", "Elu", "PRelu", "Tanh", "Sigmoid", "")
    if operator == "Clip":
        return c.add("Clip", x, c.pick(None, 0.0, -0.5, -1.0), c.pick(-0.25, 6.0, 0.5) if c.chance(0.8) else None)
    if operator == "PRelu":
        return c.add("PRelu", x, c.beside(x))
    if operator in ("LeakyRelu", "HardSigmoid", "Elu"):
        return c.add(operator, x, alpha=c.pick(0.125, 0.25, 2.0))
    return c.add(operator or c.pick("Neg", "Abs", "Erf", "Softplus", "Identity"), x)


@link(1)
def gate(c: Chain, x: Value) -> Value:
    """GELU, SiLU or hard swish, written out, and at times with another constant."""
    kind = c.pick("erf", "sigmoid", "clip")
    if kind == "erf":
        erf = c.add("Erf", c.add("Div", x, c.pick(math.sqrt(2), math.sqrt(2), 1.4, 1.414)))
        return c.either_way("Mul", c.either_way("Mul", x, c.add("Add", erf, 1.0)), c.pick(0.5, 0.5, 0.25))
    if kind == "sigmoid":
        return c.either_way("Mul", x, c.add("Sigmoid", c.add("Mul", x, c.pick(*FACTORS)) if c.chance(0.5) else x))
    clipped = c.add("Clip", c.add("Add", x, c.pick(3.0, 3.0, 2.0)), 0.0, c.pick(6.0, 6.0, 4.0))
    return c.add("Div", c.either_way("Mul", x, clipped), c.pick(6.0, 6.0, 5.0))


@link(4)
def arithmetic(c: Chain, x: Value) -> Value:
    operator = c.pick("Add", "Add", "Mul", "Mul", "Sub", "Div", "Max", "Min")
    if operator == "Div":
        return c.add("Div", x, c.pick(*FACTORS) if c.chance(0.5) else c.beside(x, 0.5, 2))
    earlier = [name for node in c.nodes for name in node.operands() if c.shape(Value(name)) == c.shape(x)]
    earlier = [name for name in earlier if c.values[name].is_floating_point()]
    if earlier and c.chance(0.3):
        return c.either_way(operator, x, Value(c.pick(*earlier)))
    return c.either_way(operator, x, c.pick(0.0, *FACTORS) if c.chance(0.3) else c.beside(x))


@link(1)
def selection(c: Chain, x: Value) -> Value:
    condition = c.add(c.pick("Greater", "Less"), c.input(c.shape(c.beside(x))), 0.0)
    condition = c.add("Not", condition) if c.chance(0.4) else condition
    return c.add("Where", condition, *c.pick((x, c.pick(0.0, -4.0)), (c.beside(x), x)))


@link(3)
def transpose(c: Chain, x: Value) -> Value:
    order = list(range(len(c.shape(x))))
    swapped = [*order[:-2], *order[:-3:-1]]
    return c.add("Transpose", x, perm=swapped if c.chance(0.3) else c.random.sample(order, len(order)))


@link(4)
def movement(c: Chain, x: Value) -> Value:
    shape, axis = c.shape(x), c.axis(x)
    size, place = shape[axis], axis % len(shape)
    kind = c.pick("merge", "part", "Unsqueeze", "Slice", "Slice", "Concat", "Concat", "Gather", "Expand", "Tile")
    if kind == "merge":
        return c.add("Reshape", x, [0] * place + [-1] + shape[place + 2 :])
    if kind == "part":
        return c.add("Reshape", x, [0] * place + c.pick([2, -1], [-1, 2], [4, -1]) + shape[place + 1 :])
    if kind == "Slice":
        start, end, step = c.pick((1, 99, 1), (0, -1, 1), (0, 99, 2), (1, 99, 2), (-1, -99, -1), (-2, 99, 1), (0, 1, 1))
        return c.add("Slice", x, [start], [end], [axis], [step])
    if kind == "Concat":
        other = c.pick(x, c.input([*shape[:place], c.pick(1, 3, size), *shape[place + 1 :]]))
        return c.add("Concat", *c.pick((x, other), (other, x), (x, other, x)), axis=axis)
    if kind == "Gather":
        indices = [c.random.randrange(-size, size) for _ in range(c.pick(1, 2, size))]
        return c.add("Gather", x, indices[0] if c.chance(0.3) else indices, axis=axis)
    if kind == "Unsqueeze":
        return c.add("Unsqueeze", x, [axis])
    if kind == "Expand":
        return c.add("Expand", x, [c.pick(2, 3) if each == 1 else 1 for each in [1, *shape][c.pick(0, 1) :]])
    return c.add("Tile", x, [c.pick(1, 1, 2) for _ in shape])


@link(3)
def reduction(c: Chain, x: Value) -> Value:
    operator = c.pick("ReduceSum", "ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin", "Softmax", "LogSoftmax", "")
    if not operator.startswith("Reduce"):
        return c.add(operator, x, axis=c.axis(x)) if operator else c.add("CumSum", x, c.axis(x))
    rank = len(c.shape(x))
    axes = sorted({c.axis(x) % rank for _ in range(c.pick(1, 1, 2))})
    x = c.reduce(operator, x, [axis - rank * c.chance(0.3) for axis in axes], c.pick(0, 1))
    if c.chance(0.25):  # Compilers merge these two, or move one past the other.
        x = transpose(c, x) if c.chance(0.5) else c.reduce(operator, x, [c.axis(x)], c.pick(0, 1))
    return finished(c, x)


@link(2)
def norm(c: Chain, x: Value) -> Value:
    """A layer or RMS norm, whole or written out."""
    axis, epsilon = c.axis(x, last=0.6), c.pick(1e-3, 0.25)
    if c.opset >= 17 and c.chance(0.4):
        x = c.either_way("Add", x, c.input(c.shape(x))) if c.chance(0.5) else x
        parameters = [c.weight(c.shape(x)[axis:]) for _ in range(c.pick(1, 2))]
        return finished(c, c.add("LayerNormalization", x, *parameters, axis=axis, epsilon=epsilon))
    x = c.add("Sub", x, c.reduce("ReduceMean", x, [axis])) if c.chance(0.6) else x
    squares = c.add("Pow", x, c.pick(2.0, 2.0, 2.0, 4.0)) if c.chance(0.8) else c.add("Mul", x, x)
    variance = c.reduce("ReduceMean", squares, [axis if c.chance(0.85) else c.axis(x)], c.pick(1, 1, 1, 0))
    x = c.add("Div", x, c.add("Sqrt", c.add("Add", variance, epsilon)))
    x = c.either_way("Mul", x, c.beside(x))
    return c.either_way("Add", x, c.beside(x)) if c.chance(0.6) else x


@link(1)
def batch_norm(c: Chain, x: Value) -> Value:
    channels = [c.shape(x)[1]]
    return c.add("BatchNormalization", x, *(c.weight(channels) for _ in range(3)), c.weight(channels, 0.5, 2))


def finished(c: Chain, x: Value) -> Value:
    """With the pointwise nodes that a compiler folds into the kernel before them."""
    for _ in range(c.pick(0, 1, 1, 2)):
        x = c.pick(arithmetic, arithmetic, batch_norm, activation)(c, x)
    return x


@link(3)
def product(c: Chain, x: Value) -> Value:
    x = c.pick(transpose, arithmetic)(c, x) if c.chance(0.4) else x
    shape = c.shape(x)
    width, reach = c.pick(shape[-1], shape[-2], *SIZES[:6], 16), shape[-1] ** -0.5
    if len(shape) == 2 and c.chance(0.5):
        flips = c.pick(0, 1)
        weight = c.weight([width, shape[-1]] if flips else [shape[-1], width], -reach, reach)
        bias = [c.weight(c.pick([width], [1], [shape[0], 1]))] * c.chance(0.6)
        return finished(c, c.add("Gemm", x, weight, *bias, transB=flips, alpha=c.pick(1.0, 0.5), beta=c.pick(1.0, 2.0)))
    return finished(c, c.add("MatMul", x, c.weight([*c.pick([], [], shape[:-2]), shape[-1], width], -reach, reach)))


@link(2)
def attention(c: Chain, x: Value) -> Value:
    """The key is stored in any order of its axes."""
    *batch, queries, width = c.shape(x)
    keys = c.pick(queries, queries, width, 5)
    due, order = [*batch, width, keys], list(range(len(batch) + 2))
    order = [*order[:-2], *order[:-3:-1]] if c.chance(0.5) else c.random.sample(order, len(order))
    key = c.input([due[order.index(axis)] for axis in range(len(due))], -1, 1, "key")
    scores = c.add("MatMul", x, c.add("Transpose", key, perm=order))
    scores = c.add(c.pick("Mul", "Div"), scores, c.pick(0.5, 2.0, -2.0)) if c.chance(0.85) else scores
    scores = c.either_way("Add", scores, c.input(c.shape(c.beside(scores)), name="mask")) if c.chance(0.4) else scores
    shares = c.add("Softmax", scores, axis=c.axis(scores, last=0.8))
    return c.add("MatMul", shares, c.input([*batch, keys, c.pick(width, width, 3)], name="value"))


@link(1)
def pad(c: Chain, x: Value) -> Value:
    rank, mode = len(c.shape(x)), c.pick("constant", "constant", "constant", "reflect", "edge")
    first = c.pick(2, 2, 2, 0) if mode == "constant" else 2
    before, after = ([c.pick(0, 1, 1, 2) * (axis >= first) for axis in range(rank)] for _ in range(2))
    value = [c.pick(0.0, 1.5)] * (mode == "constant" and c.chance(0.4))
    return c.add("Pad", x, before + c.pick(before, after), *value, mode=mode)


def window(c: Chain, x: Value) -> tuple[Value, list[int], dict[str, Any]]:
    """An image, at times padded by a node of its own, with a kernel's sizes and the attributes that slide it."""
    x = pad(c, x) if c.chance(0.5) else x
    kernel = [c.pick(1, 2, 3, 3) for _ in c.shape(x)[2:]]
    if not 1 <= len(kernel) <= 2:
        raise ValueError("it is no image")
    before, after = ([c.pick(0, size // 2) for size in kernel] for _ in range(2))
    attributes = {"pads": before + c.pick(before, before, after)} if c.chance(0.6) else {}
    return x, kernel, attributes | ({"strides": [c.pick(1, 2) for _ in kernel]} if c.chance(0.4) else {})


@link(4)
def convolution(c: Chain, x: Value) -> Value:
    x, kernel, attributes = window(c, x)
    channels = c.shape(x)[1]
    group = c.pick(1, 1, channels)
    filters, reach = (
        group * c.pick(1, 2) if group > 1 else c.pick(*SIZES),
        (channels / group * math.prod(kernel)) ** -0.5,
    )
    bias = [c.weight([filters])] * c.chance(0.5)
    if c.chance(0.15):
        weight = c.weight([channels, filters // group, *kernel], -reach, reach)
        return finished(c, c.add("ConvTranspose", x, weight, *bias, group=group, **attributes))
    weight = c.weight([filters, channels // group, *kernel], -reach, reach)
    more = {"dilations": [2] * len(kernel)} if c.chance(0.15) else {}
    return finished(c, c.add("Conv", x, weight, *bias, group=group, **attributes, **more))


@link(3)
def pool(c: Chain, x: Value) -> Value:
    x, kernel, attributes = window(c, x)
    more = {"ceil_mode": 1} if c.chance(0.2) else {}
    operator, own = c.pick(("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1}))
    return finished(c, c.add(operator, x, kernel_shape=kernel, **attributes, **more, **own))


@link(1)
def resize(c: Chain, x: Value) -> Value:
    scales = Literal("f32", [1.0, 1.0, c.pick(1.0, 2.0), c.pick(2.0, 3.0)])
    return finished(c, c.add("Resize", x, None, scales, mode=c.pick("nearest", "linear")))
