"""The elementwise ops, reductions, movement and order, as ONNX operators."""

from typing import Any

import numpy
from onnx import helper

from ..kernel import Function, listed
from .onnx_node import FP8, Array, constant, integers, node, numpy_dtype, run_node
from .translation import Table, expressible, narrower, one_axis, pad_widths, reduced_axes, require_counted_from_zero


def unary(operator: str) -> Function:
    return lambda input: node(operator, input)


def binary(operator: str) -> Function:
    return lambda input, other: node(operator, input, other)


def reduction(operator: str) -> Function:
    def call(input: Array, dim: Any, keepdim: bool) -> Array:
        axes = reduced_axes(input, dim)
        narrower(len({axis + input.ndim * (axis < 0) for axis in axes}) == len(axes), "an axis to be named twice")
        return node(operator, input, integers(axes), keepdims=keepdim)

    return call


def along_axis(operator: str) -> Function:
    return lambda input, dim: node(operator, input, axis=one_axis(input, dim))


def scaled(x: Array, factor: float) -> Array:
    return x if factor == 1 else node("Mul", x, constant(factor, x))


OPS = Table(
    {op: unary(op.title()) for op in ("relu", "sigmoid", "tanh", "exp", "log", "sqrt", "erf", "sin", "cos", "neg")},
    silu=lambda input: node("Mul", input, node("Sigmoid", input)),
    rsqrt=lambda input: node("Reciprocal", node("Sqrt", input)),
    gelu=lambda input, approximate: node("Gelu", input, approximate=approximate),
    elu=lambda input, alpha: node("Elu", input, alpha=alpha),
    add=lambda input, other, alpha: node("Add", input, scaled(other, alpha)),
    sub=lambda input, other, alpha: node("Sub", input, scaled(other, alpha)),
    mul=binary("Mul"),
    maximum=binary("Max"),
    matmul=binary("MatMul"),
    pow=lambda input, exponent: node("Pow", input, exponent),
    where=lambda condition, input, other: node("Where", condition, input, other),
    sum=reduction("ReduceSum"),
    cumsum=lambda input, dim: node("CumSum", input, integers(one_axis(input, dim))),
    softmax=along_axis("Softmax"),
    log_softmax=along_axis("LogSoftmax"),
)


@OPS.op
def softplus(input: Array, beta: float, threshold: float) -> Array:
    expressible(beta == 1 and threshold >= 20, "beta, or a low threshold")
    return node("Softplus", input)


@OPS.op
def hardtanh(input: Array, min_val: float, max_val: float) -> Array:
    narrower(min_val <= max_val, "limits in either order")
    return node("Clip", input, constant(min_val, input), constant(max_val, input))


@OPS.op
def cast(input: Array, dtype: str, saturate: bool | None = None) -> Array:
    expressible(dtype in FP8 or not saturate, "saturation in other dtypes than FP8")
    expressible(dtype not in ("i4", "u4") or input.dtype.kind in "iub", "truncation to 4 bits, where it rounds")
    to = helper.np_dtype_to_tensor_dtype(numpy_dtype(dtype))
    return node("Cast", input, to=to, saturate=int(bool(saturate)) if dtype in FP8 else None)


@OPS.op
def div(input: Array, other: Array, rounding_mode: str | None) -> Array:
    expressible(rounding_mode is None, "rounding_mode")
    return node("Div", input, other)


@OPS.op
def mean(input: Array, dim: Any, keepdim: bool) -> Any:
    expressible(input.size, "the mean of nothing, which ONNX leaves undefined")
    return reduction("ReduceMean")(input, dim, keepdim)


@OPS.op
def amax(input: Array, dim: Any, keepdim: bool) -> Any:
    narrower(input.size, "the maximum of nothing")
    return reduction("ReduceMax")(input, dim, keepdim)


@OPS.op
def logsumexp(input: Array, dim: Any, keepdim: bool) -> Any:
    narrower(listed(dim), "no axes")
    return reduction("ReduceLogSumExp")(input, dim, keepdim)


@OPS.op
def var(input: Array, dim: Any, keepdim: bool, correction: float) -> Array:
    squares = reduction("ReduceSumSquare")(node("Sub", input, mean(input, dim, True)), dim, keepdim)
    return node("Div", squares, constant(max(input.size // squares.size - correction, 0), input))


@OPS.op
def argmax(input: Array, dim: int | None, keepdim: bool) -> Array:
    if dim is None:
        return node("ArgMax", input.ravel()).reshape([1] * input.ndim * keepdim)
    return node("ArgMax", input, axis=one_axis(input, dim), keepdims=keepdim)


@OPS.op
def pad(input: Array, pad: Any, mode: str, value: float | None) -> Array:
    widths = integers(pad_widths(input, pad, mode, value)).T.ravel()
    expressible(input.ndim, "padding a scalar")
    name = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return node("Pad", input, widths, constant(value or 0, input), mode=name)


@OPS.op
def permute(input: Array, dims: Any) -> Array:
    order = [axis + input.ndim if axis < 0 else axis for axis in listed(dims)]
    expressible(order, "an empty list")
    return node("Transpose", input, perm=order)


@OPS.op
def cat(tensors: list[Array], dim: int) -> Array:
    expressible(all(each.shape != (0,) for each in tensors), "an empty vector among tensors of any shape")
    return node("Concat", *tensors, axis=dim)


@OPS.op
def embedding(input: Array, weight: Array, padding_idx: int | None) -> Array:
    narrower(weight.ndim == 2, "a table of any rank")
    expressible(padding_idx is None or -len(weight) <= padding_idx < len(weight), "padding_idx")
    require_counted_from_zero(input)
    return node("Gather", weight, input)


@OPS.op
def gather(input: Array, index: Array, dim: int) -> Array:
    expressible(index.ndim, "a scalar index")
    require_counted_from_zero(index)
    return node("GatherElements", input, index, axis=one_axis(input, dim))


@OPS.op
def scatter_add(input: Array, index: Array, src: Array, dim: int) -> Array:
    expressible(index.ndim and index.shape == src.shape, "a scalar index, or one that covers part of src")
    require_counted_from_zero(index)
    return node("ScatterElements", input, index, src, axis=one_axis(input, dim), reduction="add")


@OPS.op
def index_add(input: Array, index: Array, source: Array, dim: int, alpha: float) -> Any:
    expressible(index.ndim <= 1 and -source.ndim <= dim < source.ndim, "this index or axis")
    narrower(numpy.array_equal(numpy.delete(input.shape, dim), numpy.delete(source.shape, dim)), "a smaller source")
    expressible(index.size == source.shape[dim], "an index of another length than the source")
    along = numpy.moveaxis(index.reshape(index.size, *[1] * (source.ndim - 1)), 0, dim)
    return scatter_add(input, numpy.broadcast_to(along, source.shape), scaled(source, alpha), dim)


@OPS.op
def topk(input: Array, k: int, dim: int, largest: bool, sorted: bool) -> list[Array]:
    return run_node("TopK", input, integers([k]), outputs=2, axis=one_axis(input, dim), largest=largest, sorted=sorted)


@OPS.op
def sort(input: Array, dim: int, descending: bool, stable: bool) -> Any:
    expressible(-input.ndim <= dim < input.ndim, "this axis")
    return topk(input, input.shape[dim], dim, descending, True)
