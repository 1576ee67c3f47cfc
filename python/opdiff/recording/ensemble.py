"""From many runs of a function to a value and a bound for each element of its results."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .choices import ranked_axis
from .model import Model
from .recorder import Recorder
from .runs import FlippedRun, Memory, RoundedRun, Run
from .tape import Kind, Ref, Slot, Step, is_half

Function = Callable[[], dict[str, Tensor]]
"""It makes its own inputs, since it may change them."""
OF_FLIPS = 2
"""A sum over several open choices can move further than in any of the few runs that force them."""


@dataclass
class Bounded:
    values: Tensor
    bounds: Tensor


@dataclass
class Estimate:
    outputs: dict[str, Bounded] = field(default_factory=dict)
    keys: dict[str, Bounded] = field(default_factory=dict)
    """For an output of indices, what they rank, in the shape [outer, n, inner]."""
    defaulted: list[str] = field(default_factory=list)
    """The ops with no rule of their own."""
    unseen: list[str] = field(default_factory=list)
    """The outputs that no step made, as where NumPy computed them."""
    eager: dict[str, Tensor] = field(default_factory=dict)
    """The function's own results, for the outputs in which they are not all within the bound."""
    has_open_choices: bool = False


def pruned(steps: list[Step], results: list[Ref]) -> tuple[list[Step], list[list[Slot]]]:
    """The steps that the results need, and for each the slots of which it makes the last use."""
    needed = {each.slot for each in results}
    kept, spent = [], []
    for step in reversed(steps):
        written = [each.slot for each in step.results if each]
        if not needed.isdisjoint(written):
            used = {*written, *(each.slot for each in step.operands())}
            kept.append(step)
            spent.append(list(used - needed))
            needed |= used
    return kept[::-1], spent[::-1]


def spread_for(elements: int) -> float:
    """More elements give chance more tries. Take a kernel with normal errors as large as the runs'. By Student's t
    for 48 runs, this fails it in fewer than one case in 10,000."""
    return 7 + 0.8 * math.log10(max(elements / 4096, 1))


class Ensemble:
    def __init__(self, function: Function, model: Model) -> None:
        self.function = function
        self.recorder = Recorder()
        self.eager, self.refs = self.record(self.recorder)
        self.memory = Memory(model, spread_for(sum(each.numel() for each in self.eager.values())), {}, {})
        self.tape = pruned(self.recorder.steps, list(self.refs.values()))

    def record(self, recorder: Recorder) -> tuple[dict[str, Tensor], dict[str, Ref]]:
        with recorder:
            results = self.function()
        return results, {name: recorder.ref(each) for name, each in results.items()}

    def results_of(self, run: Run) -> dict[str, Tensor]:
        if self.recorder.depends_on_errors:
            _, self.refs = self.record(Recorder(run))
        else:
            run.replay(*self.tape)
        return {name: run.view(ref).double() for name, ref in self.refs.items()}

    def deviations(self, run: Run, exact: dict[str, Tensor]) -> dict[str, Tensor]:
        """NaN where a result is not finite, or has another shape."""
        results = self.results_of(run)
        return {
            name: results[name] - y if results[name].shape == y.shape else torch.full_like(y, math.nan)
            for name, y in exact.items()
        }

    def spreads(self, exact: dict[str, Tensor], runs: int) -> dict[str, Tensor]:
        squares = {name: torch.zeros_like(y) for name, y in exact.items()}
        for number in range(runs):
            for name, deviation in self.deviations(RoundedRun(self.memory, number), exact).items():
                squares[name].addcmul_(deviation, deviation)
        return {name: each.div_(runs).sqrt_().mul_(self.memory.spread) for name, each in squares.items()}

    def jumps(self, exact: dict[str, Tensor], runs: int) -> dict[str, Tensor]:
        furthest = {name: torch.zeros_like(y) for name, y in exact.items()}
        for number in range(runs):
            try:
                deviations = self.deviations(FlippedRun(self.memory, number), exact)
            except (IndexError, RuntimeError):  # A forced index is out of range, so no right kernel takes that side.
                continue
            for name, deviation in deviations.items():
                torch.maximum(furthest[name], deviation.abs_(), out=furthest[name])
        return furthest

    def keys_of(self, ref: Ref, indices: Tensor) -> Bounded | None:
        step = ref.slot.ranked_by
        choice = self.memory.choices.get(step.key) if step else None
        if not step or not choice or "pool" in step.name or not indices.numel():
            return None
        if not torch.equal(indices.flatten(), choice.exact[-1].flatten().double()):
            return None
        shape, axis = choice.gauge.shape, ranked_axis(step)
        lines = (1, -1, 1) if axis is None else (math.prod(shape[:axis]), shape[axis], -1)
        bounds = choice.bound()
        operand = step.args[0]
        if operand.unrounded and is_half(operand.dtype):  # A ranking of values leaves their rounding for later.
            bounds += choice.gauge.abs().nan_to_num(0, 0, 0) * torch.finfo(operand.dtype).eps / 2
        return Bounded(choice.gauge.reshape(lines), bounds.reshape(lines))

    def estimate(self, runs: int) -> Estimate:
        exact = self.results_of(Run(self.memory))
        refs = self.refs
        spreads = self.spreads(exact, runs)
        jumps = self.jumps(exact, runs // 2) if self.memory.choices else {}
        found = Estimate(defaulted=sorted(self.recorder.defaulted))
        found.has_open_choices = any(step.kind is Kind.RANKING for step in self.tape[0])
        for name, y in exact.items():
            ref, bounds = refs[name], spreads[name]
            is_float = ref.dtype.is_floating_point
            if is_float and ref.exact and ref.slot.initial is not None:
                found.unseen.append(name)
            if jumps:
                found.has_open_choices |= bool((jumps[name] > 0).any())
                bounds.add_(jumps[name], alpha=OF_FLIPS if is_float else 1)
            if is_float and not ref.exact and self.memory.errors:
                bounds += self.memory.model.underflow(ref.dtype)
            if keys := self.keys_of(ref, y):
                found.keys[name] = keys
            if strays_from(self.eager[name].detach(), y, bounds):
                found.eager[name] = self.eager[name].detach().double()
            found.outputs[name] = Bounded(y, bounds)
        return found


def strays_from(eager: Tensor, values: Tensor, bounds: Tensor) -> bool:
    """Whether the function's own result is outside the bounds. It also settles those of what is not finite."""
    if eager.shape != values.shape:
        bounds.fill_(math.inf)
        return False
    error = (eager.double() - values).abs_()
    if not math.isfinite(error.sum() + bounds.sum()):
        # Where the function gives NaN or an infinity, and so does exact arithmetic, a kernel must too.
        agree = (eager == values.to(eager.dtype)) | (eager.isnan() & values.isnan())
        bounds.masked_fill_(~(error.isfinite() & bounds.isfinite()), math.inf)
        bounds.masked_fill_(agree & ~values.isfinite(), 0)
        bounds.copy_(torch.where(agree & eager.isinf() & values.isfinite(), values.abs() * 2**-20, bounds))
    if eager.is_floating_point():  # Half an ulp is at least this.
        error.sub_(values.abs(), alpha=torch.finfo(eager.dtype).eps / 4)
    places = error > bounds
    error, value, bound = (eager[places].double() - values[places]).abs(), values[places], bounds[places]
    if eager.is_floating_point():
        form = torch.finfo(eager.dtype)
        bound = bound + (value.abs() + bound).clamp_min(form.tiny).log2().floor().exp2() * form.eps / 2
    return bool((error > bound).any())
