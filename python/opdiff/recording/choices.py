"""Steps whose results jump: comparisons, roundings and rankings. One may flip once in 10^5 runs, which no ensemble
would show. So the runs only measure its operand's bound, and where that straddles the jump, both sides are forced."""

import math
from typing import Any

import torch
from torch import Tensor

from ..kernel import listed
from .tape import Kind, Step, argument, is_half, is_real, wide

SPREAD = 9
"""An operand's bound is this many times its RMS deviation."""
TIE = 2.0**-44
"""A relative change that breaks a tie, and no other order."""


def place_of(step: Step) -> int:
    """That of the operand on which the choice turns."""
    return 1 if step.name == "copy" else 0


def boundary_of(step: Step, args: Any) -> Any:
    """What a comparison compares with. Kernels hold a constant in f32, unless they compute in f64."""
    other = args[1]
    is_narrowed = isinstance(other, float) and step.args[0].dtype != torch.float64
    return torch.tensor(other, dtype=torch.float32).item() if is_narrowed else other


def gauge_of(step: Step, args: Any) -> Tensor:
    operand: Tensor = args[place_of(step)]
    gauge: Tensor = operand.real.double() if operand.is_complex() else operand.double()
    return gauge - boundary_of(step, args) if step.kind is Kind.COMPARISON else gauge


class Choice:
    def __init__(self, step: Step, args: Any, kwargs: Any) -> None:
        self.exact = self.results_of(step, args, kwargs)
        self.gauge = gauge_of(step, args).clone()
        self.squares = torch.zeros_like(self.gauge)
        self.runs = 0
        self.slack = 0.0
        """A constant that is compared with 16-bit values may be rounded like them."""
        if step.kind is Kind.COMPARISON and isinstance(args[1], float) and is_half(step.args[0].dtype):
            self.slack = 1.01 * abs(torch.tensor(args[1]).to(step.args[0].dtype).item() - args[1])
            self.slack = self.slack if math.isfinite(self.slack) else 0.0

    @staticmethod
    def results_of(step: Step, args: Any, kwargs: Any) -> list[Tensor]:
        """It changes no argument."""
        first = step.results[0]
        assert first is not None
        if step.name in ("copy", "_to_copy"):
            source = args[place_of(step)]
            source = source.float() if is_real(first.dtype) else source
            return [source.to(first.dtype).to(wide(first.dtype)).expand(first.shape).clone()]
        if step.kind is Kind.COMPARISON:
            return [getattr(torch, step.name)(args[0], boundary_of(step, args))]
        return list(listed(step.op(args[0].clone() if step.in_place else args[0], *args[1:], **kwargs)))

    def observe(self, step: Step, args: Any) -> None:
        gauge = gauge_of(step, args)
        if gauge.shape == self.gauge.shape:
            deviation = (gauge - self.gauge).nan_to_num_(0, 0, 0)
            self.squares.addcmul_(deviation, deviation)
            self.runs += 1

    def bound(self) -> Tensor:
        return (self.squares / max(self.runs, 1)).sqrt_().mul_(SPREAD).add_(self.slack)

    def directions(self, step: Step, number: int) -> Tensor | float:
        """Runs come in pairs that go opposite ways. The first pair moves all elements alike, or the winners down."""
        sign = 1.0 if number % 2 == 0 else -1.0
        if number >= 2:
            generator = torch.Generator().manual_seed(step.number * 1000 + number // 2)
            return (torch.rand(self.gauge.shape, generator=generator) - 0.5).sign_().double().mul_(sign)
        if step.kind is not Kind.RANKING or (axis := ranked_axis(step)) is None:
            return sign
        indices = self.exact[-1]
        winners = indices if indices.ndim == self.gauge.ndim else indices.unsqueeze(axis)
        return torch.full_like(self.gauge, sign).scatter_(axis, winners, -sign)

    def flipped(self, step: Step, args: Any, kwargs: Any, number: int) -> list[Tensor]:
        place = place_of(step)
        operand = args[place]
        if operand.is_complex() or gauge_of(step, args).shape != self.gauge.shape:
            return self.results_of(step, args, kwargs)
        bound, directions = self.bound(), self.directions(step, number)
        if step.kind is Kind.RANKING:
            bound += self.gauge.abs().nan_to_num_(0, 0, 0) * TIE + 1e-300
        moved = operand + bound * directions
        if step.name in ("eq", "ne"):
            # One side of an equality is a single point. Two tensors that are equal are one value, as a maximum is.
            other = torch.as_tensor(boundary_of(step, args), dtype=torch.float64)
            is_near = (gauge_of(step, args).abs() <= bound) & (bound * directions > 0)
            moved = torch.where(is_near, other, operand if isinstance(args[1], Tensor) else moved)
        results = self.results_of(step, [*args[:place], moved, *args[place + 1 :]], kwargs)
        if step.kind is Kind.RANKING and len(results) == 2:
            results[0] = self.results_of(step, args, kwargs)[0]
        return results


def ranked_axis(step: Step) -> int | None:
    """Nothing for a pool, or for a ranking of a whole tensor."""
    rank, dim = len(step.args[0].shape), argument(step, "dim")
    return None if dim is None or rank == 0 else int(dim % rank)
