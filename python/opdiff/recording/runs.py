"""Replays of a tape in f64: one exact, and others that err as a right kernel may."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..kernel import listed
from .choices import Choice
from .kinds import PRODUCTS
from .model import Error, Model
from .tape import CHOICES, Kind, Ref, Slot, Step, is_half, is_real, leaves_of, mapped, wide

ROUNDING_RMS = 0.425
"""The RMS of a rounding's relative error over a binade, in units of roundoff."""
MOST_KEPT = 1 << 25
"""Elements of the steps' errors that are kept from one run to the next."""


class Noise:
    """Numbers about 1, from one pool. Their mean stands for the errors that a tensor's elements share."""

    SHIFTS = 1 << 16
    pool = torch.empty(0, dtype=torch.float64)

    @classmethod
    def like(cls, y: Tensor, draw: random.Random) -> Tensor:
        size = y.numel()
        if len(cls.pool) < size + cls.SHIFTS:
            generator = torch.Generator().manual_seed(0)  # A longer pool starts with the same numbers.
            cls.pool = torch.rand(size + 2 * cls.SHIFTS, generator=generator).double().sub_(0.5).mul_(12**0.5).add_(1)
        first = draw.randrange(cls.SHIFTS)
        return cls.pool[first : first + size].view(y.shape)


@dataclass
class Memory:
    """What the runs of one function share, by the key of a step."""

    model: Model
    spread: float
    """A bound is this many times the runs' RMS deviation. So each step errs by this share of its own bound."""
    choices: dict[Any, Choice]
    errors: dict[Any, list[Error]]
    kept: int = 0


