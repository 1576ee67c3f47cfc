"""A fused Triton kernel, checked against the PyTorch function that it replaces:

    python examples/triton_add_rms_norm.py

With TRITON_INTERPRET=1, Triton runs it on the CPU.
"""

import os

import torch
import triton
import triton.language as tl
from torch import Tensor

import opdiff


def add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    total = x + residual
    return torch.nn.functional.rms_norm(total, weight.shape, weight, eps), total


# Triton's compiler reads the annotations too, and knows only its own types.
@triton.jit  # type: ignore[untyped-decorator]
def kernel(
    x: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    y: tl.tensor,
    total: tl.tensor,
    n: tl.tensor,
    eps: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * n + columns, columns < n
    row = tl.load(x + places, inside, 0).to(tl.float32) + tl.load(residual + places, inside, 0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / n + eps)
    tl.store(total + places, row, inside)
    tl.store(y + places, row * scale * tl.load(weight + columns, inside, 0).to(tl.float32), inside)


def fused_add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    x, residual = x.contiguous(), residual.contiguous()
    rows, n = x.shape
    y, total = torch.empty_like(x), torch.empty_like(x)
    kernel[(rows,)](x, residual, weight, y, total, n, eps, triton.next_power_of_2(n))
    return y, total


if __name__ == "__main__":
    device = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
    x, residual, weight = (torch.randn(shape, device=device).half() for shape in [(4, 200), (4, 200), (200,)])
    args = x, residual, weight, 1e-6
    print(opdiff.check(fused_add_rms_norm, reference=add_rms_norm, args=args, vary={"n": 200}))
