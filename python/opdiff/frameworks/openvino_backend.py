"""OpenVINO's CPU plug-in as a backend. It gets the same ONNX models as ONNX Runtime, and has no backward pass."""

import importlib
import re
import sys
from typing import Any

import onnx

from ..call import current_call
from ..errors import Unsupported
from ..graphs.onnx_form import graph_kernels
from ..kernel import Backend, Kernel
from . import onnx_layers, onnx_tensors, onnx_windows
from .onnx_node import Array, Engine

# As OpenVINO is imported, its model converter reports that over the network. Neither it nor its client may load.
TELEMETRY = ("openvino.tools.ovc", "openvino_telemetry")
# It computes f64 in f32, and holds i64 in i32. NumPy has no bf16 to give it.
DTYPES = ("f32", "f16", "i32", "bool")
# How its ONNX reader says that it lacks an operator or an argument, and its plug-in that it lacks a kernel.
NO_KERNEL = re.compile(r"No conversion rule found|frontends/onnx/frontend/src/op/|Unsupported operation of type")
SOURCE_PLACE = re.compile(r"(Exception from|Check '.*?' failed at) \S+:\d+:")
# Without these, it computes f32 in 16 bits on a processor that is faster so.
SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY", "ENABLE_CPU_PINNING": False}
PLUMBING = {"Input", "Output", "Const", "Reorder", "Convert"}
# Several nodes in a row, each with an f16 result.
SHORTCUTS = {
    **dict.fromkeys(("add", "sub", "index_add", "rsqrt", "silu", "swiglu", "var"), ("half_arithmetic",)),
    **dict.fromkeys(("linear", "spatial_transformer"), ("half_intermediates",)),
}


def without_telemetry() -> Any:
    sys.modules.update(dict.fromkeys(TELEMETRY))  # type: ignore[arg-type]
    return importlib.import_module("openvino")


def run_model(core: Any, model: onnx.ModelProto, feed: dict[str, Array]) -> list[Array]:
    try:
        compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", SETTINGS)
        # It drops an input that nothing reads, and may rename one. A copy has none of the case's strides.
        results = compiled({port: feed[min(port.names & feed.keys())].copy() for port in compiled.inputs})
    except Exception as error:
        # Its first lines only name the source files that passed the error on.
        words = " ".join(SOURCE_PLACE.sub("", str(error).rpartition("detailed log:")[2]).split())
        raise (Unsupported if NO_KERNEL.search(str(error)) else RuntimeError)(words) from error
    if current_call().op == "graph":
        layers = {each.get_rt_info()["layerType"].astype(str) for each in compiled.get_runtime_model().get_ops()}
        current_call().algorithm(", ".join(sorted(layers - PLUMBING)))
    return [results[port] for port in compiled.outputs]


def load(option: str, strict: bool) -> Backend:
    openvino = without_telemetry()
    core = openvino.Core()
    Engine.current = Engine(lambda model, feed: run_model(core, model, feed), compiles=True)
    ops = onnx_tensors.OPS | onnx_windows.OPS | onnx_layers.OPS
    kernels = [Kernel(op, each, dtypes=DTYPES, declares=SHORTCUTS.get(op, ())) for op, each in ops.items()]
    kernels += graph_kernels(DTYPES, "half_arithmetic")  # It divides by a constant through its reciprocal in f16.
    return Backend(kernels, {"openvino": openvino.__version__, "onnx": onnx.__version__})
