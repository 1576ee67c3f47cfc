"""Four of Liger's Triton kernels, as published, each against plain PyTorch:

    pip install liger-kernel==0.6.4
    TRITON_INTERPRET=1 pytest examples/liger.py

That runs them on the CPU, in f32 and f16. Triton's interpreter gets bf16 arithmetic wrong.
"""

import os
from typing import Any

import pytest
import torch
import torch.nn.functional as F
import triton.language as tl
from liger_kernel.ops import rms_norm as norm_kernels
from liger_kernel.transformers import functional as liger
from torch import Tensor

import opdiff

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
pytestmark = pytest.mark.parametrize("dtype", [torch.float32, torch.float16])


def randn(*shape: int, dtype: torch.dtype) -> Tensor:
    return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=True)


def liger_rms_norm(x: Tensor, weight: Tensor, eps: float) -> Any:
    if DEVICE == "cpu":  # The interpreter has no libdevice.
        norm_kernels.rsqrt = lambda value: tl.rsqrt(value)
    return liger.liger_rms_norm(x, weight, eps)


def test_rms_norm(dtype: torch.dtype) -> None:
    def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
        return weight * F.rms_norm(x.float(), weight.shape, eps=eps).to(dtype)

    args = randn(5, 100, dtype=dtype), randn(100, dtype=dtype), 1e-6
    opdiff.check(liger_rms_norm, reference=rms_norm, args=args, overwrites="grad_output")


def test_rotary(dtype: torch.dtype) -> None:
    def rotary(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
        return [x * cos + torch.cat([-x[..., 8:], x[..., :8]], -1) * sin for x in (q, k)]

    angles = randn(1, 5, 8, dtype=dtype).detach().repeat(1, 1, 2)
    args = *(randn(2, 5, heads, 16, dtype=dtype).transpose(1, 2) for heads in (4, 2)), angles.cos(), angles.sin()
    opdiff.check(liger.liger_rope, reference=rotary, args=args, overwrites=["q", "k"])


def test_swiglu(dtype: torch.dtype) -> None:
    args = randn(5, 100, dtype=dtype), randn(5, 100, dtype=dtype)
    opdiff.check(liger.liger_swiglu, reference=lambda a, b: F.silu(a) * b, args=args, overwrites=["a", "b"])


def test_cross_entropy(dtype: torch.dtype) -> None:
    args = randn(5, 100, dtype=dtype), torch.tensor([3, 99, -100, 0, 41], device=DEVICE)
    opdiff.check(liger.liger_cross_entropy, reference=F.cross_entropy, args=args, overwrites="input")
