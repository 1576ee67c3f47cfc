"""ONNX Runtime's CPU provider as a backend. It has no backward pass, and copies an input that is not contiguous."""

import onnx
import onnxruntime

from ..kernel import Backend, Kernel
from . import onnx_layers, onnx_tensors, onnx_windows
from .promotion import OPERANDS, with_promotion

# Its Python interface takes no bf16.
DTYPES = ("f64", "f32", "f16", "i64", "i32", "bool")
# Of its norms, only BatchNormalization has PyTorch's output dtype with parameters of another dtype than the data.
MIXING = (*OPERANDS, "batch_norm")
# Several nodes in a row, each with an f16 result.
SHORTCUTS = {
    "rotary_embedding": ("half_intermediates",),
    **dict.fromkeys(("add", "sub", "index_add", "rsqrt", "silu", "swiglu", "var"), ("half_arithmetic",)),
    **dict.fromkeys(("linear", "spatial_transformer", "scaled_dot_product_attention"), ("half_intermediates",)),
}


def load(option: str, strict: bool) -> Backend:
    ops = with_promotion(onnx_tensors.OPS | onnx_windows.OPS | onnx_layers.OPS)
    kernels = [
        Kernel(
            op,
            function,
            dtypes=DTYPES,
            declares=SHORTCUTS.get(op, ()),
            features=("mixed_dtypes",) if op in MIXING else (),
        )
        for op, function in ops.items()
    ]
    return Backend(kernels, {"onnxruntime": onnxruntime.__version__, "onnx": onnx.__version__})
