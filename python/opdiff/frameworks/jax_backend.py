"""JAX as a backend. Each case is one jitted function, as users would run it."""

import functools
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import jax
import numpy

from ..call import Call, current_call
from ..errors import supported_if
from ..kernel import Backend, Device, Function, Kernel
from ..loan import NARROW
from . import attention, jax_decoder, jax_layers, jax_products, jax_tensors, jax_windows
from .indices import INDEXING, has_bad_index
from .products import group_sizes_of
from .promotion import with_promotion
from .shortcuts import CONVOLUTIONS, PRODUCTS, Ops, listed_for
from .translation import narrower

WINDOWED = (*CONVOLUTIONS, "im2col", "col2im")  # JAX takes patches by a convolution.
# JAX computes in its operands' dtype, so a function of several primitives rounds after each. An op is listed only
# where it was seen to need the shortcut, on a CPU.
ROUNDING = {
    "half_intermediates": Ops(
        always="""affine_grid conv conv_transpose cumsum index_add interpolate linear
        logsumexp rotary_embedding scatter_add spatial_transformer""",
        in_backward="""add add_rms_norm cos embedding gather grid_sample maximum mul pad scaled_dot_product_attention
        sin sub where""",
    ),
    "half_operands": Ops(always="scaled_dot_product_attention"),
    "half_arithmetic": Ops(
        always="div elu gelu log_softmax sigmoid silu softmax softplus swiglu", in_backward="erf pow tanh"
    ),
}


def shortcuts(call: Call, device: Device) -> Iterator[str]:
    op = call.op
    yield from listed_for(call, ROUNDING)
    if device == "cuda" and op in PRODUCTS + WINDOWED:
        yield "tf32"
    if device == "cuda" and op in WINDOWED:
        yield "transform"  # XLA times cuDNN's algorithms, FFT and Winograd among them, and takes the fastest.


def require_indices_in_range(op: str, arguments: dict[str, Any]) -> None:
    """JAX defines a result for any index. Their values are out of reach once the function is traced."""
    if op == "grouped_mm":
        group_sizes_of(len(arguments["input"]), len(arguments["weight"]), arguments["group_sizes"])
    if op in INDEXING and arguments.get(INDEXING[op][0]) is not None:
        name = INDEXING[op][0]
        on_host = {name: numpy.asarray(arguments[name])}  # Or JAX would compile each comparison.
        narrower(not has_bad_index(op, arguments | on_host), "indices that are negative or past the end")


def jitted(function: Function, device: Device) -> Function:
    # JAX knows a compiled function by its identity, so the passes that `bench` repeats must share one.
    compiled: WeakKeyDictionary[Call, Function] = WeakKeyDictionary()

    @functools.wraps(function)
    def call(**arguments: Any) -> Any:
        case = current_call()
        case.declare(*shortcuts(case, device))
        attrs = {name: arguments.pop(name) for name in case.attrs if name in arguments}
        if case not in compiled:
            compiled[case] = jax.jit(functools.partial(function, **attrs))
        try:
            return compiled[case](**arguments)
        except ValueError as error:
            supported_if("is not supported by dot_general on" not in str(error), str(error))
            raise

    return call


def load(option: str, strict: bool) -> Backend:
    device: Device = "cuda" if option == "gpu" else "cpu"
    if strict:
        jax.config.update("jax_default_matmul_precision", "highest")
    ops = with_promotion(jax_tensors.OPS | jax_windows.OPS | jax_layers.OPS | jax_products.OPS | jax_decoder.OPS)
    kernel = functools.partial(
        Kernel, admit=require_indices_in_range, features=("mixed_dtypes", "out_dtype", *NARROW, *attention.FEATURES)
    )
    return Backend([kernel(op, jitted(each, device), "jax", device, "auto") for op, each in ops.items()])
