"""Which of a case's inputs and attrs go to which of a function's parameters."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

from .errors import Unsupported
from .kernel import Function, listed
from .program import Signature

Parameter = inspect.Parameter


def grouped(inputs: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Gathers tensors_0, tensors_1 and so on into the list `tensors`."""
    result: dict[str, Any] = {}
    for name in sorted(inputs, key=lambda name: (len(name), name)):
        stem = name.rpartition("_")[0]
        if name not in names and stem in names:
            result.setdefault(stem, []).append(inputs[name])
        else:
            result[name] = inputs[name]
    return result


def parameters_of(function: Function) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # A built-in that does not say.
        return [Parameter("inputs", Parameter.VAR_POSITIONAL)]


class Binding:
    """A parameter gets the value of its name. One with a name of its own gets the op's input at its position."""

    def __init__(self, function: Function, signature: Signature, extras: Collection[str] = ()) -> None:
        self.function, self.signature = function, signature
        self.by_name: dict[str, Parameter] = {}
        self.takes_all = False
        known = {*signature.inputs, *signature.defaults, *extras}
        named = {parameter.name for parameter in parameters_of(function)}
        unnamed = [name for name in signature.inputs if name not in named]
        self.rest: list[str] = []
        for parameter in parameters_of(function):
            if parameter.kind is Parameter.VAR_KEYWORD:
                self.takes_all = True
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                self.rest, unnamed = unnamed, []
            elif parameter.name in known or (parameter.default is Parameter.empty and unnamed):
                source = parameter.name if parameter.name in known else unnamed.pop(0)
                self.by_name[source] = parameter
            elif parameter.default is Parameter.empty:
                raise TypeError(f"the parameter {parameter.name!r} is none of the op's: {', '.join(sorted(known))}")

    def require_all(self, values: Mapping[str, Any]) -> None:
        """Declines a case that means something that the function would not hear of."""
        for name, value in values.items():
            if self.takes_all or name in self.by_name or name in self.rest:
                continue
            default = listed(self.signature.defaults.get(name))
            if listed(value) != (default * len(listed(value)) if len(default) == 1 else default) or value is None:
                raise Unsupported(f"the function has no parameter {name!r}")

    def __call__(self, values: Mapping[str, Any]) -> Any:
        positional, keywords = [], {}
        for source, parameter in self.by_name.items():
            value = values.get(source, None if parameter.default is Parameter.empty else parameter.default)
            if parameter.kind is Parameter.POSITIONAL_ONLY or (self.rest and parameter.kind < Parameter.VAR_POSITIONAL):
                positional.append(value)
            else:
                keywords[parameter.name] = value
        positional += [values.get(name) for name in self.rest]
        while self.rest and positional and positional[-1] is None:
            positional.pop()
        if self.takes_all:
            keywords |= {name: values[name] for name in values if name not in self.by_name and name not in self.rest}
        return self.function(*positional, **keywords)
