"""The worker of a .py file that is given to `--ops`. harness/worker/ops_protocol.hpp has the messages."""

import contextlib
import faulthandler
import functools
import importlib
import inspect
import operator
import os
import re
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _harness
from .definition import Definition, Shaped, defined
from .errors import Invalid, Unsupported
from .execution import by_name
from .host import Host, logged
from .kernel import Function, dtype_names
from .loan import NARROW, NARROW_FLOATS
from .questions import Answer, Given, Question, Taken
from .tables import LONG_NAMES
from .worker import import_file

MOST_FOR_A_GUESS = (256 + 16 * (os.cpu_count() or 1)) << 20  # Bytes, with room for the stacks of a framework's threads.


def call(function: Function, arguments: dict[str, Any]) -> Any:
    """A function gets the arguments that it names."""
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters
    except ValueError:  # A built-in that does not say gets them all, in the schema's order.
        return function(*arguments.values())
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return function(**{name: value for name, value in arguments.items() if takes_all or name in parameters})


def form_of(given: Any, dtype: str) -> Shaped:
    if isinstance(given, Shaped):
        given, (dtype,) = given.shape, dtype_names(given.dtype)
    return Shaped(tuple(map(operator.index, given)), dtype)


def shapes_of(function: Function, dtype: str, arrays: list[Given], arguments: dict[str, Any]) -> list[Taken]:
    shapes = call(function, arguments | {name: Shaped(tuple(shape), own) for name, own, shape, _ in arrays})
    named = shapes if isinstance(shapes, Mapping) else {"output": shapes}
    forms = {name: form_of(shape, dtype) for name, shape in named.items()}
    return [(name, form.dtype, list(form.shape), b"", b"") for name, form in forms.items()]


def numbers_of(array: Given) -> Any:
    """A narrow dtype's values come in one that a reference can compute with."""
    _, dtype, shape, data = array
    wider = "float32" if dtype in NARROW_FLOATS else "int32" if dtype in NARROW else LONG_NAMES[dtype]
    return np.frombuffer(data).reshape(shape).astype(wider)


def values_of(
    op: Definition, step: str, arrays: list[Given], arguments: dict[str, Any], names: list[str]
) -> list[Taken]:
    arguments |= {array[0]: numbers_of(array) for array in arrays}
    if step == "backward" and op.backward is not None:
        gradients = by_name(call(op.backward, arguments), names)
        named = {"grad_" + name.removeprefix("grad_"): value for name, value in gradients.items()}
    else:
        named = by_name(call(op.reference, arguments), ["output"])
    results = {name: np.asarray(value).astype(np.float64, casting="same_kind") for name, value in named.items()}
    return [(name, "f64", list(result.shape), result.tobytes(), b"") for name, result in results.items()]


@contextlib.contextmanager
def memory_for(question: Question) -> Iterator[None]:
    """Limits what a guess may allocate."""
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    if question.is_guess and limits[0] == resource.RLIM_INFINITY:
        with open("/proc/self/statm") as file:
            held = int(file.read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (held + MOST_FOR_A_GUESS, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def recorded_answer(op: Definition, question: Question, arguments: dict[str, Any]) -> Answer:
    from .recording import answers

    updated = re.findall(r"Tensor(?:\[[^]]*\])?!\S*?(?:\[[^]]*\])?\??\s+(\w+)", op.schema)
    step = answers.shapes if question.step == "shapes" else answers.bounds
    with memory_for(question):
        return step(lambda inputs: call(op.reference, arguments | inputs), question, updated)


def defined_answer(question: Question) -> Answer:
    op, arguments = defined[question.op], dict.fromkeys(question.parameters) | question.attrs
    if op.shapes is None:
        return recorded_answer(op, question, arguments)
    if question.step == "shapes":
        return Answer(arrays=shapes_of(op.shapes, question.dtype, question.arrays, arguments))
    with memory_for(question):
        return Answer(arrays=values_of(op, question.step, question.arrays, arguments, question.parameters))


def graph_answer(question: Question) -> Answer:
    from .graphs import answers

    with memory_for(question):
        return answers.answer(question)


def answer(respond: Callable[[Question], Answer], *fields: Any) -> Answer:
    try:
        return respond(Question(*fields))
    except Invalid as error:
        return Answer(str(error) or "it gave no reason", invalid=True)
    except BaseException as error:  # Even sys.exit ends only the case.
        return Answer(f"it raised {logged(error)}")


def load_failure(error: BaseException) -> str:
    """On one line, with the place in the user's file."""
    if isinstance(error, (Invalid, Unsupported, SyntaxError)):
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
    ops = [
        (op.schema, summary_of(op), op.backward is not None, " ".join(op.upstreams), op.shapes is None)
        for op in defined
    ]
    return Answer("" if ops else "it has no function with @opdiff.defines", ops=ops)


def load_graph() -> Answer:
    try:
        importlib.import_module("opdiff.graphs.answers")
    except Exception as error:
        return Answer(f"a graph's reference needs PyTorch, which {sys.executable} cannot load: {error}")
    return Answer(ops=[("graph(str nodes)", "", False, "", True)])


def main() -> None:
    del os.environ["OMP_NUM_THREADS"]  # NumPy has read it, and PyTorch has yet to.
    if threads := os.environ.pop("OPDIFF_TORCH_THREADS"):
        os.environ["OMP_NUM_THREADS"] = threads
    faulthandler.enable()
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    faulthandler.register(signal.SIGQUIT, chain=True)  # The runner ends a hang with it.
    Host.loading = True  # So that a `check` at the file's top level starts no run of its own.
    if sys.argv[2] == "opdiff.graphs":
        _harness.serve_ops(load_graph, functools.partial(answer, graph_answer))
    else:
        _harness.serve_ops(lambda: load(sys.argv[2]), functools.partial(answer, defined_answer))
