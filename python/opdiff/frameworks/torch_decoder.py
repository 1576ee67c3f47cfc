"""A decoder's ops. PyTorch has no function for any of them, so each is the few calls that a model makes."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .decoder import gate_and_up, require_rows, turned
from .translation import Table, narrower

OPS = Table()


def wide(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


@OPS.op
def rotary_embedding(input: Tensor, position_ids: Tensor | None, **arguments: Any) -> Any:
    if position_ids is not None:  # Unlike indexing, a lookup refuses a negative position.
        narrower(arguments["cos_cache"].shape == arguments["sin_cache"].shape, "tables of two shapes")
        for name in ("cos_cache", "sin_cache"):
            arguments[name] = functional.embedding(position_ids, arguments[name])
    return turned(torch, input, **arguments).to(input.dtype)


@OPS.op
def swiglu(input: Tensor, other: Tensor | None, alpha: float) -> Any:
    gate, up = gate_and_up(input, other)
    if alpha == 1:
        return functional.silu(gate) * up
    x = wide(gate)
    return (x * torch.sigmoid(alpha * x)).to(gate.dtype) * up


@OPS.op
def add_rms_norm(input: Tensor, residual: Tensor, weight: Tensor | None, eps: float) -> dict[str, Tensor]:
    require_rows(input, weight)
    narrower(input.shape == residual.shape and input.dtype == residual.dtype, "addends that broadcast or promote")
    total = input + residual
    return {"output": functional.rms_norm(total, input.shape[-1:], weight, eps), "sum": total}


@OPS.op
def topk_routing(
    input: Tensor, bias: Tensor | None, k: int, score: str, renormalize: bool, sorted: bool
) -> tuple[Tensor, Tensor]:
    require_rows(input, bias)
    narrower(k != 0, "taking no expert")
    scores = {"softmax": lambda x: torch.softmax(x, -1), "sigmoid": torch.sigmoid}[score](wide(input))
    indices = torch.topk(scores if bias is None else scores + bias, k, sorted=sorted).indices
    values = torch.gather(scores, -1, indices)
    return values / values.sum(-1, keepdim=True) if renormalize else values, indices
