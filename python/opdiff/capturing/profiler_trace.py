"""Cases from the trace that `torch.profiler.profile(record_shapes=True)` exports."""

import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ..errors import Invalid
from .step import NO_SUCH_OP, NotExpressed, applies_if
from .suite import Json, SuiteWriter
from .torch_calls import CONVERSIONS, OTHER_FORM, convert
from .torch_inputs import does_arithmetic, inputs_of, plain_attrs
from .torch_kinds import NO_ARITHMETIC, plain_name
from .torch_modules import OUTSIDE

BACKWARD = "autograd::engine::evaluate_function"
MODULE = "nn.Module: "
DTYPES = {"float": torch.float32, "double": torch.float64, "c10::Half": torch.float16, "c10::BFloat16": torch.bfloat16}
DTYPES |= {
    "long int": torch.int64,
    "long": torch.int64,
    "long long": torch.int64,
    "int": torch.int32,
    "bool": torch.bool,
}
SCALAR_TYPES = {5: torch.float16, 6: torch.float32, 7: torch.float64, 15: torch.bfloat16}
NOT_TENSORS = ("", "Scalar", "ScalarList", "GenericList", "TensorList")


@dataclass
class Event:
    name: str
    args: Json
    is_op: bool
    end: float
    parts: list["Event"] = field(default_factory=list)

    def all_within(self) -> Iterator["Event"]:
        yield self
        for part in self.parts:
            yield from part.all_within()


def outermost_events(trace: Sequence[Json]) -> list[Event]:
    """In the order of their starts, each with those that ran inside it."""
    kept = [
        each
        for each in trace
        if each.get("ph") == "X"
        and (each.get("cat") in ("cpu_op", "user_annotation") or each["name"].startswith(MODULE))
    ]
    outermost: list[Event] = []
    threads: dict[Any, list[Event]] = {}
    for each in sorted(kept, key=lambda each: (each["ts"], -each["dur"])):
        event = Event(each["name"], each.get("args", {}), each.get("cat") == "cpu_op", each["ts"] + each["dur"])
        stack = threads.setdefault((each.get("pid"), each.get("tid")), [])
        while stack and stack[-1].end <= each["ts"]:
            stack.pop()
        (stack[-1].parts if stack else outermost).append(event)
        stack.append(event)
    return outermost


def value_of(kind: str, shape: Any, strides: Any, text: str) -> Any:
    if kind == "TensorList":  # The trace does not have their dtypes, so they fit no op.
        return [torch.empty((), device="meta")]
    if kind in NOT_TENSORS:
        words = [word.strip() for word in text.strip("[]").split(",") if word]
        numbers = [word == "True" if word in ("True", "False") else number_in(word) for word in words]
        return numbers if kind == "ScalarList" else next(iter(numbers), None)
    dtype = DTYPES.get(kind, torch.complex64 if "float" in kind.lower() else torch.int16)
    if strides is None or len(strides) != len(shape):
        return torch.empty(shape, dtype=dtype, device="meta")
    return torch.empty_strided(shape, strides, dtype=dtype, device="meta")


def number_in(word: str) -> float | complex:
    return int(word) if word.lstrip("-").isdigit() else complex(word) if word.endswith("j") else float(word)


def values_of(event: Event) -> list[Any]:
    kinds = event.args.get("Input type", [])
    strides = event.args.get("Input Strides") or [None] * len(kinds)
    texts = event.args.get("Concrete Inputs") or [""] * len(kinds)
    values = [value_of(*each) for each in zip(kinds, event.args.get("Input Dims", []), strides, texts, strict=True)]
    # A Python number shows as a double with no axes. As an integer it takes the dtype of the tensor beside it.
    numbers = [kind == "double" and each.dim() == 0 for kind, each in zip(kinds, values, strict=True)]
    if sum(isinstance(each, torch.Tensor) for each in values) > sum(numbers):
        return [each.long() if is_number else each for each, is_number in zip(values, numbers, strict=True)]
    return values


@functools.cache
def schemas_of(name: str) -> list[Any]:
    return [each for each in torch._C._jit_get_schemas_for_operator(name) if "Tensor" in str(each)]


