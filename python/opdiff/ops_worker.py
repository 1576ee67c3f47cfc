"""The worker of a .py file that is given to `--ops`. harness/worker/ops_protocol.hpp has the messages."""

import faulthandler
import inspect
import json
import operator
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from .definition import Definition, Shaped, defined
from .errors import Invalid, Unsupported
from .execution import by_name
from .host import Host, logged
from .kernel import Function, dtype_names
from .worker import import_file

SOCKET_DESCRIPTOR = 3
LENGTH = struct.Struct("=I")
NUMPY_TYPES = {"f64": "float64", "f32": "float32", "i64": "int64", "i32": "int32", "bool": "bool"}
INTEGER, REAL, FLAG, TEXT = range(4)  # Attr::Kind

Results = list[tuple[str, Shaped, bytes]]


def send(link: BinaryIO, results: Results, **head: Any) -> None:
    arrays = [
        {"name": name, "dtype": form.dtype, "shape": form.shape, "count": len(data) // 8}
        for name, form, data in results
    ]
    text = json.dumps({"failure": "", "invalid": False, "ops": [], "arrays": arrays, **head}, ensure_ascii=False)
    message = b"".join([text.encode(errors="replace"), b"\0", *(data for _, _, data in results)])
    link.write(LENGTH.pack(len(message)) + message)
    link.flush()


def attr_value(attr: dict[str, Any]) -> Any:
    if attr["kind"] == TEXT:
        return attr["text"]
    values = [float(each) for each in attr["reals"]] if attr["kind"] == REAL else attr["integers"]
    return bool(values[0]) if attr["kind"] == FLAG else tuple(values) if attr["is_list"] else values[0]


def arguments_of(question: dict[str, Any], data: bytes) -> dict[str, Any]:
    arguments = {name: attr_value(attr) for name, attr in question["attrs"].items()}
    values = np.frombuffer(data)
    for array in question["arrays"]:
        if question["step"] == "shapes":
            arguments[array["name"]] = Shaped(tuple(array["shape"]), array["dtype"])
        else:
            part, values = np.split(values, [array["count"]])
            arguments[array["name"]] = part.reshape(array["shape"]).astype(NUMPY_TYPES[array["dtype"]])
    return dict.fromkeys(question["parameters"]) | arguments


def call(function: Function, arguments: dict[str, Any]) -> Any:
    """A function gets the arguments that it names."""
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return function(**{name: value for name, value in arguments.items() if takes_all or name in parameters})


def form_of(given: Any, dtype: str) -> Shaped:
    if isinstance(given, Shaped):
        given, (dtype,) = given.shape, dtype_names(given.dtype)
    return Shaped(tuple(map(operator.index, given)), dtype)


def results_of(op: Definition, question: dict[str, Any], arguments: dict[str, Any]) -> Results:
    if question["step"] == "shapes":
        shapes = call(op.shapes, arguments)
        named = shapes if isinstance(shapes, Mapping) else {"output": shapes}
        return [(name, form_of(shape, question["dtype"]), b"") for name, shape in named.items()]
    if question["step"] == "backward" and op.backward is not None:
        gradients = by_name(call(op.backward, arguments), question["parameters"])
        named = {"grad_" + name.removeprefix("grad_"): value for name, value in gradients.items()}
    else:
        named = by_name(call(op.reference, arguments), ["output"])
    arrays = {name: np.asarray(value).astype(np.float64, casting="same_kind") for name, value in named.items()}
    return [(name, Shaped(array.shape, "f64"), array.tobytes()) for name, array in arrays.items()]


def answer(link: BinaryIO, message: bytes) -> None:
    head, _, data = message.partition(b"\0")
    question = json.loads(head)
    try:
        results = results_of(defined[question["op"]], question, arguments_of(question, data))
    except Invalid as error:
        send(link, [], failure=str(error) or "it gave no reason", invalid=True)
    except BaseException as error:  # Even sys.exit ends only the case.
        send(link, [], failure=f"it raised {logged(error)}")
    else:
        send(link, results)


def load_failure(error: BaseException) -> str:
    """On one line, with the place in the user's file."""
    if isinstance(error, (Unsupported, SyntaxError)):
        return str(error)
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
    return "".join(f"{each.filename}, line {each.lineno}: " for each in frames[:1]) + f"{type(error).__name__}: {error}"


def main() -> None:
    file = sys.argv[2]
    connection = socket.socket(fileno=SOCKET_DESCRIPTOR)
    connection.set_inheritable(False)
    link: Any = connection.makefile("rwb")
    faulthandler.enable()
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    faulthandler.register(signal.SIGQUIT, chain=True)  # The runner ends a hang with it.
    Host.loading = True  # So that a `check` at the file's top level starts no run of its own.
    try:
        import_file(file)
    except BaseException as error:
        return send(link, [], failure=load_failure(error))
    ops = [
        {
            "schema": op.schema,
            "summary": (inspect.getdoc(op.reference) or "").partition("\n")[0],
            "has_backward": op.backward is not None,
        }
        for op in defined
    ]
    send(link, [], ops=ops, failure="" if ops else "it has no function with @opdiff.defines")
    while length := link.read(LENGTH.size):
        answer(link, link.read(*LENGTH.unpack(length)))
