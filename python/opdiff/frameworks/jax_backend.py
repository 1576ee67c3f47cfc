"""JAX as a backend. Each case is one jitted function, as users would run it."""

import functools
from collections.abc import Iterator
from typing import Any

import jax

from ..call import current_call
from ..errors import supported_if
from ..kernel import Backend, Device, Function, Kernel
from . import jax_layers, jax_tensors, jax_windows

CONVOLUTIONS = ("conv", "conv_transpose", "im2col", "col2im")
PRODUCTS = ("matmul", "linear", "affine_grid", "spatial_transformer", "scaled_dot_product_attention", *CONVOLUTIONS)


def shortcuts(op: str, device: Device) -> Iterator[str]:
    if device == "cuda" and op in PRODUCTS and jax.config.jax_default_matmul_precision not in ("highest", "float32"):
        yield "tf32"
    if device == "cuda" and op in CONVOLUTIONS:
        yield "transform"  # XLA times cuDNN's algorithms, FFT and Winograd among them, and takes the fastest.


def jitted(function: Function, device: Device) -> Function:
    @functools.wraps(function)
    def call(**arguments: Any) -> Any:
        case = current_call()
        case.declare(*shortcuts(case.op, device))
        attrs = {name: arguments.pop(name) for name in case.attrs if name in arguments}
        try:
            return jax.jit(functools.partial(function, **attrs))(**arguments)
        except ValueError as error:
            supported_if("is not supported by dot_general on" not in str(error), str(error))
            raise

    return call


def load(option: str, strict: bool) -> Backend:
    device: Device = "cuda" if option == "gpu" else "cpu"
    if strict:
        jax.config.update("jax_default_matmul_precision", "highest")
    ops = jax_tensors.OPS | jax_windows.OPS | jax_layers.OPS
    return Backend([Kernel(op, jitted(function, device), "jax", device, "auto") for op, function in ops.items()])
