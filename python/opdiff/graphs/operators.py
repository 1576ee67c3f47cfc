"""What ONNX's operators mean, in PyTorch. Each takes the node's inputs in order, and its attributes by name."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..kernel import Function
from . import windows

Axes = Sequence[int] | None
# By TensorProto.DataType.
DTYPES = {1: torch.float32, 6: torch.int32, 7: torch.int64, 9: torch.bool, 10: torch.float16, 11: torch.float64}
DTYPES[16] = torch.bfloat16


def divide(a: Tensor, b: Any) -> Tensor:
    return a / b if a.is_floating_point() else torch.div(a, b, rounding_mode="trunc")


def clip(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else x.clamp_min(min)
    return x if max is None else x.clamp_max(max)


def reduction(function: Function) -> Function:
    def reduce(x: Tensor, axes: Axes = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
        if not axes and noop_with_empty_axes:
            return function(x.unsqueeze(0), [0], False)
        return function(x, list(axes or range(x.ndim)), bool(keepdims)).to(x.dtype)

    return reduce


def flatten(x: Tensor, axis: int = 1) -> Tensor:
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def reshape(x: Tensor, shape: Sequence[int], allowzero: int = 0) -> Tensor:
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in enumerate(shape)])


def squeeze(x: Tensor, axes: Axes = None) -> Tensor:
    if any(x.shape[axis] != 1 for axis in axes or ()):
        raise ValueError("Squeeze needs axes of size 1")
    return x.squeeze(list(axes)) if axes else x.squeeze()


def unsqueeze(x: Tensor, axes: Sequence[int]) -> Tensor:
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


def slice_of(x: Tensor, starts: Any, ends: Any, axes: Axes = None, steps: Axes = None) -> Tensor:
    for start, end, axis, step in zip(
        starts, ends, axes or range(len(starts)), steps or [1] * len(starts), strict=True
    ):
        if step < 0:  # The same elements, counted from the other end. ONNX moves a start that is too low up to 0.
            x, start, end, step = x.flip(axis), -1 - max(start, -x.shape[axis]), -1 - end, -step
        x = torch.ops.aten.slice(x, axis, start, end, step)
    return x


def split(x: Tensor, split: Axes = None, axis: int = 0, num_outputs: int = 1) -> Any:
    return x.split(list(split) if split else -(-x.shape[axis] // num_outputs), axis)


def gather(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    axis %= x.ndim
    picked = x.index_select(axis, torch.where(indices < 0, indices + x.shape[axis], indices).flatten())
    return picked.reshape([*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]])


def gemm(
    a: Tensor, b: Tensor, c: Tensor | None = None, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Tensor:
    a, b = a.t() if transA else a, b.t() if transB else b
    if c is not None:
        return torch.addmm(c, a, b, beta=beta, alpha=alpha)
    return torch.mm(a, b) if alpha == 1 else torch.mm(a, b) * alpha


def batch_norm(
    x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: float = 1e-5, **unused: float
) -> Tensor:
    """As the scale and shift that every runtime makes of it, so that the bound has what cancels between the two."""
    if unused.get("training_mode"):
        raise ValueError("BatchNormalization has a reference only for inference")
    working = torch.promote_types(x.dtype, torch.float32)
    factor = scale.to(working) / (variance.to(working) + epsilon).sqrt()
    shift, shape = bias - mean * factor, [x.shape[1], *[1] * (x.ndim - 2)]
    return (x * factor.reshape(shape) + shift.reshape(shape)).to(x.dtype)


def layer_norm(
    x: Tensor, scale: Tensor, bias: Tensor | None = None, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    shape = x.shape[axis:]
    return functional.layer_norm(x, shape, scale.expand(shape), None if bias is None else bias.expand(shape), epsilon)


def rms_norm(x: Tensor, scale: Tensor, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1) -> Tensor:
    return functional.rms_norm(x, x.shape[axis:], None, epsilon) * scale


def constant_of_shape(shape: Sequence[int], value: Tensor | None = None) -> Tensor:
    return torch.zeros(shape) if value is None else value.reshape([]).expand(shape).clone()


def softmax_of_old(function: Function) -> Function:
    """Before opset 13, it spans all the axes from `axis` on."""
    return lambda x, axis=1: function(flatten(x, axis), 1).reshape(x.shape)


def unary(name: str) -> Function:
    return lambda x: getattr(torch, name)(x)


UNARY = "Abs Ceil Cos Erf Exp Floor Log Neg Reciprocal Relu Round Sigmoid Sign Sin Sqrt Tanh"
OPERATORS: dict[str, Function] = {
    **{name: unary(name.lower()) for name in UNARY.split()},
    "Identity": lambda x: x.clone(),
    "Cast": lambda x, to, saturate=1: x.to(DTYPES[to]),
    "Clip": clip,
    "Elu": lambda x, alpha=1.0: torch.where(x < 0, (x.clamp_max(0).exp() - 1) * alpha, x),
    "Gelu": lambda x, approximate="none": functional.gelu(x, approximate=approximate),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (x * alpha + beta).clamp(0, 1),
    "HardSwish": lambda x: x * (x / 6 + 0.5).clamp(0, 1),
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "PRelu": lambda x, slope: torch.where(x < 0, x * slope, x),
    "Softplus": lambda x: torch.where(x > 10, functional.softplus(x, threshold=40), (x.clamp_max(10).exp() + 1).log()),
    "Add": lambda a, b: a + b,
    "Sub": lambda a, b: a - b,
    "Mul": lambda a, b: a * b,
    "Div": divide,
    "Pow": lambda a, b: (a**b).to(a.dtype),
    "Max": lambda *each: functools.reduce(torch.maximum, each),
    "Min": lambda *each: functools.reduce(torch.minimum, each),
    "Sum": lambda *each: functools.reduce(torch.add, each),
    "Equal": torch.eq,
    "Greater": torch.gt,
    "GreaterOrEqual": torch.ge,
    "Less": torch.lt,
    "LessOrEqual": torch.le,
    "IsNaN": torch.isnan,
    "And": torch.logical_and,
    "Or": torch.logical_or,
    "Not": torch.logical_not,
    "Where": torch.where,
    "ReduceSum": reduction(torch.sum),
    "ReduceMean": reduction(torch.mean),
    "ReduceMax": reduction(torch.amax),
    "ReduceMin": reduction(torch.amin),
    "ReduceL2": reduction(lambda x, axes, keeps: torch.linalg.vector_norm(x, 2, axes, keeps)),
    "CumSum": lambda x, axis: x.cumsum(axis, dtype=x.dtype),
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "LogSoftmax": lambda x, axis=-1: x.log_softmax(axis),
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end], dtype=torch.int64),
    "ConstantOfShape": constant_of_shape,
    "Range": lambda start, limit, delta: torch.arange(start.item(), limit.item(), delta.item(), dtype=start.dtype),
    "Reshape": reshape,
    "Flatten": flatten,
    "Squeeze": squeeze,
    "Unsqueeze": unsqueeze,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Tile": lambda x, repeats: x.repeat(repeats),
    "Transpose": lambda x, perm=None: x.permute(perm or list(range(x.ndim))[::-1]),
    "Slice": slice_of,
    "Split": split,
    "Concat": lambda *each, axis: torch.cat(each, axis),
    "Gather": gather,
    "Trilu": lambda x, k=0, upper=1: x.triu(k) if upper else x.tril(k),
    "MatMul": torch.matmul,
    "Gemm": gemm,
    "BatchNormalization": batch_norm,
    "InstanceNormalization": lambda x, scale, bias, epsilon=1e-5: torch.group_norm(x, x.shape[1], scale, bias, epsilon),
    "LayerNormalization": layer_norm,
    "RMSNormalization": rms_norm,
    **windows.OPERATORS,
}
BEFORE_OPSET_13 = {"Softmax": softmax_of_old(torch.softmax), "LogSoftmax": softmax_of_old(torch.log_softmax)}
# The places of the inputs that a function takes as numbers or lists, and not as tensors.
PLAIN_INPUTS = {
    "ConstantOfShape": (0,),
    **dict.fromkeys(("Reshape", "Squeeze", "Unsqueeze", "Expand", "Tile", "Split", "CumSum", "Trilu"), (1,)),
    **dict.fromkeys((name for name in OPERATORS if name.startswith("Reduce")), (1,)),
    "Pad": (1, 2, 3),
    "Resize": (1, 2, 3),
    "Slice": (1, 2, 3, 4),
}
# These get a constant scalar as a number, as they would in a PyTorch model. Inductor's patterns expect that.
TAKE_NUMBERS = ("Add", "Sub", "Mul", "Div", "Pow", "Clip")
