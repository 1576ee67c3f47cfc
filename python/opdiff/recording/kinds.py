"""Which rule each ATen op has."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .tape import Kind, is_code, is_real

NAMES = {
    Kind.MOVE: """
        clone cat stack flip roll repeat repeat_interleave index index_select gather take embedding masked_select
        masked_fill masked_scatter index_put _index_put_impl _unsafe_index _unsafe_index_put index_copy index_fill
        scatter put where tril triu diag_embed constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d
        replication_pad1d replication_pad2d replication_pad3d im2col pixel_shuffle pixel_unshuffle channel_shuffle
        upsample_nearest1d upsample_nearest2d upsample_nearest3d slice_scatter select_scatter diagonal_scatter
        as_strided_scatter slice_backward select_backward diagonal_backward narrow_copy lift_fresh_copy complex
        conj_physical neg abs relu maximum minimum fmax fmin clamp clamp_min clamp_max hardtanh amax amin aminmax max
        min nan_to_num isnan isinf isposinf isneginf nonzero count_nonzero any all logical_not logical_and logical_or
        logical_xor zero zeros zeros_like new_zeros _efficientzerotensor ones ones_like new_ones eye full full_like
        new_full fill scalar_tensor empty empty_like empty_strided empty_permuted new_empty new_empty_strided""",
    Kind.CAST: "_to_copy copy",
    Kind.POINTWISE: """
        add sub rsub mul div reciprocal sqrt rsqrt pow exp exp2 expm1 log log2 log10 log1p sigmoid tanh erf erfc
        sin cos tan asin acos atan atan2 sinh cosh asinh acosh atanh hypot arange""",
    Kind.SUM: """
        sum cumsum mm bmm mv dot convolution convolution_backward index_add scatter_add embedding_dense_backward
        col2im unfold_backward max_pool2d_with_indices_backward max_pool3d_with_indices_backward
        upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward""",
    Kind.COMPARISON: "eq ne lt le gt ge",
    Kind.ROUNDING: "floor ceil round trunc sign sgn signbit",
    Kind.RANKING: "argmax argmin topk sort kthvalue max_pool2d_with_indices max_pool3d_with_indices",
}
KINDS = {name: kind for kind, names in NAMES.items() for name in names.split()}
PRODUCTS = ("mm", "bmm", "mv", "dot", "convolution", "convolution_backward")
SCATTERS = ("index_add", "scatter_add", "embedding_dense_backward", "index_put", "_index_put_impl", "col2im")
"""PyTorch and other kernels add into their result, in its dtype."""


def name_of(op: Any) -> str:
    name: str = op.overloadpacket.__name__
    return name if name.endswith("__") else name.removesuffix("_")


def kind_of(op: Any, args: Sequence[Any], kwargs: dict[str, Any], operands: list[Tensor], results: list[Any]) -> Kind:
    name = name_of(op)
    kind = KINDS.get(name, Kind.UNKNOWN) if op.namespace == "aten" else Kind.UNKNOWN
    if not any(is_real(each.dtype) for each in (*operands, *results) if isinstance(each, Tensor)):
        kind = Kind.RANKING if name in ("max", "min") and len(results) == 2 else kind
        return kind if kind is Kind.RANKING else Kind.MOVE  # Integers can tie too.
    if kind is Kind.CAST:
        source = args[1 if name == "copy" else 0]
        is_coded = is_code(results[0].dtype) and isinstance(source, Tensor) and source.dtype != results[0].dtype
        return Kind.ROUNDING if is_coded and results[0].dtype != torch.bool else kind
    if name in ("max", "min") and len(results) == 2:
        return Kind.RANKING
    if "index_put" in name and (args[3] if len(args) > 3 else kwargs.get("accumulate")):
        return Kind.SUM
    if name == "scatter" and "reduce" in kwargs:
        return Kind.UNKNOWN
    if kind in (Kind.SUM, Kind.ROUNDING) and any(each.is_complex() for each in operands):
        return Kind.UNKNOWN
    return kind
