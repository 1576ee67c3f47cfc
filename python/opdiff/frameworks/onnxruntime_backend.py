"""ONNX Runtime's CPU provider as a backend. It has no backward pass, and copies an input that is not contiguous."""

import functools
import os

import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from ..call import current_call
from ..errors import Unsupported, supported_if
from ..graphs.onnx_form import graph_kernels
from ..kernel import Backend, Kernel
from . import onnx_attention, onnx_layers, onnx_tensors, onnx_windows
from .onnx_node import Array, Engine
from .promotion import OPERANDS, with_promotion
from .shortcuts import ATTENTIONS

# Its Python interface takes no bf16.
DTYPES = ("f64", "f32", "f16", "i64", "i32", "bool")
# Of its norms, only BatchNormalization has PyTorch's output dtype with parameters of another dtype than the data.
MIXING = (*OPERANDS, "batch_norm")
# Several nodes in a row, each with an f16 result.
SHORTCUTS = {
    "rotary_embedding": ("half_intermediates",),
    **dict.fromkeys(("add", "sub", "index_add", "rsqrt", "silu", "swiglu", "var"), ("half_arithmetic",)),
    **dict.fromkeys(("linear", "spatial_transformer", *ATTENTIONS), ("half_intermediates",)),
}


def session_of(model: onnx.ModelProto, optimizes: bool) -> onnxruntime.InferenceSession:
    """A graph's algorithm is the operators that ONNX Runtime has made of it."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # The reference needs the cores next.
    options.log_severity_level = 3
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    with open(os.memfd_create("optimized"), "rb") as file:
        if current_call().op == "graph":
            options.optimized_model_filepath = f"/proc/self/fd/{file.fileno()}"
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        if optimized := file.read():
            operators = {each.op_type for each in onnx.load_from_string(optimized).graph.node}
            current_call().algorithm(", ".join(sorted(operators)))
    return session


def run_model(model: onnx.ModelProto, feed: dict[str, Array], optimizes: bool) -> list[Array]:
    operators = " or ".join(sorted({each.op_type for each in model.graph.node}))
    try:
        return list(session_of(model, optimizes).run(None, feed))
    except errors.NotImplemented as error:
        raise Unsupported(f"ONNX Runtime has no {operators} for this dtype or these arguments") from error
    except errors.RuntimeException as error:
        supported_if("data type is not supported" not in str(error), f"ONNX Runtime has no {operators} for this dtype")
        raise


def load(option: str, strict: bool) -> Backend:
    Engine.current = Engine(functools.partial(run_model, optimizes=option != "unoptimized"))
    ops = with_promotion(onnx_tensors.OPS | onnx_windows.OPS | onnx_layers.OPS | onnx_attention.OPS)
    kernels = [
        Kernel(
            op,
            function,
            dtypes=DTYPES,
            declares=SHORTCUTS.get(op, ()),
            features=("mixed_dtypes",) if op in MIXING else onnx_attention.FEATURES if op in ATTENTIONS else (),
        )
        for op, function in ops.items()
    ]
    return Backend(kernels + graph_kernels(DTYPES), {"onnxruntime": onnxruntime.__version__, "onnx": onnx.__version__})
