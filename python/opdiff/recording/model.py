"""The error that one step may add. Its factors are those of the built-in references, from harness/numerics."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _harness
from ..kernel import listed
from ..tables import ALLOWANCES, LONG_NAMES
from .kinds import PRODUCTS, SCATTERS
from .tape import Kind, Step, argument, is_half, is_real, leaves_of, mapped

SHORT_NAMES = {getattr(torch, long): short for short, long in LONG_NAMES.items() if hasattr(torch, long)}
LOGARITHMS_AND_WAVES = ("log", "log2", "log10", "log1p", "sin", "cos")
"""With fast_math their error is absolute."""


@dataclass(frozen=True)
class Error:
    relative: float = 0
    absolute: Tensor | float = 0
    is_finite: bool = False
    """The result is known to be."""


def has_few_values(x: Tensor) -> bool:
    """Judged by a sample. Equal terms round alike, so the errors of their sum all lean one way."""
    places = torch.arange(min(x.numel(), 64)) * 2654435761 % max(x.numel(), 1)
    sample = x.take(places)
    sample = sample[sample != 0]
    return len(set(sample.tolist())) * 4 <= sample.numel()


def partial_sums(x: Tensor, dims: Any, shape: torch.Size, working: Any) -> tuple[Tensor, Tensor]:
    """P and D of docs/numerics.md: the largest partial sum, and the furthest that a plain running sum strays."""
    axes = sorted(each % x.ndim for each in dims) if dims else list(range(x.ndim))
    terms = x.movedim(axes, list(range(-len(axes), 0))).reshape(math.prod(shape), -1).numpy()
    with np.errstate(all="ignore"):
        true = terms.cumsum(-1)
        if working is np.float64:
            lag = np.abs(terms.cumsum(-1, dtype=np.longdouble) - true).max(-1).astype(np.float64)
        else:
            lag = np.abs(terms.astype(working).cumsum(-1) - true).max(-1)
    return torch.from_numpy(np.abs(true).max(-1)).view(shape), torch.from_numpy(lag).view(shape)


class Model:
    def __init__(self, dtype: str, has_doubles: bool, allowed: int, worst_case: bool) -> None:
        self.dtype, self.has_doubles, self.allowed, self.worst_case = dtype, has_doubles, allowed, worst_case
        self.storage: torch.dtype = getattr(torch, LONG_NAMES[dtype])
        self.most_terms = 1.0
        self.bearing = sum(ALLOWANCES[name] for name in ("half_intermediates", "half_arithmetic", "fast_math"))
        """The allowances that could change the errors that it has given."""

    def allows(self, allowance: str) -> bool:
        return bool(self.allowed & ALLOWANCES[allowance])

    def arithmetic(self, dtype: torch.dtype) -> str:
        """A kernel computes in f64 only where an input is f64, even if the reference widens its inputs."""
        if dtype.to_real() == torch.float64 and self.has_doubles:
            return "f64"
        return SHORT_NAMES[dtype] if is_half(dtype) else "f32" if self.dtype == "f64" else self.dtype

    def underflow(self, dtype: torch.dtype) -> float:
        return self.most_terms * _harness.operation_errors(self.arithmetic(dtype), 0)[-1]

    def error_of(self, step: Step, args: Any, kwargs: Any, results: list[Any]) -> list[Error]:
        """For each result."""
        if step.kind is Kind.SUM:
            return self.of_sums(step, args, kwargs, results)
        rule = self.by_default if step.kind is Kind.UNKNOWN else self.of_operation
        pairs = zip(step.results, results, strict=True)
        return [rule(step, args, y, ref.dtype) if ref and is_real(ref.dtype) else Error() for ref, y in pairs]

    def of_operation(self, step: Step, args: Any, y: Tensor, dtype: torch.dtype) -> Error:
        factors = _harness.operation_errors(self.arithmetic(dtype), self.allowed)
        product, quotient, addition, function, slope, logarithm, tanh, tanh_at_zero, erf, u, _ = factors
        name = step.name
        if step.kind is Kind.CAST:
            return Error(u)
        if name in ("add", "sub", "rsub"):
            a, b, alpha = abs(args[0]), abs(args[1]), abs(argument(step, "alpha", 1))
            size = (a * alpha + b if name == "rsub" else a + b * alpha) * addition
            for number in leaves_of(args[:2], float) if is_half(dtype) else ():  # It may be rounded like a tensor.
                size = size + abs(torch.tensor(number).to(dtype).item() - number)
            return Error(0, size)
        if y.is_complex():
            return Error(0, y.abs() * (addition + product if name == "mul" else 2 * function))
        if name == "mul":
            return Error(product + (u if any(leaves_of(args, float)) else 0))
        if name in ("div", "reciprocal"):
            return Error(quotient + (u if any(leaves_of(args, float)) else 0))
        if name == "arange":
            return Error(0, addition * 2 * float(y.abs().max()) if y.numel() else 0)
        if name in ("erf", "erfc"):
            return Error(0, erf)
        if name == "tanh":
            return Error(tanh, tanh_at_zero if tanh_at_zero > u else 0)
        if name in LOGARITHMS_AND_WAVES:
            return Error(function, logarithm if logarithm > u else 0)
        if name == "pow" and isinstance(args[1], (int, float)) and args[1] in (1, 2, 3):
            return Error(product * args[1])
        if name == "sigmoid" and self.allows("fast_math"):  # It may be computed as 0.5 * tanh(0.5 * x) + 0.5.
            return Error(function + addition + quotient, tanh / 2)
        relative = function + (addition + quotient if name == "sigmoid" else 0)
        # The exponent's own rounding, where it is a constant or is first scaled, grows with the result's logarithm.
        is_power = name in ("exp", "exp2", "expm1", "sigmoid", "pow")
        growth = (slope if self.allows("fast_math") else u if name == "pow" else 0) if is_power else 0
        return Error(relative, torch.xlogy(y.abs(), y.abs()).abs() * growth if growth else 0)

    def by_default(self, step: Step, args: Any, y: Tensor, dtype: torch.dtype) -> Error:
        """As a library function of a sum, whose terms are of the result's usual size."""
        operands = list(leaves_of(args, Tensor))
        is_pointwise = torch.Tag.pointwise in step.op.tags
        sizes = [each.numel() / max(y.numel(), 1) for each in operands] + [n for each in operands for n in each.shape]
        n = 1 if is_pointwise else max([1, *sizes])
        function = _harness.operation_errors(self.arithmetic(dtype), self.allowed)[3]
        of_size = self.sum_factors(self.arithmetic(dtype), self.allowed, n, not is_pointwise, False)[0]
        size = y.abs().nan_to_num(0, 0, 0)
        return Error(0, (function + of_size) * (size.square() + size.square().mean()).sqrt())

    def sum_factors(self, dtype: str, allowed: int, n: float, products: bool, convolution: bool) -> tuple[float, ...]:
        self.most_terms = max(self.most_terms, n)
        names = ["half_accumulate", *(["tf32", "half_operands"] * products), *(["transform"] * convolution)]
        self.bearing |= sum(ALLOWANCES[name] for name in names)
        return _harness.sum_errors(dtype, allowed, self.worst_case, n, products, convolution)

    def of_sums(self, step: Step, args: Any, kwargs: Any, results: list[Any]) -> list[Error]:
        def with_terms(function: Any) -> list[Any]:
            """The same sums, of other terms."""
            changed = mapped((args, kwargs), Tensor, lambda each: function(each) if is_real(each.dtype) else each)
            if "alpha" in kwargs:
                changed[1]["alpha"] = function(torch.tensor(float(kwargs["alpha"]))).item()
            return list(listed(step.op(*changed[0], **changed[1])))

        is_product, is_convolution = step.name in PRODUCTS, "convolution" in step.name
        counts: list[Any]
        if step.name == "sum":
            counts = [args[0].numel() // max(results[0].numel(), 1)]
        elif is_product and not is_convolution:
            counts = [args[0].shape[-1]]
        else:  # Each element has its own number of terms.
            counts = with_terms(lambda each: (each != 0).double())
        squares = with_terms(torch.square)
        magnitudes = with_terms(torch.abs) if self.worst_case else squares
        factors = [
            each for each in args[: 3 if is_convolution else 2] if isinstance(each, Tensor) and is_real(each.dtype)
        ]
        are_alike = sum(map(has_few_values, factors)) >= (2 if is_product else 1)

        errors = []
        for ref, y, count, q, total in zip(step.results, results, counts, squares, magnitudes, strict=True):
            n = float(torch.as_tensor(count).max()) if ref and y.numel() else 0
            if ref is None or n == 0:
                errors.append(Error())
                continue
            dtype = self.arithmetic(ref.dtype)
            in_halves = step.name in SCATTERS and is_half(ref.dtype)
            allowed = self.allowed | (ALLOWANCES["half_accumulate"] if in_halves else 0)
            of_size, of_lag, of_magnitudes, of_leaning, u = self.sum_factors(
                dtype, allowed, n, is_product, is_convolution
            )
            if step.name == "sum" and args[0].ndim and args[0].is_floating_point() and u < 2**-20:
                peak, lag = partial_sums(
                    args[0], argument(step, "dim"), y.shape, np.float64 if dtype == "f64" else np.float32
                )
                error = of_size * (peak.square() + q).sqrt() + of_lag * lag
            else:
                # Partial sums wander about the root of Q from the line to the total.
                squared = y.square()
                size = squared.add(q, alpha=2).sqrt_()
                if is_convolution and self.allows("transform"):
                    size = size.nan_to_num(0, 0, 0).max().expand_as(size)
                # Terms that differ by less than the sum's last place are as good as equal.
                leans = are_alike or q * n < squared.mul_(1 + (8 * u * n) ** 2) * (1 + 1e-9)
                error = size * (of_size + of_leaning * leans)
            if isinstance(count, Tensor) and not is_product:  # One term, added to zero, is exact.
                error = error * (count / n).sqrt() * (count > 1)
            errors.append(Error(0, error + of_magnitudes * total if self.worst_case else error))
        return errors
