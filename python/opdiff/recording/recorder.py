"""Watches a function at PyTorch's dispatcher, where its loops and branches have already been taken."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ..kernel import listed
from .compounds import for_each, formula_of
from .kinds import kind_of, name_of
from .runs import Run
from .tape import CHOICES, Kind, Ref, Slot, Step, is_code, is_half, is_real, leaves_of, mapped, wide

aten = torch.ops.aten
CPU = torch.device("cpu")


@functools.cache
def is_composite(op: Any) -> bool:
    has = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, op.name())
    return op.namespace != "prim" and has("CompositeImplicitAutograd") and not has("CPU")


def are_small_integers(values: Sequence[Any], dtype: torch.dtype) -> bool:
    limit = 1 / torch.finfo(dtype).eps
    tensors = (torch.as_tensor(each, dtype=torch.float64) for each in values)
    return all(bool(((each == each.round()) & (each.abs() <= limit)).all()) for each in tensors)


def sample_of(tensor: Tensor) -> bytes:
    """From the start, the middle and the end of its memory."""
    storage = tensor.untyped_storage()
    if not tensor.is_cpu or tensor._is_zerotensor():
        return b""
    size = min(storage.nbytes(), 256)
    rest = storage.nbytes() - size
    return b"".join(ctypes.string_at(storage.data_ptr() + place, size) for place in (0, rest // 2, rest) if size)


def holds(dtype: torch.dtype, number: float) -> bool:
    return number != number or torch.tensor(number, dtype=torch.float64).to(dtype).item() == number


def adds_no_error(step: Step, args: Any, kwargs: Any, result: Tensor) -> bool:
    """Whether it gives just what its operands say, as arithmetic on positions and counts does."""
    numbers = list(leaves_of((args, kwargs), float))
    if step.kind is Kind.MOVE:
        return not is_half(result.dtype) or all(holds(result.dtype, each) for each in numbers)
    if step.kind is Kind.CAST:
        source = args[1 if step.name == "copy" else 0]
        if not isinstance(source, Tensor) or source.dtype == result.dtype or is_code(result.dtype):
            return True
        if is_real(source.dtype) and source.itemsize < result.itemsize:
            return True
        is_loose = any(each.unrounded for each in step.operands())
        return not is_loose and torch.equal(
            result.to(wide(result.dtype)), source.to(wide(result.dtype)).expand_as(result)
        )
    if step.name not in ("add", "sub", "rsub", "mul", "sum", "cumsum", "arange") or not result.is_floating_point():
        return False
    if any(each.unrounded for each in step.operands()) or not are_small_integers([result.flatten()[:4]], result.dtype):
        return False
    reach = [args[0].double().abs().sum()] if step.kind is Kind.SUM else []
    return are_small_integers([result, *reach, *numbers, *leaves_of(args, Tensor)], result.dtype)


class Recorder(TorchDispatchMode):
    """Fills `steps`. With a run to follow, it gives each step to that instead, and gives the function the run's
    numbers wherever they decide what it does next."""

    def __init__(self, follow: Run | None = None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.follow = follow
        self.slots: WeakKeyDictionary[Any, Slot] = WeakKeyDictionary()
        self.steps: list[Step] = []
        self.count = 0
        self.within: list[str] = []
        self.defaulted: set[str] = set()
        """The ops that have no rule of their own."""
        self.depends_on_errors = False
        """It read a number that right kernels differ on, so another run of it may take other steps."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # To skip it, PyTorch would first import it, which takes seconds.

    def ref(self, tensor: Tensor) -> Ref:
        storage = tensor.untyped_storage()
        slot = self.slots.get(storage)
        if slot is None or slot.size * slot.dtype.itemsize != storage.nbytes():
            slot = self.new_slot(tensor)
            slot.initial = tensor.detach().as_strided([slot.size], [1], 0).to(wide(slot.dtype), copy=True)
            slot.sample = sample_of(tensor)
        elif self.follow is None and slot.sample != sample_of(tensor):
            raise RuntimeError(
                "it writes to a tensor outside PyTorch's ops, as by NumPy or Triton, which is not recorded"
            )
        layout = tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset())
        return Ref(slot, tensor.dtype, *layout, tensor.is_conj(), slot.exact, slot.unrounded)

    def new_slot(self, tensor: Tensor) -> Slot:
        storage = tensor.untyped_storage()
        slot = self.slots[storage] = Slot(tensor.dtype, storage.nbytes() // tensor.itemsize)
        return slot

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # A reference is computed on the CPU, wherever it puts its tensors.
        args, kwargs = mapped((args, kwargs or {}), (Tensor, torch.device), self.on_cpu)
        if op.namespace == "prims":  # PyTorch's formulas end in these, each of which has an ATen op behind it.
            with self:
                return op.impl_aten(*args, **kwargs)
        if is_composite(op):  # Autograd takes these apart, but a formula's steps do not pass through it.
            with self:
                return op.decompose(*args, **kwargs)
        if name_of(op).startswith("_foreach_"):
            with self:
                return for_each(op, args, kwargs)
        operands = list(leaves_of((args, kwargs), Tensor))
        if op.is_view or torch.Tag.inplace_view in op.tags:
            for each in operands:
                self.ref(each)
            return op(*args, **kwargs)
        if isinstance(kwargs.get("out"), Tensor):
            out = kwargs.pop("out")
            with self:
                result = op.overloadpacket(*args, **kwargs)
                return out.resize_(result.shape).copy_(result)
        if name_of(op) not in self.within and (formula := formula_of(op, args, kwargs, operands)):
            return self.record_parts(op, formula, args, kwargs)
        if torch.Tag.nondeterministic_seeded in op.tags:
            raise RuntimeError(f"{name_of(op)} draws random numbers; pass them as an argument, or use eval()")
        return self.record(op, args, kwargs, operands)

    @staticmethod
    def on_cpu(value: Any) -> Any:
        return value.cpu() if isinstance(value, Tensor) else CPU

    def record_parts(self, op: Any, formula: Any, args: Any, kwargs: Any) -> Any:
        """The function gets the op's own results, with their strides and dtypes. The tape gets the formula's."""
        self.within.append(name_of(op))
        with self:
            parts = formula(*args, **kwargs)
        self.within.pop()
        if parts is NotImplemented:
            return self.record(op, args, kwargs, list(leaves_of((args, kwargs), Tensor)))
        if op._schema.is_mutable or "batch_norm" in name_of(op):  # Or its operands would be updated twice.
            return parts
        returned = op(*args, **kwargs)
        for result, part in zip(listed(returned), listed(parts), strict=True):
            if not isinstance(result, Tensor) or part is None or result.untyped_storage() in self.slots:
                continue
            if part.numel() == result.numel():
                self.ref(part)
                source, options = (
                    [part.view(result.shape) if part.shape != result.shape else part],
                    {"dtype": result.dtype},
                )
                self.note(aten._to_copy.default, source, options, mapped(source, Tensor, self.ref), options, [result])
        return returned

    def record(self, op: Any, args: Any, kwargs: Any, operands: list[Tensor]) -> Any:
        refs, named_refs = mapped((args, kwargs), Tensor, self.ref)
        is_exact = all(each.exact for each in leaves_of((refs, named_refs), Ref))
        changes = [each for each in op._schema.arguments if each.alias_info and each.alias_info.is_write]
        if changes and (isinstance(args[0], list) or [each.name for each in changes] != [op._schema.arguments[0].name]):
            raise RuntimeError(f"opdiff cannot follow {op}, which writes to several arguments")
        returned = op(*args, **kwargs)
        results = [args[0]] if changes else list(listed(returned))
        if not any(isinstance(each, Tensor) for each in results):
            self.depends_on_errors |= not is_exact and returned is not None
            if self.follow is None or op is not aten._local_scalar_dense.default:
                return returned
            return self.follow.scalar(refs[0])
        storages = [each.untyped_storage() for each in operands]
        if not changes and all(each is None or each.untyped_storage() in storages for each in results):
            return returned  # A view that does not say so.
        if torch.Tag.dynamic_output_shape in op.tags and not is_exact:
            self.depends_on_errors |= op is not aten.index.Tensor or any(each.dtype == torch.bool for each in operands)
        self.note(op, args, kwargs, refs, named_refs, results)
        return returned

    def note(self, op: Any, args: Any, kwargs: Any, refs: Any, named_refs: Any, results: list[Any]) -> None:
        kind = kind_of(op, args, kwargs, list(leaves_of((args, kwargs), Tensor)), results)
        step = Step(op, name_of(op), kind, refs, named_refs, [], op._schema.is_mutable, self.count)
        self.count += 1
        if kind is Kind.UNKNOWN:
            self.defaulted.add(self.within[0] if self.within else step.name)
        for result in results:
            if isinstance(result, Tensor):
                slot = refs[0].slot if step.in_place else self.new_slot(result)
                slot.sample = sample_of(result)
                self.describe(slot, step, args, kwargs, result)
            step.results.append(self.ref(result) if isinstance(result, Tensor) else None)
        if self.follow is None:
            self.steps.append(step)
            return
        self.follow.take(step)
        for result, ref in zip(results, step.results, strict=True):
            if ref and not ref.exact and not is_real(ref.dtype):
                result.copy_(self.follow.view(ref))

    @staticmethod
    def describe(slot: Slot, step: Step, args: Any, kwargs: Any, result: Tensor) -> None:
        """Says what the step leaves in a slot."""
        is_blank = step.name.endswith("_like") or step.name.startswith("new_")
        operands = [] if is_blank else list(step.operands())
        exact = all(each.exact for each in operands)
        unrounded = any(each.unrounded and each.dtype == result.dtype for each in operands)
        if step.kind is Kind.COMPARISON:
            narrow = [each.dtype for each in operands if is_half(each.dtype)]
            exact = exact and all(holds(dtype, each) for dtype in narrow for each in leaves_of(args, float))
        if step.kind is Kind.RANKING and not is_real(result.dtype):
            exact = False  # Even exact values may tie.
            slot.ranked_by = step
        elif step.kind in CHOICES:
            unrounded = unrounded and step.kind is Kind.RANKING
        elif not adds_no_error(step, args, kwargs, result):
            exact, unrounded = False, is_real(result.dtype)
        elif step.kind is not Kind.CAST:
            step.kind = Kind.MOVE
        if not step.in_place and step.name in ("_to_copy", "clone") and not is_real(result.dtype):
            source = operands[0]
            is_whole = result.numel() == source.slot.size and args[0].is_contiguous()
            slot.ranked_by = source.slot.ranked_by if is_whole and result.dtype != torch.bool else None
        elif step.in_place:
            slot.ranked_by = None
        slot.exact &= exact
        slot.unrounded |= unrounded
        is_copy = step.name in ("clone", "_to_copy", "neg") and not any(each.slot.is_mixed for each in operands)
        slot.is_mixed |= step.kind in (Kind.MOVE, Kind.CAST) and not is_copy
