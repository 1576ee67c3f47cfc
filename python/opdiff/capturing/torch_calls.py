"""What PyTorch's calls mean in opdiff's terms.

Each conversion has the parameters of an ATen op, in order, and goes by its name without the underscore of an in-place
form. A few also stand for the Python function of that name.
"""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..loan import dtype_name
from .step import NO_SUCH_DTYPE, NO_SUCH_OP, NotExpressed, Step, applies_if

Conversion = Callable[..., Step]
CONVERSIONS: dict[str, Conversion] = {}

OTHER_FORM = "a form of the call that opdiff does not have"


@dataclass(frozen=True)
class Number:
    value: float
    dtype: torch.dtype


@dataclass(frozen=True)
class Transposed:
    """The op's input is the transpose of the matrix that the call was given."""

    matrix: Tensor


@dataclass(frozen=True)
class Converted:
    """The call reads the tensor as another dtype."""

    tensor: Tensor
    dtype: torch.dtype


def converts(*names: str) -> Callable[[Conversion], Conversion]:
    def enter(conversion: Conversion) -> Conversion:
        CONVERSIONS.update(dict.fromkeys(names, conversion))
        return conversion

    return enter


def step(op: str, inputs: Mapping[str, Any], /, **attrs: Any) -> Step:
    return Step(op, {name: each for name, each in inputs.items() if each is not None}, attrs=attrs)


signature_of = functools.cache(inspect.signature)


