"""The worker of a .py file that is given to `--ops`. harness/worker/ops_protocol.hpp has the messages."""

import faulthandler
import inspect
import operator
import signal
import sys
import traceback
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _harness
from .definition import Definition, Shaped, defined
from .errors import Invalid, Unsupported
from .execution import by_name
from .host import Host, logged
from .kernel import Function, dtype_names
from .tables import LONG_NAMES
from .worker import import_file

Array = tuple[str, str, list[int], bytes]  # A name, a dtype, a shape, and the elements as doubles.


class Answer(NamedTuple):
    failure: str = ""
    invalid: bool = False
    arrays: Sequence[Array] = ()
    ops: Sequence[tuple[str, str, bool, str]] = ()


def call(function: Function, arguments: dict[str, Any]) -> Any:
    """A function gets the arguments that it names."""
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return function(**{name: value for name, value in arguments.items() if takes_all or name in parameters})


def form_of(given: Any, dtype: str) -> Shaped:
    if isinstance(given, Shaped):
        given, (dtype,) = given.shape, dtype_names(given.dtype)
    return Shaped(tuple(map(operator.index, given)), dtype)


def shapes_of(op: Definition, dtype: str, arrays: list[Array], arguments: dict[str, Any]) -> list[Array]:
    shapes = call(op.shapes, arguments | {name: Shaped(tuple(shape), own) for name, own, shape, _ in arrays})
    named = shapes if isinstance(shapes, Mapping) else {"output": shapes}
    forms = {name: form_of(shape, dtype) for name, shape in named.items()}
    return [(name, form.dtype, list(form.shape), b"") for name, form in forms.items()]


def values_of(
    op: Definition, step: str, arrays: list[Array], arguments: dict[str, Any], names: list[str]
) -> list[Array]:
    arguments |= {name: np.frombuffer(data).reshape(shape).astype(LONG_NAMES[own]) for name, own, shape, data in arrays}
    if step == "backward" and op.backward is not None:
        gradients = by_name(call(op.backward, arguments), names)
        named = {"grad_" + name.removeprefix("grad_"): value for name, value in gradients.items()}
    else:
        named = by_name(call(op.reference, arguments), ["output"])
    results = {name: np.asarray(value).astype(np.float64, casting="same_kind") for name, value in named.items()}
    return [(name, "f64", list(result.shape), result.tobytes()) for name, result in results.items()]


def answer(step: str, op: int, dtype: str, arrays: list[Array], attrs: dict[str, Any], parameters: list[str]) -> Answer:
    arguments = dict.fromkeys(parameters) | attrs
    try:
        if step == "shapes":
            return Answer(arrays=shapes_of(defined[op], dtype, arrays, arguments))
        return Answer(arrays=values_of(defined[op], step, arrays, arguments, parameters))
    except Invalid as error:
        return Answer(str(error) or "it gave no reason", invalid=True)
    except BaseException as error:  # Even sys.exit ends only the case.
        return Answer(f"it raised {logged(error)}")


def load_failure(error: BaseException) -> str:
    """On one line, with the place in the user's file."""
    if isinstance(error, (Unsupported, SyntaxError)):
        return str(error)
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
    return "".join(f"{each.filename}, line {each.lineno}: " for each in frames[:1]) + f"{type(error).__name__}: {error}"


def summary_of(op: Definition) -> str:
    return (inspect.getdoc(op.reference) or "").partition("\n")[0]


def load(file: str) -> Answer:
    try:
        import_file(file)
    except BaseException as error:
        return Answer(load_failure(error))
    ops = [(op.schema, summary_of(op), op.backward is not None, " ".join(op.upstreams)) for op in defined]
    return Answer("" if ops else "it has no function with @opdiff.defines", ops=ops)


def main() -> None:
    faulthandler.enable()
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    faulthandler.register(signal.SIGQUIT, chain=True)  # The runner ends a hang with it.
    Host.loading = True  # So that a `check` at the file's top level starts no run of its own.
    _harness.serve_ops(lambda: load(sys.argv[2]), answer)
