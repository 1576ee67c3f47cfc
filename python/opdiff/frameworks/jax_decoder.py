"""A decoder's ops. JAX has no function for any of them, so each is the few calls that a model makes."""

from typing import Any

from jax import Array, lax, nn
from jax import numpy as jnp

from .decoder import gate_and_up, require_rows, turned
from .jax_layers import rms_norm, wide
from .translation import Table, narrower

OPS = Table()


@OPS.op
def rotary_embedding(input: Array, **arguments: Any) -> Any:
    return turned(jnp, input, **arguments).astype(input.dtype)


@OPS.op
def swiglu(input: Array, other: Array | None, alpha: float) -> Any:
    gate, up = gate_and_up(input, other)
    return (nn.silu(gate) if alpha == 1 else gate * nn.sigmoid(alpha * gate)) * up


@OPS.op
def add_rms_norm(input: Array, residual: Array, weight: Array | None, eps: float) -> dict[str, Array]:
    require_rows(input, weight)
    narrower(input.shape == residual.shape and input.dtype == residual.dtype, "addends that broadcast or promote")
    total = input + residual
    return {"output": rms_norm(total, weight, input.shape[-1:], eps), "sum": total}


@OPS.op
def topk_routing(
    input: Array, bias: Array | None, k: int, score: str, renormalize: bool, sorted: bool
) -> tuple[Array, Array]:
    require_rows(input, bias)
    narrower(k != 0, "taking no expert")
    scores = nn.softmax(wide(input)) if score == "softmax" else nn.sigmoid(wide(input))
    narrower(score in ("softmax", "sigmoid"), "any function of the logits")
    _, indices = lax.top_k(scores if bias is None else scores + bias, k)
    values = jnp.take_along_axis(scores, indices, -1)
    return values / values.sum(-1, keepdims=True) if renormalize else values, indices.astype(jnp.int64)