def fits(parameter: Any, value: Any) -> bool:
    kind = str(parameter.type)
    if value is None:
        return kind.startswith("Optional") or kind in ("str", "Tensor") or "List" in kind
    return ("Tensor" in kind) == isinstance(value, torch.Tensor) and ("List" in kind) == isinstance(value, list)


def arguments_of(event: Event, values: list[Any]) -> tuple[list[Any], Json]:
    """As the dispatcher would give them. A trace has no strings, so those have their defaults."""
    for schema in schemas_of(event.name):
        if len(schema.arguments) != len(values) or not all(map(fits, schema.arguments, values)):
            continue
        args: list[Any] = []
        kwargs: Json = {}
        for parameter, given in zip(schema.arguments, values, strict=True):
            value = given
            if "str" in str(parameter.type):
                applies_if(parameter.has_default_value(), f"its {parameter.name} is not in the trace")
                value = parameter.default_value
            elif "ScalarType" in str(parameter.real_type) and given is not None:
                value = SCALAR_TYPES.get(given, torch.int16)
            if not parameter.kwarg_only:
                args.append(value)
            elif not parameter.is_out:
                kwargs[parameter.name] = value
        return args, kwargs
    raise NotExpressed(OTHER_FORM)


class Reader:
    def __init__(self, writer: SuiteWriter, differentiated: set[int]) -> None:
        self.writer, self.differentiated = writer, differentiated

    def read(self, event: Event, layer: str) -> None:
        if event.name.startswith(BACKWARD):
            return
        if not event.is_op or "Input type" not in event.args or "::" not in event.name:
            if not event.is_op and not event.name.startswith("ProfilerStep"):
                layer = event.name.removeprefix(MODULE)
            for part in event.parts:
                self.read(part, layer)
            return
        name, values = plain_name(event.name.removeprefix("aten::")), values_of(event)
        args, kwargs = values, dict[str, Any]()
        try:
            applies_if(name in CONVERSIONS and name != "pad", NO_SUCH_OP)  # The kernel inside `pad` tells its mode.
            args, kwargs = arguments_of(event, values)
            step = convert(name, args, kwargs)
            inputs = inputs_of(step, self.writer)
        except NotExpressed as why:
            self.read_parts(event, name, layer, name in CONVERSIONS, does_arithmetic(name, args, kwargs), why)
            return
        entry = self.writer.add(name, layer, name not in NO_ARITHMETIC, step.op, inputs, plain_attrs(step))
        is_differentiated = any(each.args.get("Sequence number") in self.differentiated for each in event.all_within())
        if entry.case and is_differentiated and step.op != "argmax":
            entry.case["backward"] = True

    def read_parts(self, event: Event, name: str, layer: str, known: bool, counts: bool, why: NotExpressed) -> None:
        """An op that only calls others is counted through them."""
        if event.parts and event.name.startswith("aten::") and (name == "pad" or (not known and is_composed(event))):
            for part in event.parts:
                self.read(part, layer)
        else:
            self.writer.leave_out(name, layer, counts, why)


def is_composed(event: Event) -> bool:
    names = [each.name + (f".{each.overload_name}" if each.overload_name else "") for each in schemas_of(event.name)]
    known = filter(torch._C._dispatch_has_kernel, names)
    composed = [torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd") for name in known]
    has_arithmetic = any(plain_name(part.name.removeprefix("aten::")) not in NO_ARITHMETIC for part in event.parts)
    return all(composed) or (any(composed) and has_arithmetic)


def capture_trace(text: str, writer: SuiteWriter) -> None:
    try:
        events = outermost_events(json.loads(text, strict=False)["traceEvents"])
        if not any("Input Dims" in each.args for event in events for each in event.all_within()):
            raise Invalid("the trace has no shapes; profile with record_shapes=True")
        every = (each for event in events for each in event.all_within())
        numbers = {each.args.get("Sequence number") for each in every if each.name.startswith(BACKWARD)}
        reader = Reader(writer, {number for number in numbers if number is not None})
        for event in events:
            reader.read(event, OUTSIDE)
    except Invalid:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise Invalid(f"the trace is truncated, or is not as PyTorch's profiler writes it: {error!r}") from None
