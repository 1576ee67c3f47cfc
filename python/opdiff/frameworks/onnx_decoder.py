"""A decoder's ops, as ONNX operators."""

import numpy
from onnx import helper

from ..call import current_call
from .decoder import gate_and_up, require_rows
from .onnx_node import OPSET, Array, Engine, constant, integers, model_of, node, run_node
from .translation import Table, expressible, narrower, require_counted_from_zero

OPS = Table()


@OPS.op
def rotary_embedding(
    input: Array, cos_cache: Array, sin_cache: Array, position_ids: Array | None, **attrs: int
) -> Array:
    expressible(input.dtype != numpy.float64, "f64")
    if position_ids is not None:
        fits = input.ndim < 2 or cos_cache.shape[:1] >= input.shape[-2:-1]
        expressible(fits, "tables with fewer rows than a sequence has tokens")
        require_counted_from_zero(position_ids)
        position_ids = position_ids.astype(numpy.int64)
    return node("RotaryEmbedding", input, cos_cache, sin_cache, position_ids, **attrs)


@OPS.op
def swiglu(input: Array, other: Array | None, alpha: float) -> Array:
    gate, up = gate_and_up(input, other)
    share = node("Sigmoid", gate if alpha == 1 else node("Mul", gate, constant(alpha, gate)))
    return node("Mul", node("Mul", gate, share), up)


@OPS.op
def add_rms_norm(input: Array, residual: Array, weight: Array | None, eps: float) -> list[Array]:
    """By ONNX Runtime's own operator, whose two outputs in the middle are statistics."""
    require_rows(input, weight)
    narrower(input.shape == residual.shape and input.dtype == residual.dtype, "addends that broadcast")
    expressible(input.dtype != numpy.float64 and input.ndim in (2, 3), "f64, or other ranks than 2 and 3")
    operator, domain = "SkipSimplifiedLayerNormalization", helper.make_opsetid("com.microsoft", 1)
    current_call().algorithm(operator)
    scale = numpy.ones(input.shape[-1], input.dtype) if weight is None else weight
    given = {"input": input, "residual": residual, "weight": scale}
    fused = helper.make_node(operator, [*given], ["output", "", "", "sum"], domain=domain.domain, epsilon=eps)
    return Engine.current.run(*model_of([fused], given, (), ["output", "sum"], (OPSET, domain)))


@OPS.op
def topk_routing(
    input: Array, bias: Array | None, k: int, score: str, renormalize: bool, sorted: bool
) -> tuple[Array, Array]:
    require_rows(input, bias)
    narrower(k != 0, "taking no expert")
    expressible(score in ("softmax", "sigmoid"), "this score")
    scores = node(score.title(), input.astype(numpy.promote_types(input.dtype, numpy.float32)))
    keys = scores if bias is None else node("Add", scores, bias.astype(scores.dtype))
    _, indices = run_node("TopK", keys, integers([k]), outputs=2, sorted=sorted)
    values = node("GatherElements", scores, indices, axis=-1)
    return node("Div", values, node("ReduceSum", values, integers([-1]))) if renormalize else values, indices
