"""The numeric shortcuts that PyTorch takes. The judge ignores those that do not apply to a case's dtype."""

from collections.abc import Iterator

import torch

from ..call import Call
from ..kernel import Device

CONVOLUTIONS = ("conv", "conv_transpose")
PRODUCTS = ("matmul", "linear", "affine_grid", "spatial_transformer", "scaled_dot_product_attention")


def turn_off_shortcuts() -> None:
    """Those that have a switch."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


def shortcuts(call: Call, device: Device) -> Iterator[str]:
    if device == "cuda":
        yield from gpu_shortcuts(call.op)


def gpu_shortcuts(op: str) -> Iterator[str]:
    cublas = torch.backends.cuda.matmul
    if op in CONVOLUTIONS and torch.backends.cudnn.enabled:
        yield "transform"  # cuDNN's heuristics may choose FFT or Winograd, and PyTorch has no switch for that.
        if torch.backends.cudnn.allow_tf32:
            yield "tf32"
    elif op in CONVOLUTIONS + PRODUCTS and cublas.allow_tf32:
        yield "tf32"
    if op in CONVOLUTIONS + PRODUCTS and cublas.allow_fp16_reduced_precision_reduction:
        yield "half_intermediates"
