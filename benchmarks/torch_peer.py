"""What a PyTorch user does with a case today: make inputs, run the op, and compare with a float64 run on the CPU."""

import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from built import PACKAGES
from torch import Tensor

sys.path.insert(0, str(PACKAGES))
from opdiff.frameworks.torch_ops import OPS
from opdiff.frameworks.torch_shortcuts import turn_off_shortcuts

Case = dict[str, Any]
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
# The input that holds indices, and the input and axis that they index.
INDICES = {"embedding": ("input", "weight", 0), "cross_entropy": ("target", "input", 1)}


def sizes_of(case: Case, written: list[Any]) -> list[int]:
    """Of the case files' expressions, only products are read."""
    named = case.get("sizes", {})
    return [math.prod(int(named.get(factor, factor)) for factor in str(size).split("*")) for size in written]


def operand(case: Case, name: str, device: str) -> Tensor:
    written = case["inputs"][name]
    spec = written if isinstance(written, dict) else {"shape": written}
    shape, dtype = sizes_of(case, spec["shape"]), DTYPES[case.get("dtype", "f32")]
    if (indices := INDICES.get(case["op"])) and name == indices[0]:
        indexed = case["inputs"][indices[1]]
        count = sizes_of(case, indexed["shape"] if isinstance(indexed, dict) else indexed)[indices[2]]
        return torch.randint(count, shape, device=device)
    if "strides" in spec:
        tensor = torch.empty_strided(shape, sizes_of(case, spec["strides"]), dtype=dtype, device=device)
    elif spec.get("layout") == "transposed":
        tensor = torch.empty([*shape[:-2], shape[-1], shape[-2]], dtype=dtype, device=device).mT
    elif spec.get("layout") == "channels_last":
        tensor = torch.empty([shape[0], *shape[2:], shape[1]], dtype=dtype, device=device).movedim(-1, 1)
    else:
        tensor = torch.empty(shape, dtype=dtype, device=device)
    fill = spec.get("fill", {})
    if fill.get("kind") == "uniform":
        return tensor.uniform_(fill["low"], fill["high"])
    return tensor.normal_(fill.get("mean", 0), fill.get("std", 1))


class Peer:
    def __init__(self, case: Case, device: str) -> None:
        self.case, self.device = case, device
        self.inputs = {name: operand(case, name, device) for name in case["inputs"]}
        backward = case.get("backward") or []
        floats = [name for name, tensor in self.inputs.items() if tensor.is_floating_point()]
        self.wanted: list[str] = floats if backward is True else backward
        self.upstream = torch.randn_like(self.forward(self.inputs)[0]) if self.wanted else None

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, list[Tensor]]:
        leaves = {name: inputs[name].detach().requires_grad_() for name in self.wanted}
        output = OPS[self.case["op"]](**(inputs | leaves), **self.case.get("attrs", {}))
        return output[0] if isinstance(output, tuple) else output, list(leaves.values())

    def results(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        output, leaves = self.forward(inputs)
        if self.upstream is None:
            return [output]
        return [output.detach(), *torch.autograd.grad(output, leaves, self.upstream.to(output))]

    def verdict(self) -> bool:
        wide = {
            name: tensor.to("cpu", torch.float64 if tensor.is_floating_point() else tensor.dtype)
            for name, tensor in self.inputs.items()
        }
        pairs = zip(self.results(self.inputs), self.results(wide), strict=True)
        closeness = [torch.allclose(got.to(right), right, rtol=1e-3, atol=1e-3) for got, right in pairs]
        return all(closeness)

    def kernel_seconds(self, budget: float = 0.25) -> dict[str, float]:
        """The median of each pass, by the method of `opdiff bench`."""
        samples: dict[str, list[float]] = {"forward": [], "backward": []}
        start = time.perf_counter()
        while len(samples["forward"]) < 6 or time.perf_counter() - start < budget:
            output, leaves = self.timed(samples["forward"], self.forward, self.inputs)
            if leaves:
                self.timed(samples["backward"], torch.autograd.grad, output, leaves, self.upstream)
        return {name: statistics.median(seconds[1:]) for name, seconds in samples.items() if seconds}

    def timed(self, samples: list[float], work: Callable[..., Any], *arguments: Any) -> Any:
        if self.device == "cpu":
            start = time.perf_counter()
            result = work(*arguments)
            samples.append(time.perf_counter() - start)
            return result
        first, last = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        torch.zeros(256 << 20, dtype=torch.uint8, device=self.device)
        first.record()
        result = work(*arguments)
        last.record()
        last.synchronize()
        samples.append(first.elapsed_time(last) / 1e3)
        return result


def has_gpu() -> bool:
    return torch.cuda.is_available()


def wait_for_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def start_gpu(device: str) -> None:
    """So that no time includes making CUDA's context."""
    torch.zeros(1, device=device)


def spare_gpu() -> None:
    """Gives back the memory that PyTorch keeps, since opdiff's turn is next."""
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()


def seconds_of(work: Callable[[], object]) -> float:
    wait_for_gpu()
    start = time.perf_counter()
    work()
    wait_for_gpu()
    return time.perf_counter() - start


def verdict_seconds(case: Case, device: str) -> tuple[float, float]:
    """The better of two runs, and apart from that the time to make the inputs."""
    start_gpu(device)
    making = seconds_of(lambda: [operand(case, name, device) for name in case["inputs"]])
    peer = Peer(case, device)
    return min(seconds_of(peer.verdict) for _ in range(2)), making


def loop_seconds(cases: list[Case], device: str) -> float:
    """All in this process, so with no isolation."""

    def check_all() -> None:
        for case in cases:
            peer = Peer(case, device)
            on_host = {name: tensor.cpu() for name, tensor in peer.inputs.items()}
            torch.testing.assert_close(peer.results(peer.inputs)[0].cpu(), peer.results(on_host)[0])

    start_gpu(device)
    return seconds_of(check_all)


def tanh_seconds(elements: int, device: str) -> float:
    """Every element is compared in f32, since the float64 run of 2^32 would take 64 GiB."""

    def check() -> None:
        given = torch.randn(elements, device=device)
        got, on_host = given.tanh().cpu(), given.cpu()
        for part, of in zip(got.split(1 << 26), on_host.split(1 << 26), strict=True):
            torch.testing.assert_close(part, of.tanh())

    start_gpu(device)
    return seconds_of(check)


def use_full_precision() -> None:
    """As `--strict` asks of a backend."""
    turn_off_shortcuts()