def convert(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Step:
    """Raises NotExpressed."""
    applies_if(name in CONVERSIONS, NO_SUCH_OP)
    try:
        signature_of(CONVERSIONS[name]).bind(*args, **kwargs)
    except TypeError:
        raise NotExpressed(OTHER_FORM) from None
    return CONVERSIONS[name](*args, **kwargs)


def is_real(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())


def read_as(tensor: Tensor, dtype: torch.dtype | None) -> Any:
    return tensor if dtype in (None, tensor.dtype) else Converted(tensor, dtype or tensor.dtype)


def operands(**given: Any) -> dict[str, Any]:
    """Numbers and tensors of integers take the dtype of the floats beside them."""
    real = next(filter(is_real, given.values()), None)
    if real is None:
        raise NotExpressed("integer arithmetic")
    applies_if(not any(isinstance(each, complex) for each in given.values()), NO_SUCH_DTYPE)

    def operand(each: Any) -> Any:
        if isinstance(each, Tensor):
            return each if is_real(each) else Converted(each, real.dtype)
        # Kernels for 16 bits take a number in f32.
        is_held = real.element_size() > 2 or real.dim() == 0 or torch.tensor(each, dtype=real.dtype).item() == each
        return Number(each, real.dtype if is_held else torch.float32)

    return {name: operand(each) for name, each in given.items()}


def plain(op: str) -> Conversion:
    return lambda input: step(op, {"input": input})


def binary(op: str) -> Conversion:
    return lambda input, other: step(op, operands(input=input, other=other))


def scaled(op: str) -> Conversion:
    return lambda input, other, alpha=1: step(op, operands(input=input, other=other), alpha=alpha)


PLAIN = "cos erf exp log neg relu rsqrt sigmoid silu sin sqrt tanh"
CONVERSIONS.update({op: plain(op) for op in PLAIN.split()})
CONVERSIONS.update(add=scaled("add"), sub=scaled("sub"), mul=binary("mul"), maximum=binary("maximum"))


@converts("rsub")
def rsub(input: Tensor, other: Any, alpha: float = 1) -> Step:
    return step("sub", operands(input=other, other=input), alpha=alpha)


@converts("div")
def div(input: Tensor, other: Any, rounding_mode: str | None = None) -> Step:
    return step("div", operands(input=input, other=other), rounding_mode=rounding_mode)


@converts("reciprocal")
def reciprocal(input: Tensor) -> Step:
    return step("div", operands(input=1, other=input))


@converts("pow")
def power(input: Any, exponent: Any) -> Step:
    return step("pow", operands(input=input, exponent=exponent))


@converts("where")
def where(condition: Tensor, input: Any, other: Any) -> Step:
    return step("where", {"condition": condition, **operands(input=input, other=other)})


@converts("masked_fill")
def masked_fill(input: Tensor, mask: Tensor, value: Any) -> Step:
    filler = read_as(value, input.dtype) if isinstance(value, Tensor) else Number(value, input.dtype)
    return step("where", {"condition": mask, "input": filler, "other": input})


@converts("gelu")
def gelu(input: Tensor, approximate: str = "none") -> Step:
    return step("gelu", {"input": input}, approximate=approximate)


@converts("elu")
def elu(input: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Step:
    applies_if(scale == input_scale == 1, "a scaled ELU")
    return step("elu", {"input": input}, alpha=alpha)


@converts("softplus")
def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Step:
    return step("softplus", {"input": input}, beta=beta, threshold=threshold)


@converts("hardtanh")
def hardtanh(input: Tensor, min_val: float = -1, max_val: float = 1) -> Step:
    return step("hardtanh", {"input": input}, min_val=min_val, max_val=max_val)


@converts("clamp", "clamp_min")
def clamp(input: Tensor, min: Any = None, max: Any = None) -> Step:
    applies_if(not isinstance(min, Tensor) and not isinstance(max, Tensor), "limits that are tensors")
    # At a limit itself, clamp passes the gradient on and hardtanh does not.
    applies_if(not (input.requires_grad and torch.is_grad_enabled()), "a clamp with a gradient")
    return hardtanh(input, -math.inf if min is None else min, math.inf if max is None else max)


@converts("clamp_max")
def clamp_max(input: Tensor, max: Any) -> Step:
    return clamp(input, None, max)


@converts("_to_copy")
def cast(input: Tensor, dtype: torch.dtype | None = None, *_placement: Any, **_named_placement: Any) -> Step:
    applies_if(dtype is not None and dtype != input.dtype and dtype.is_floating_point, "a copy")
    applies_if(dtype_name(dtype), NO_SUCH_DTYPE)
    return step("cast", {"input": input}, dtype=dtype_name(dtype))


def axes(dim: Any) -> Any:
    """No axes means all."""
    return dim if isinstance(dim, int) or dim else None


def accumulation(op: str) -> Conversion:
    def conversion(input: Tensor, dim: Any = None, keepdim: bool = False, dtype: torch.dtype | None = None) -> Step:
        return step(op, {"input": read_as(input, dtype)}, dim=axes(dim), keepdim=keepdim)

    return conversion


CONVERSIONS.update({op: accumulation(op) for op in ("sum", "mean", "amax", "argmax", "logsumexp")})


@converts("max")
def largest(input: Tensor, dim: Any = None, keepdim: bool = False) -> Step:
    if isinstance(dim, Tensor):
        return step("maximum", operands(input=input, other=dim))
    return step("amax", {"input": input}, dim=dim, keepdim=keepdim)


@converts("var")
def var(input: Tensor, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Step:
    if isinstance(dim, bool):  # The older forms have `unbiased` after the last of their other arguments.
        dim, correction = None, dim
    correction = 1 if correction is None else correction + 0
    return step("var", {"input": input}, dim=axes(dim), correction=correction, keepdim=keepdim)


@converts("cumsum")
def cumsum(input: Tensor, dim: int, dtype: torch.dtype | None = None) -> Step:
    return step("cumsum", {"input": read_as(input, dtype)}, dim=dim)


def softmax(op: str) -> Conversion:
    def conversion(input: Tensor, dim: int, half_to_float: bool = False) -> Step:
        return step(op, {"input": read_as(input, torch.float32 if half_to_float else None)}, dim=dim)

    return conversion


CONVERSIONS.update(_softmax=softmax("softmax"), _log_softmax=softmax("log_softmax"))


@converts("_safe_softmax")
def safe_softmax(input: Tensor, dim: int, dtype: torch.dtype | None = None) -> Step:
    applies_if(input.is_meta or not input.isneginf().all(dim).any(), "a row that is wholly masked")
    return step("softmax", {"input": read_as(input, dtype)}, dim=dim)


@converts("sort")
def sort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = None) -> Step:
    return step("sort", {"input": input}, dim=dim, descending=descending, stable=stable)


@converts("topk")
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Step:
    return step("topk", {"input": input}, k=k, dim=dim, largest=largest, sorted=sorted)


@converts("cat")
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Step:
    # PyTorch passes over an empty vector, as a cache holds before its first token.
    joined = [each for each in tensors if each.shape != (0,)]
    applies_if(all(map(is_real, tensors)) and joined, "integer arithmetic")
    applies_if(len(joined) == len(tensors) or len({each.dtype for each in tensors}) == 1, OTHER_FORM)
    return step("cat", {f"tensors_{i}": each for i, each in enumerate(joined)}, dim=dim)


@converts("gather")
def gather(input: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Step:
    applies_if(not sparse_grad, "a sparse gradient")
    return step("gather", {"input": input, "index": index}, dim=dim)


@converts("scatter_add")
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Step:
    return step("scatter_add", {"input": input, "index": index, "src": src}, dim=dim)


@converts("index_add")
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, alpha: float = 1) -> Step:
    return step("index_add", {"input": input, "index": index, "source": source}, dim=dim, alpha=alpha)
