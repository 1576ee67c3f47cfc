"""Which of ATen's ops do no arithmetic. One that is not named here is taken to, if it has floats."""

MOVING = """
    alias as_strided as_strided_scatter broadcast_tensors broadcast_to cat channel_shuffle chunk clone
    constant_pad_nd contiguous copy detach diag diag_embed diagonal embedding expand expand_as flatten flip gather
    im2col index index_copy index_fill index_select lift_fresh lift_fresh_copy masked_fill masked_scatter
    masked_select movedim narrow pad permute pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d
    reflection_pad3d repeat repeat_interleave replication_pad1d replication_pad2d replication_pad3d reshape resize
    resolve_conj resolve_neg roll scatter select select_scatter set slice slice_scatter split split_with_sizes
    squeeze stack t take to transpose tril triu type_as unbind unflatten unfold unsafe_chunk unsafe_split unsqueeze
    view view_as view_as_complex view_as_real where _reshape_alias _unsafe_index _unsafe_view"""
MAKING = """
    bernoulli empty_like exponential fill full_like new_empty new_empty_strided new_full new_ones new_zeros normal
    ones_like rand_like randn_like random uniform zero zeros_like"""
ASKING = """
    all any eq equal ge gt is_nonzero isfinite isinf isnan isneginf isposinf item le lt multinomial ne nonzero
    record_stream result_type _fused_sdp_choice _local_scalar_dense"""

NO_ARITHMETIC = frozenset(f"{MOVING} {MAKING} {ASKING}".split())


def plain_name(name: str) -> str:
    """Without the underscore of an in-place form."""
    return name[:-1] if name.endswith("_") and not name.endswith("__") else name
