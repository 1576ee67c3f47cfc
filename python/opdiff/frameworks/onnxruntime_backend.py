"""ONNX Runtime's CPU provider as a backend. It has no backward pass, and copies an input that is not contiguous."""

import ctypes
import functools
import os
import re
from typing import Any

import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from ..call import current_call
from ..errors import Unsupported, supported_if
from ..graphs.onnx_form import graph_kernels
from ..kernel import Backend, Kernel
from . import onnx_attention, onnx_layers, onnx_products, onnx_quantization, onnx_tensors, onnx_windows
from .onnx_node import FP8, Array, Engine
from .promotion import OPERANDS, with_promotion
from .shortcuts import ATTENTIONS

# Its Python interface takes no bf16.
DTYPES = ("f64", "f32", "f16", "i64", "i32", "bool")
CODES = (*FP8, "i8", "u8", "i4", "u4")
# Of its norms, only BatchNormalization has PyTorch's output dtype with parameters of another dtype than the data.
MIXING = (*OPERANDS, "batch_norm")
FEATURES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(MIXING, ("mixed_dtypes",)),
    **dict.fromkeys(ATTENTIONS, onnx_attention.FEATURES),
    **dict.fromkeys(("cast", *onnx_quantization.OPS), ("saturate", *CODES)),
}
# Several nodes in a row, each with an f16 result.
SHORTCUTS = {
    "quantize": ("half_intermediates",),  # ONNX divides in the scale's dtype.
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


def value_of(array: Array) -> Any:
    tensor = onnx.numpy_helper.from_array(array)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(array.shape, tensor.data_type)
    ctypes.memmove(value.data_ptr() if array.size else 0, tensor.raw_data, len(tensor.raw_data))
    return value


def array_of(value: Any) -> Array:
    size = value.tensor_size_in_bytes()
    data = ctypes.string_at(value.data_ptr(), size) if size else b""
    return onnx.numpy_helper.to_array(onnx.helper.make_tensor("", value.element_type(), value.shape(), data, raw=True))


def run_session(session: onnxruntime.InferenceSession, feed: dict[str, Array]) -> list[Array]:
    """Its Python interface takes and gives FP8 and 4-bit tensors only as bytes."""
    if not any(re.search("float8|int4", each.type) for each in (*session.get_inputs(), *session.get_outputs())):
        return list(session.run(None, feed))
    values = session.run_with_ort_values(None, {name: value_of(each) for name, each in feed.items()})
    return [array_of(each) for each in values]


def run_model(model: onnx.ModelProto, feed: dict[str, Array], optimizes: bool) -> list[Array]:
    operators = " or ".join(sorted({each.op_type for each in model.graph.node}))
    try:
        return run_session(session_of(model, optimizes), feed)
    except errors.NotImplemented as error:
        raise Unsupported(f"ONNX Runtime has no {operators} for this dtype or these arguments") from error
    except errors.RuntimeException as error:
        supported_if("data type is not supported" not in str(error), f"ONNX Runtime has no {operators} for this dtype")
        raise


def load(option: str, strict: bool) -> Backend:
    Engine.current = Engine(functools.partial(run_model, optimizes=option != "unoptimized"))
    ops = with_promotion(
        onnx_tensors.OPS | onnx_windows.OPS | onnx_layers.OPS | onnx_attention.OPS | onnx_quantization.OPS
    )
    kernels = [
        Kernel(
            op,
            function,
            dtypes=(*DTYPES, *CODES) if op == "cast" else DTYPES,
            declares=SHORTCUTS.get(op, ()),
            features=FEATURES.get(op, ()),
        )
        for op, function in ops.items()
    ]
    kernels += [Kernel(op, each, features=("i8", "u8", "i4", "u4")) for op, each in onnx_products.OPS.items()]
    return Backend(kernels + graph_kernels(DTYPES), {"onnxruntime": onnxruntime.__version__, "onnx": onnx.__version__})
