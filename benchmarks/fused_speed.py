#!/usr/bin/env python3
"""Times a warm `opdiff.check` against a PyTorch reference, beside the eager run and `assert_close` that it replaces."""

import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from built import PACKAGES
from torch import Tensor, nn

sys.path.append(str(PACKAGES))
import opdiff

REPEATS = 3


def add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    total = x + residual
    wide = total.float()
    return weight * (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype), total


class Layer(nn.Module):
    """With the sizes of SmolLM2-135M: 576 features, 9 query heads, 3 key heads, and 1,536 hidden units."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.RMSNorm(576, 1e-5), nn.RMSNorm(576, 1e-5)
        sizes = [(576, 576), (576, 192), (576, 192), (576, 576), (576, 1536), (576, 1536), (1536, 576)]
        self.q, self.k, self.v, self.o, self.gate, self.up, self.down = (nn.Linear(*n, bias=False) for n in sizes)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        normed = self.first(x)
        q, k, v = (each(normed).unflatten(-1, (-1, 64)).transpose(1, 2) for each in (self.q, self.k, self.v))
        q, k = (each * cos + torch.cat([-each[..., 32:], each[..., :32]], -1) * sin for each in (q, k))
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + self.o(mixed.transpose(1, 2).flatten(2))
        normed = self.second(x)
        return x + self.down(F.silu(self.gate(normed)) * self.up(normed))  # type: ignore[no-any-return]


def least_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(label: str, function: Any, *args: Tensor) -> None:
    leaves = [each for each in (*args, *getattr(function, "parameters", list)()) if each.requires_grad]

    def results() -> list[Tensor]:
        outputs = function(*args)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return [*outputs, *(torch.autograd.grad(outputs, leaves, [y.detach() for y in outputs]) if leaves else ())]

    peer = least_seconds(lambda: torch.testing.assert_close(results(), results()))
    ours = least_seconds(lambda: opdiff.check(function, reference=function, args=args))
    print(f"| {label} | {ours:.2f} s | {peer:.4f} s | {ours / peer:.0f} |", flush=True)


def main() -> None:
    torch.manual_seed(0)

    def randn(*shape: int) -> Tensor:
        return torch.randn(shape, dtype=torch.bfloat16, requires_grad=True)

    print("| check, in bf16 | opdiff | `assert_close` | ratio |\n|---|---|---|---|")
    compare("one element, which is the cost of starting two workers", torch.neg, randn(1))
    compare(
        "add and RMS norm, 32 by 4096, forward and backward",
        add_rms_norm,
        randn(32, 4096),
        randn(32, 4096),
        randn(4096),
    )
    layer, tables = Layer().bfloat16(), (randn(64, 64).detach().cos(), randn(64, 64).detach().sin())
    compare("a decoder layer on 64 tokens, with all gradients", layer, randn(1, 64, 576), *tables)
    compare("the same, forward only", layer.requires_grad_(False), randn(1, 64, 576).detach(), *tables)


if __name__ == "__main__":
    main()
