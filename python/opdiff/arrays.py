"""How lent memory becomes each library's arrays, and how its results get back."""

import ctypes
import importlib
from collections.abc import Callable
from typing import Any

from .errors import Unsupported, supported_if
from .loan import UINT16, Loan

MOST_CACHED = 256 << 20
Pullback = Callable[[Any], list[Any]]
"""From the upstream gradient to those of the inputs."""


def imported(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Unsupported(f"{error.name} is not installed") from error


class Arrays:
    module: str
    devices: tuple[str, ...] = ("cpu", "cuda")
    writable = True

    def __init__(self, on_gpu: bool) -> None:
        self.library = imported(self.module)
        self.facts = {self.module: str(self.library.__version__)}
        self.configure(on_gpu)

    def configure(self, on_gpu: bool) -> None:
        """Raises Unsupported if the library cannot use the device."""

    def trim_cache(self) -> None:
        """Gives back the GPU memory that the library kept from a large case, which the next one's buffers may need."""

    def wrap(self, loan: Loan) -> Any:
        return self.library.from_dlpack(loan.dlpack())

    def store(self, loan: Loan, value: Any) -> None:
        self.library.copyto(self.wrap(loan), value)

    def differentiate(self, function: Callable[..., dict[str, Any]], inputs: list[Any]) -> tuple[Any, Pullback]:
        """Runs a function whose first result is the one to differentiate."""
        raise NotImplementedError


class NumpyArrays(Arrays):
    module = "numpy"
    devices = ("cpu",)

    def wrap(self, loan: Loan) -> Any:
        if loan.dtype != "bf16":
            return super().wrap(loan)
        return self.library.from_dlpack(loan.dlpack(UINT16)).view(imported("ml_dtypes").bfloat16)


class CupyArrays(Arrays):
    module = "cupy"
    devices = ("cuda",)

    def trim_cache(self) -> None:
        if (pool := self.library.get_default_memory_pool()).total_bytes() > MOST_CACHED:
            pool.free_all_blocks()

    def wrap(self, loan: Loan) -> Any:
        supported_if(loan.dtype != "bf16", "CuPy arrays are not offered in bf16")
        return super().wrap(loan)


class TorchArrays(Arrays):
    module = "torch"

    def configure(self, on_gpu: bool) -> None:
        if on_gpu:
            supported_if(self.library.cuda.is_available(), "PyTorch finds no GPU")
            self.facts["device"] = self.library.cuda.get_device_name()

    def trim_cache(self) -> None:
        cuda = self.library.cuda
        if cuda.is_initialized() and cuda.memory_reserved() > MOST_CACHED:
            cuda.empty_cache()

    def store(self, loan: Loan, value: Any) -> None:
        self.wrap(loan).copy_(self.library.as_tensor(value).detach())

    def differentiate(self, function: Callable[..., dict[str, Any]], inputs: list[Any]) -> tuple[Any, Pullback]:
        leaves = [each.detach().requires_grad_() for each in inputs]
        results = function(*leaves)
        first = next(iter(results.values()))

        def pullback(upstream: Any) -> list[Any]:
            # The pass may be repeated, and an input that the result does not depend on has a gradient of zero.
            return list(self.library.autograd.grad(first, leaves, upstream, retain_graph=True, materialize_grads=True))

        return results, pullback


class JaxArrays(Arrays):
    module = "jax"
    writable = False

    def configure(self, on_gpu: bool) -> None:
        self.host = NumpyArrays(on_gpu=False)
        self.library.config.update("jax_enable_x64", True)  # Or f64 and i64 inputs would be narrowed on the way in.
        if not on_gpu:
            self.library.config.update("jax_platforms", "cpu")
            return
        try:
            self.facts["device"] = self.library.devices("gpu")[0].device_kind
        except RuntimeError as error:
            raise Unsupported("JAX finds no GPU") from error

    def wrap(self, loan: Loan) -> Any:
        if loan.is_contiguous and loan.address % 256 == 0:
            return self.library.numpy.from_dlpack(loan.dlpack())
        supported_if(not loan.on_gpu, "a JAX array has neither strides nor an offset")
        return self.library.device_put(self.host.wrap(loan).copy())

    def store(self, loan: Loan, value: Any) -> None:
        if not loan.on_gpu:
            return self.host.store(loan, value)
        # JAX cannot write to memory that it does not own.
        dense = self.host.library.ascontiguousarray(value)
        copy = ctypes.CDLL("libcuda.so.1").cuMemcpyHtoD_v2
        copy.argtypes = [ctypes.c_uint64, ctypes.c_void_p, ctypes.c_size_t]
        if status := copy(loan.address, dense.ctypes.data, dense.nbytes):
            raise RuntimeError(f"copying {loan.name} failed with CUDA's error {status}")

    def differentiate(self, function: Callable[..., dict[str, Any]], inputs: list[Any]) -> tuple[Any, Pullback]:
        def first_and_all(*leaves: Any) -> tuple[Any, Any]:
            results = function(*leaves)
            return next(iter(results.values())), results

        _, pullback, results = self.library.vjp(first_and_all, *inputs, has_aux=True)
        return results, lambda upstream: list(pullback(upstream))


LIBRARIES: dict[str, type[Arrays]] = {each.module: each for each in (NumpyArrays, TorchArrays, CupyArrays, JaxArrays)}
