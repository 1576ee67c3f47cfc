"""Functions of the kind that people fuse into one kernel, each with slips that such kernels have.

A function takes its tensors and then `slip`, which is "" for the right one. `FUNCTIONS` has each one's inputs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, randn

Function = Callable[..., Any]


@dataclass(frozen=True)
class Fused:
    function: Function
    inputs: Callable[[], list[Tensor]]
    slips: list[str]


FUNCTIONS: dict[str, Fused] = {}


def fused(inputs: Callable[[], list[Tensor]], *slips: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FUNCTIONS[function.__name__] = Fused(function, inputs, list(slips))
        return function

    return register


def weight(outputs: int, inputs: int) -> Tensor:
    return randn(outputs, inputs) / inputs**0.5  # type: ignore[no-any-return]


def gain(size: int) -> Tensor:
    return 1 + randn(size) / 8


def normed(x: Tensor, w: Tensor, slip: str) -> Tensor:
    wide = x.float()
    terms = wide[..., :-1] if slip == "tail" else wide
    squares = terms.pow(2).sum(-1, keepdim=True) / (x.shape[-1] - (slip == "n-1"))
    return (wide * (squares + (1e-3 if slip == "eps" else 1e-6)).rsqrt()).to(x.dtype) * w


@fused(lambda: [randn(24, 200), randn(24, 200), gain(200)], "tail", "n-1", "eps")
def add_rms_norm(x: Tensor, residual: Tensor, w: Tensor, slip: str) -> tuple[Tensor, Tensor]:
    total = x + residual
    return normed(total, w, slip), total


@fused(lambda: [randn(24, 200), randn(24, 200), gain(200), randn(200)], "eps", "no bias")
def add_layer_norm(x: Tensor, residual: Tensor, w: Tensor, b: Tensor, slip: str) -> Tensor:
    return F.layer_norm(x + residual, x.shape[-1:], w, b * (slip != "no bias"), 1e-3 if slip == "eps" else 1e-5)


@fused(lambda: [randn(3, 8, 6, 7), gain(8), randn(8)], "groups", "eps")
def group_norm_silu(x: Tensor, w: Tensor, b: Tensor, slip: str) -> Tensor:
    return F.silu(F.group_norm(x, 1 if slip == "groups" else 2, w, b, 1e-3 if slip == "eps" else 1e-5))


@fused(lambda: [randn(2, 12, 96), randn(2, 1, 96) / 4, randn(2, 1, 96)], "unbiased", "no one")
def modulated_norm(x: Tensor, scale: Tensor, shift: Tensor, slip: str) -> Tensor:
    variance, mean = torch.var_mean(x, -1, correction=int(slip == "unbiased"), keepdim=True)
    return (x - mean) * (variance + 1e-6).rsqrt() * (scale + (slip != "no one")) + shift


@fused(lambda: [randn(24, 200), randn(24, 200)], "slope", "swapped")
def swiglu(gate: Tensor, up: Tensor, slip: str) -> Tensor:
    gate, up = (up, gate) if slip == "swapped" else (gate, up)
    return (gate * (1.05 * gate).sigmoid() if slip == "slope" else F.silu(gate)) * up


@fused(lambda: [randn(24, 200), randn(24, 200)], "exact gelu", "quick gelu")
def geglu(gate: Tensor, up: Tensor, slip: str) -> Tensor:
    if slip == "quick gelu":
        return gate * (1.702 * gate).sigmoid() * up
    return F.gelu(gate, approximate="none" if slip == "exact gelu" else "tanh") * up


@fused(lambda: [randn(24, 96), weight(80, 96), randn(80)], "tail", "tanh gelu")
def linear_gelu(x: Tensor, w: Tensor, b: Tensor, slip: str) -> Tensor:
    kept = x.shape[-1] - (slip == "tail")
    return F.gelu(F.linear(x[:, :kept], w[:, :kept], b), approximate="tanh" if slip == "tanh gelu" else "none")


@fused(lambda: [randn(24, 96), weight(128, 96), weight(96, 128)], "tail", "leaky")
def relu_mlp(x: Tensor, up: Tensor, down: Tensor, slip: str) -> Tensor:
    hidden = F.leaky_relu(x @ up.T) if slip == "leaky" else F.relu(x @ up.T)
    kept = len(up) - (slip == "tail")
    return hidden[:, :kept] @ down[:, :kept].T


@fused(lambda: [randn(24, 96), weight(160, 96), weight(160, 96), weight(96, 160)], "slope", "tail")
def gated_mlp(x: Tensor, gate: Tensor, up: Tensor, down: Tensor, slip: str) -> Tensor:
    kept = len(up) - (slip == "tail")
    return F.linear(swiglu(F.linear(x, gate), F.linear(x, up), slip)[:, :kept], down[:, :kept])


@fused(lambda: [randn(24, 96), weight(80, 96), weight(8, 96), weight(80, 8) / 8], "scale", "rank")
def lora(x: Tensor, w: Tensor, a: Tensor, b: Tensor, slip: str) -> Tensor:
    rank = len(a) - (slip == "rank")
    return x @ w.T + x @ a[:rank].T @ b[:, :rank].T * (1.9 if slip == "scale" else 2.0)


@fused(lambda: [randn(4, 24, 32), randn(24, 32).cos(), randn(24, 32).sin()], "sign", "position")
def rotary(x: Tensor, cos: Tensor, sin: Tensor, slip: str) -> Tensor:
    first, second = x.chunk(2, -1)
    turned = torch.cat([second if slip == "sign" else -second, first], -1)
    return x * cos + turned * (torch.cat([sin[:-1], sin[-2:-1]]) if slip == "position" else sin)


@fused(lambda: [randn(4, 24, 40) * 4], "mask", "scale")
def masked_softmax(scores: Tensor, slip: str) -> Tensor:
    hidden = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(2 if slip == "mask" else 1)
    return (scores * (0.255 if slip == "scale" else 0.25)).masked_fill(hidden, -torch.inf).softmax(-1)


@fused(lambda: [randn(2, 48, 32) for _ in range(3)], "mask", "scale", "last key")
def attention(q: Tensor, k: Tensor, v: Tensor, slip: str) -> Tensor:
    hidden = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).triu(2 if slip == "mask" else 1)
    hidden[:, -1] |= slip == "last key"
    scores = q @ k.mT / (q.shape[-1] - 2 * (slip == "scale")) ** 0.5
    return scores.masked_fill(hidden, -torch.inf).softmax(-1, dtype=torch.float32).to(v.dtype) @ v  # type: ignore[no-any-return]


@fused(lambda: [randn(1, 4, 48, 32), randn(1, 2, 48, 32), randn(1, 2, 48, 32)], "scale", "heads")
def grouped_attention(q: Tensor, k: Tensor, v: Tensor, slip: str) -> Tensor:
    k, v = (k.repeat(1, 2, 1, 1), v.repeat(1, 2, 1, 1)) if slip == "heads" else (k, v)
    scale = (q.shape[-1] - 2 * (slip == "scale")) ** -0.5
    return F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=scale, enable_gqa=True)


def labels() -> Tensor:
    return torch.randint(0, 150, (24,)).index_fill(0, torch.tensor([3]), -100)


@fused(lambda: [randn(24, 150) * 2, labels()], "count", "smoothing")
def cross_entropy(logits: Tensor, target: Tensor, slip: str) -> Tensor:
    total = F.cross_entropy(logits.float(), target, reduction="sum", label_smoothing=0.01 * (slip == "smoothing"))
    return total / (len(target) if slip == "count" else (target >= 0).sum())


@fused(lambda: [randn(24, 64) * 3, weight(150, 64), labels()], "no cap", "count")
def capped_loss(x: Tensor, head: Tensor, target: Tensor, slip: str) -> Tensor:
    logits = x @ head.T
    return cross_entropy(logits if slip == "no cap" else (logits / 30).tanh() * 30, target, slip)  # type: ignore[no-any-return]


@fused(lambda: [randn(24, 150), randn(24, 150)], "tail", "reversed")
def divergence(student: Tensor, teacher: Tensor, slip: str) -> Tensor:
    p, q = teacher.log_softmax(-1), student.log_softmax(-1)
    p, q = (q, p) if slip == "reversed" else (p, q)
    return (p.exp() * (p - q))[:, : p.shape[-1] - (slip == "tail")].sum(-1)


@fused(lambda: [randn(24, 200), randn(24, 200)], "tail", "eps")
def cosine(a: Tensor, b: Tensor, slip: str) -> Tensor:
    lengths = a.norm(dim=-1) * b.norm(dim=-1) + (1.0 if slip == "eps" else 1e-8)
    return (a * b)[:, : a.shape[-1] - (slip == "tail")].sum(-1) / lengths  # type: ignore[no-any-return]


@fused(lambda: [randn(2, 16, 40), randn(16, 1, 4) / 2, randn(16)], "shifted", "no bias")
def causal_conv_silu(x: Tensor, w: Tensor, b: Tensor, slip: str) -> Tensor:
    padded = F.pad(x, (2, 1) if slip == "shifted" else (3, 0))
    return F.silu(F.conv1d(padded, w, b * (slip != "no bias"), groups=len(w)))


@fused(lambda: [randn(12, 64), randn(12, 64)], "start", "decay")
def gated_scan(x: Tensor, gates: Tensor, slip: str) -> Tensor:
    state, states = x[0] * (0.05 if slip == "start" else 0), []
    for value, gate in zip(x, gates.sigmoid(), strict=True):
        state = state * gate * (0.98 if slip == "decay" else 1) + value
        states.append(state)
    return torch.stack(states)


@fused(lambda: [randn(24, 32), randn(24, 8) * 2, randn(8, 32, 32) / 6], "unnormalized", "one expert")
def experts(x: Tensor, logits: Tensor, weights: Tensor, slip: str) -> Tensor:
    shares, chosen = logits.float().softmax(-1).topk(1 if slip == "one expert" else 2)
    shares = (shares if slip == "unnormalized" else shares / shares.sum(-1, keepdim=True)).to(x.dtype)
    output = torch.zeros_like(x)
    for expert in range(len(weights)):
        rows, places = torch.where(chosen == expert)
        output.index_add_(0, rows, x[rows] @ weights[expert] * shares[rows, places, None])
    return output


@fused(lambda: [randn(24, 128)], "limit", "truncated")
def fake_quantize(x: Tensor, slip: str) -> Tensor:
    wide = x.detach().float()
    scale = wide.abs().amax(-1, keepdim=True) / (128 if slip == "limit" else 127)
    codes = (wide / scale).trunc() if slip == "truncated" else (wide / scale).round()
    return (codes * scale + (x.float() - wide)).to(x.dtype)


def layer_inputs() -> list[Tensor]:
    tables = [randn(24, 32).cos(), randn(24, 32).sin()]
    return [randn(24, 96), gain(96), weight(288, 96), weight(96, 96), *tables, *FUNCTIONS["gated_mlp"].inputs()[1:]]


@fused(layer_inputs, "tail", "eps", "slope", "mask", "scale", "position")
def decoder_layer(
    x: Tensor,
    w: Tensor,
    qkv: Tensor,
    out: Tensor,
    cos: Tensor,
    sin: Tensor,
    gate: Tensor,
    up: Tensor,
    down: Tensor,
    slip: str,
) -> Tensor:
    q, k, v = F.linear(normed(x, w, slip), qkv).unflatten(-1, (3, -1, cos.shape[-1])).permute(1, 2, 0, 3)
    mixed = attention(rotary(q, cos, sin, slip), rotary(k, cos, sin, slip), v, slip)
    x = x + F.linear(mixed.transpose(0, 1).flatten(1), out)
    return x + gated_mlp(normed(x, w, slip), gate, up, down, slip)  # type: ignore[no-any-return]


def in_one_kernel(function: Function, slip: str) -> Function:
    """As a fused kernel computes it: in f32, with one rounding at the end."""

    def kernel(*inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = function(*(each.float() if each.is_floating_point() else each for each in inputs), slip)
        is_loss = torch.is_tensor(outputs) and outputs.ndim == 0
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return tuple(each if is_loss else each.to(inputs[0].dtype) for each in outputs)

    return kernel