class Run:
    """The exact one."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.buffers: WeakKeyDictionary[Slot, Tensor] = WeakKeyDictionary()

    def replay(self, steps: Sequence[Step], spent: Sequence[Sequence[Slot]]) -> None:
        """`spent` has, for each step, the slots that nothing later uses."""
        for step, slots in zip(steps, spent, strict=True):
            self.take(step)
            for slot in slots:
                self.buffers.pop(slot, None)

    def view(self, ref: Ref, convert: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        slot = ref.slot
        buffer = self.buffers.get(slot, slot.initial)
        assert buffer is not None
        if ref.dtype != slot.dtype:
            is_pair = is_real(ref.dtype) and is_real(slot.dtype) and ref.dtype.to_real() == slot.dtype.to_real()
            buffer = (
                buffer.view(wide(ref.dtype)) if is_pair else buffer.to(slot.dtype).view(ref.dtype).to(wide(ref.dtype))
            )
        if convert and math.prod(ref.shape) > len(buffer):
            buffer, convert = convert(buffer), None
        tensor = buffer.as_strided(ref.shape, ref.strides, ref.offset)
        tensor = convert(tensor) if convert else tensor
        return tensor.conj() if ref.conjugate else tensor

    def read(self, ref: Ref, step: Step | None) -> Tensor:
        return self.view(ref)

    def scalar(self, ref: Ref) -> Any:
        return self.read(ref, None).item()

    def take(self, step: Step) -> None:
        first = step.results[0]
        if step.in_place and first and first.slot not in self.buffers and first.slot.initial is not None:
            self.buffers[first.slot] = first.slot.initial.clone()

        def given(each: Any) -> Any:
            return self.read(each, step) if isinstance(each, Ref) else wide(each)

        args, kwargs = mapped((step.args, step.kwargs), (Ref, torch.dtype), given)
        if step.kind in CHOICES:
            results = self.choose(step, args, kwargs)
        elif step.kind is Kind.MOVE or step.kind is Kind.CAST:
            if step.in_place:
                args[0] = self.view(step.args[0])
            results = self.compute(step, args, kwargs)
        else:
            results = self.calculate(step, args, kwargs)
        for ref, result in zip(step.results, results, strict=True):
            if ref and not (step.in_place and result is args[0]):
                self.write(ref, result, step.in_place)

    def compute(self, step: Step, args: Any, kwargs: Any) -> list[Any]:
        first = step.results[0]
        if "empty" in step.name and first:  # What a function never writes, or writes unseen, is not checked.
            return [torch.full(first.shape, math.nan if is_real(first.dtype) else 0, dtype=wide(first.dtype))]
        return list(listed(step.op(*args, **kwargs)))

    def calculate(self, step: Step, args: Any, kwargs: Any) -> list[Any]:
        """It changes no argument."""
        return self.compute(step, [args[0].clone(), *args[1:]] if step.in_place else args, kwargs)

    def choose(self, step: Step, args: Any, kwargs: Any) -> list[Any]:
        if step.results[-1] and step.results[-1].exact:
            return Choice.results_of(step, args, kwargs)
        choice = self.memory.choices[step.key] = Choice(step, args, kwargs)
        return [each.clone() for each in choice.exact]

    def write(self, ref: Ref, result: Tensor, in_place: bool) -> None:
        slot = ref.slot
        if not in_place:
            is_whole = result.numel() == slot.size and result.untyped_storage().nbytes() == slot.size * result.itemsize
            steps = zip(ref.shape, ref.strides, result.stride(), strict=True)
            if is_whole and result.dtype == wide(slot.dtype) and all(n == 1 or a == b for n, a, b in steps):
                self.buffers[slot] = result.as_strided([slot.size], [1], 0)
                return
            self.buffers[slot] = torch.empty(slot.size, dtype=wide(slot.dtype))
        self.view(ref).copy_(result)


class RoundedRun(Run):
    """Rounds where the function's dtypes do, and adds each step's own error. It makes the exact run's choices."""

    def __init__(self, memory: Memory, number: int) -> None:
        super().__init__(memory)
        self.draw = random.Random(number)
        # On a grid of its own scale, equal values still get equal errors, but other ones than in the other runs.
        self.scale = self.draw.uniform(0.5, 1)
        # But a kernel may store a value for one use and not for another, or reach equal values by two paths.
        self.errs_anew = number % 4 == 3
        model = memory.model
        halves = is_half(model.storage)
        self.stores_all = halves and model.allows("half_intermediates")
        self.rounds_factors = halves and model.allows("half_operands")

    def rounded(self, x: Tensor, dtype: torch.dtype, may_overflow: bool = False) -> Tensor:
        result = (x * self.scale).to(dtype).double().div_(self.scale)
        return torch.where(result.isinf(), x, result) if may_overflow else result

    def nudged(self, x: Tensor, deviation: float) -> Tensor:
        return x * Noise.like(x, self.draw).mul(deviation).add_(1 - deviation) if is_real(x.dtype) else x

    def read(self, ref: Ref, step: Step | None) -> Tensor:
        if not ref.unrounded or ref.dtype.is_complex or not is_real(ref.dtype):
            return self.view(ref)
        first = step.results[0] if step else None
        if step and first and step.kind in (Kind.MOVE, Kind.CAST, Kind.RANKING) and first.dtype == ref.dtype:
            return self.view(ref)  # So the rounding is left for later, and an output has none but its own.
        is_choice = step is not None and step.kind in CHOICES
        if is_half(ref.dtype):
            dtype = ref.dtype
        elif step and (
            (self.stores_all and step.kind is not Kind.CAST) or (self.rounds_factors and step.name in PRODUCTS)
        ):
            dtype = self.memory.model.storage
        else:
            return self.view(ref)

        def stored(x: Tensor) -> Tensor:
            if self.errs_anew and not is_choice:
                result = self.nudged(x, ROUNDING_RMS * torch.finfo(dtype).eps / 2)
            else:
                result = self.rounded(x, dtype, dtype != ref.dtype)
            # A computed value has its step's error by now, so only a constant or an input's is on the true grid.
            return torch.where(x.to(dtype) == x, x, result) if ref.slot.is_mixed else result

        return self.view(ref, stored)

    def compute(self, step: Step, args: Any, kwargs: Any) -> list[Any]:
        results = super().compute(step, args, kwargs)
        first = step.results[0]
        if step.kind is Kind.CAST and first and first.unrounded and first.dtype == torch.float32:
            source = step.args[1 if step.name == "copy" else 0]
            if isinstance(source, Ref) and (source.dtype == torch.float64 or not is_real(source.dtype)):
                self.add_errors(step, args, kwargs, results)
        return results

    def calculate(self, step: Step, args: Any, kwargs: Any) -> list[Any]:
        if step.kind is Kind.UNKNOWN:  # It may be sensitive to its operands, as a sampler is to its coordinates.
            u = 2.0**-53 if self.memory.model.has_doubles else 2.0**-24
            args = mapped(args, Tensor, lambda x: self.nudged(x, u))
        results = super().calculate(step, args, kwargs)
        self.add_errors(step, args, kwargs, results)
        return results

    def errors_of(self, step: Step, args: Any, kwargs: Any, results: list[Any]) -> list[Error]:
        memory = self.memory
        if (errors := memory.errors.get(step.key)) is not None:
            return errors
        errors = []
        for error, y in zip(memory.model.error_of(step, args, kwargs, results), results, strict=True):
            absolute = error.absolute
            if isinstance(absolute, Tensor):  # It has the result's sign, as errors that lean do.
                absolute = absolute.double().nan_to_num(0, 0, 0)
                absolute = absolute * (1 + 1j) if y.is_complex() else absolute.copysign(y)
            errors.append(Error(error.relative, absolute, bool(error.relative and y.sum().isfinite())))
        size = sum(each.numel() for each in leaves_of([each.absolute for each in errors], Tensor))
        if memory.kept + size <= MOST_KEPT:
            memory.kept += size
            memory.errors[step.key] = errors
        return errors

    def add_errors(self, step: Step, args: Any, kwargs: Any, results: list[Any]) -> None:
        for error, y in zip(self.errors_of(step, args, kwargs, results), results, strict=True):
            share = self.draw.choice((-1, 1)) / self.memory.spread
            if error.relative and error.is_finite:
                y.addcmul_(y, Noise.like(y, self.draw), value=share * error.relative)
            elif error.relative:  # Slower, but an infinity stays one.
                y.mul_(Noise.like(y, self.draw).mul(share * error.relative).add_(1))
            if isinstance(error.absolute, Tensor):
                y.addcmul_(error.absolute, Noise.like(y, self.draw), value=share)
            elif error.absolute:
                y.add_(Noise.like(y, self.draw), alpha=share * error.absolute)

    def choose(self, step: Step, args: Any, kwargs: Any) -> list[Any]:
        choice = self.memory.choices.get(step.key)
        if choice is None:
            return Choice.results_of(step, args, kwargs)
        choice.observe(step, args)
        frozen = [each.clone() for each in choice.exact]
        if step.kind is Kind.RANKING and len(frozen) == 2:  # The values move with their operand.
            frozen[0] = Choice.results_of(step, args, kwargs)[0]
        return frozen


class FlippedRun(Run):
    """Exact, but for its choices: each operand of one is moved to an end of its bound."""

    def __init__(self, memory: Memory, number: int) -> None:
        super().__init__(memory)
        self.number = number

    def choose(self, step: Step, args: Any, kwargs: Any) -> list[Any]:
        choice = self.memory.choices.get(step.key)
        if choice is None:
            return Choice.results_of(step, args, kwargs)
        return choice.flipped(step, args, kwargs, self.number)
