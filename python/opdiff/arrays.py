"""How lent memory becomes each library's arrays, and how its results get back."""

import ctypes
import importlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from .errors import Unsupported, supported_if
from .loan import NARROW_FLOATS, PACKED, UINT8, UINT16, Loan
from .tables import LONG_NAMES

MOST_CACHED = 256 << 20
Results = Callable[..., dict[str, Any]]
Pullback = Callable[[Mapping[str, Any]], list[Any]]
"""From the upstream gradients, by output, to those of the inputs."""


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

    def writable_view(self, loan: Loan) -> Any:
        return self.wrap(loan)

    def form_of(self, value: Any) -> tuple[Any, Sequence[int]]:
        """A result's dtype and shape."""
        return value.dtype, value.shape

    def store(self, loan: Loan, value: Any) -> None:
        self.library.copyto(self.wrap(loan), value)

    def changeable(self, input: Any) -> Any:
        """An input whose memory may be written during the case, as the library's differentiation needs it."""
        return input

    def differentiate(self, function: Results, inputs: list[Any], outputs: Collection[str]) -> tuple[Any, Pullback]:
        """Runs a function, of whose results `outputs` will get an upstream gradient."""
        raise NotImplementedError


class NumpyArrays(Arrays):
    module = "numpy"
    devices = ("cpu",)

    def wrap(self, loan: Loan) -> Any:
        """ml_dtypes has a byte for each 4-bit element, so those come as a copy."""
        array = self.writable_view(loan)
        if loan.dtype not in PACKED:
            return array
        pairs = self.library.stack([array & 15, array >> 4], -1)
        codes = pairs.reshape(*array.shape[:-1], 2 * array.shape[-1])[..., : loan.shape[-1]] if loan.shape else pairs[0]
        return self.library.array(codes).view(getattr(imported("ml_dtypes"), LONG_NAMES[loan.dtype]))

    def writable_view(self, loan: Loan) -> Any:
        if loan.dtype in PACKED or loan.dtype not in ("bf16", *NARROW_FLOATS):
            return super().wrap(loan)
        bits = self.library.from_dlpack(loan.dlpack(UINT16 if loan.dtype == "bf16" else UINT8))
        return bits.view(getattr(imported("ml_dtypes"), LONG_NAMES[loan.dtype]))

    def store(self, loan: Loan, value: Any) -> None:
        if loan.dtype not in PACKED:
            return super().store(loan, value)
        codes = self.library.atleast_1d(self.library.asarray(value)).view("uint8") & 15
        pairs = codes[..., ::2]
        pairs[..., : codes.shape[-1] // 2] |= codes[..., 1::2] << 4
        self.writable_view(loan)[...] = pairs.reshape(loan.stored[0])


class CupyArrays(Arrays):
    module = "cupy"
    devices = ("cuda",)

    def trim_cache(self) -> None:
        if (pool := self.library.get_default_memory_pool()).total_bytes() > MOST_CACHED:
            pool.free_all_blocks()

    def wrap(self, loan: Loan) -> Any:
        supported_if(loan.dtype not in ("bf16", *NARROW_FLOATS), f"CuPy arrays are not offered in {loan.dtype}")
        return super().wrap(loan)


class TorchArrays(Arrays):
    module = "torch"

    def configure(self, on_gpu: bool) -> None:
        passes = {"forward": staticmethod(lambda _, leaf: leaf.data), "backward": staticmethod(lambda _, grad: grad)}
        self.same_memory: Any = type("SameMemory", (self.library.autograd.Function,), passes)
        if on_gpu:
            supported_if(self.library.cuda.is_available(), "PyTorch finds no GPU")
            self.facts["device"] = self.library.cuda.get_device_name()

    def trim_cache(self) -> None:
        cuda = self.library.cuda
        if cuda.is_initialized() and cuda.memory_reserved() > MOST_CACHED:
            cuda.empty_cache()

    def wrap(self, loan: Loan) -> Any:
        if loan.dtype not in NARROW_FLOATS:
            return super().wrap(loan)
        name = LONG_NAMES[loan.dtype] + ("_x2" if loan.dtype in PACKED else "")
        supported_if(hasattr(self.library, name), f"this PyTorch has no {name}")
        return self.library.from_dlpack(loan.dlpack(UINT8)).view(getattr(self.library, name))

    def form_of(self, value: Any) -> tuple[Any, Sequence[int]]:
        if str(value.dtype).endswith("_x2") and value.ndim:
            return "e2m1", [*value.shape[:-1], 2 * value.shape[-1]]
        return super().form_of(value)

    def store(self, loan: Loan, value: Any) -> None:
        target, result = self.wrap(loan), self.library.as_tensor(value).detach()
        if loan.dtype in NARROW_FLOATS:
            target, result = target.view(self.library.uint8), result.view(self.library.uint8)
        target.copy_(result)

    def changeable(self, input: Any) -> Any:
        # PyTorch refuses to change a leaf, or a view of one, in place.
        return self.same_memory.apply(input) if input.requires_grad else input.detach()

    def differentiate(self, function: Results, inputs: list[Any], outputs: Collection[str]) -> tuple[Any, Pullback]:
        leaves = [each.detach().requires_grad_() for each in inputs]
        results = function(*leaves)

        def pullback(upstreams: Mapping[str, Any]) -> list[Any]:
            # With none that depends on the leaves, PyTorch says what is wrong.
            names = [name for name in outputs if results[name].requires_grad] or outputs
            ends, grads = [results[name] for name in names], [upstreams[name] for name in names]
            # An input that the result does not depend on has a gradient of zero.
            return list(self.library.autograd.grad(ends, leaves, grads, materialize_grads=True))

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
        if loan.is_contiguous and loan.address % 256 == 0 and loan.dtype not in PACKED:
            return self.library.numpy.from_dlpack(loan.dlpack())
        supported_if(not loan.on_gpu, "a JAX array has no strides, no offset and no packed elements")
        return self.library.device_put(self.host.wrap(loan).copy())

    def store(self, loan: Loan, value: Any) -> None:
        if not loan.on_gpu:
            return self.host.store(loan, value)
        supported_if(loan.dtype not in PACKED, "a JAX array on a GPU cannot be stored in 4 bits")
        # JAX cannot write to memory that it does not own.
        dense = self.host.library.ascontiguousarray(value)
        copy = ctypes.CDLL("libcuda.so.1").cuMemcpyHtoD_v2
        copy.argtypes = [ctypes.c_uint64, ctypes.c_void_p, ctypes.c_size_t]
        if status := copy(loan.address, dense.ctypes.data, dense.nbytes):
            raise RuntimeError(f"copying {loan.name} failed with CUDA's error {status}")

    def changeable(self, input: Any) -> Any:
        return input.copy()  # JAX counts on an array never changing.

    def differentiate(self, function: Results, inputs: list[Any], outputs: Collection[str]) -> tuple[Any, Pullback]:
        def chosen_and_all(*leaves: Any) -> tuple[Any, Any]:
            results = function(*leaves)
            return {name: results[name] for name in outputs if name in results}, results

        _, pullback, results = self.library.vjp(chosen_and_all, *inputs, has_aux=True)
        return results, lambda upstreams: list(pullback(upstreams))


LIBRARIES: dict[str, type[Arrays]] = {each.module: each for each in (NumpyArrays, TorchArrays, CupyArrays, JaxArrays)}
