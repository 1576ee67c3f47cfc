"""The numeric shortcuts that PyTorch takes. The judge ignores those that do not apply to a case's dtype.

An op is listed only where it was seen to need the shortcut: on a CPU with AVX2, or in results recorded on an H200.
A running sum in 16 bits is never declared, since it loses the whole of a long sum.
"""

from collections.abc import Iterator

import torch

from ..call import Call
from ..kernel import Device
from .shortcuts import ATTENTIONS, CONVOLUTIONS, PRODUCTS, Ops, listed_for

# Ops and derivatives that are written as several calls, each of which rounds its result.
COMPOSED = {
    "half_intermediates": Ops(
        always="""affine_grid conv_transpose index_add linear logsumexp rotary_embedding rsqrt spatial_transformer
        swiglu""",
        in_backward="""adaptive_avg_pool adaptive_max_pool add_rms_norm avg_pool cos embedding matmul max_pool mul pad
        sin""",
    ),
    "half_arithmetic": Ops(always="local_response_norm", in_backward="div erf logsumexp pow rsqrt sigmoid tanh var"),
}
KERNELS = {
    "cpu": {
        "half_intermediates": Ops(
            always="adaptive_avg_pool batch_norm col2im cross_entropy interpolate log_softmax softmax sum",
            in_backward="conv im2col layer_norm scaled_dot_product_attention varlen_attention",
        ),
        "half_arithmetic": Ops(always="grid_sample spatial_transformer"),
    },
    "cuda": {
        "half_intermediates": Ops(
            always="conv cumsum group_norm scatter_add", in_backward="batch_norm cross_entropy gather interpolate"
        ),
        "half_arithmetic": Ops(in_backward="grid_sample spatial_transformer"),
    },
}


def turn_off_shortcuts() -> None:
    """Those that have a switch."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


def shortcuts(call: Call, device: Device) -> Iterator[str]:
    yield from listed_for(call, COMPOSED) + listed_for(call, KERNELS[device])
    if call.op in ("add", "sub") and call.attrs["alpha"] != 1:
        yield "half_arithmetic"  # alpha itself is rounded.
    if call.op == "div" and "rounding_mode" in call.attrs:
        yield "half_intermediates"
    if call.op in ATTENTIONS:
        yield "half_operands"
        if call.backward and sums_stored_heads(call):
            yield "half_intermediates"
    if device == "cuda":
        yield from switched_shortcuts(call.op)


def sums_stored_heads(call: Call) -> bool:
    """An input that several heads share gets a 16-bit gradient from each."""
    axes = slice(1, 2) if call.op == "varlen_attention" else slice(-2)
    batches = {tuple(call.inputs()[name].shape[axes]) for name in ("query", "key", "value")}
    return len(batches) > 1 or "attn_mask" in call.gradients


def switched_shortcuts(op: str) -> Iterator[str]:
    cublas = torch.backends.cuda.matmul
    if op in CONVOLUTIONS and torch.backends.cudnn.enabled:
        yield "transform"  # cuDNN's heuristics may choose FFT or Winograd, and PyTorch has no switch for that.
        if torch.backends.cudnn.allow_tf32:
            yield "tf32"
    elif op in CONVOLUTIONS + PRODUCTS and cublas.allow_tf32:
        yield "tf32"
    # Attention that is not fused is computed in f32.
    if op in PRODUCTS and op not in ATTENTIONS and cublas.allow_fp16_reduced_precision_reduction:
        yield "half_intermediates"
