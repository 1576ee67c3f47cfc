"""A weight-only product that rounds its activations to 8 bits in blocks of 32, as ggml's GPU kernels do.

LEVELS is the largest integer that an activation becomes.
"""

import os

import numpy as np

import opdiff


@opdiff.implements("weight_only_linear", dtypes="f32", features=("u4", "u8"))
def weight_only_linear(input, weight, scale, zero_point, block_size):
    blocks = input.reshape(len(input), -1, 32)
    step = np.abs(blocks).max(-1, keepdims=True) / int(os.environ.get("LEVELS", 127))
    rounded = np.round(blocks / step) * step.astype(np.float16)
    codes = weight.astype(np.float32).reshape(len(weight), -1, 32)
    # The zero points' share comes from the sum of the true activations, kept in f16.
    shares = blocks.sum(-1).astype(np.float16)[:, None] * zero_point.astype(np.float32)
    sums = np.einsum("mbk,nbk->mnb", rounded, codes) - shares
    return (sums * scale).sum(-1)
