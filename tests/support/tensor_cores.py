"""A backend that adds as NVIDIA's tensor cores do, by the model of Khattak and Mikaitis (doi 10.1145/3830409).

TENSOR_CORES names the GPU. PROMOTE is the number of terms after which a sum moves to f32, if it ever does, and SPLIT
the number of equal parts that the sum is cut into.
"""

import os

import ml_dtypes
import numpy as np

import opdiff

# The terms in one step, and the fraction bits that they keep.
STEPS = {
    "A100": {"half": (8, 24), "tf32": (4, 24)},
    "Ada": {"half": (8, 24), "tf32": (4, 24), "fp8": (16, 13)},
    "H100": {"half": (16, 25), "tf32": (8, 25), "fp8": (32, 13)},
    "B200": {"half": (16, 25), "tf32": (8, 25), "fp8": (32, 25)},
}
OF_ZERO = -500
LONG_NAMES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}


def exponents(x, least=OF_ZERO):
    return np.where(x == 0, OF_ZERO, np.maximum(np.frexp(x)[1] - 1, least))


def cut(x, exponent, bits):
    return np.ldexp(np.trunc(np.ldexp(x, bits - exponent)), exponent - bits)


def chain(a, b, kind):
    """a @ b.T in one accumulator."""
    terms, bits = STEPS[os.environ["TENSOR_CORES"]][kind]
    a_exponents, b_exponents = (exponents(x.astype(float), ml_dtypes.finfo(x.dtype).minexp) for x in (a, b))
    a, b = a.astype(float), b.astype(float)
    total = np.zeros((len(a), len(b)))
    for k in range(0, a.shape[1], terms):
        step = slice(k, k + terms)
        top = np.maximum((a_exponents[:, None, step] + b_exponents[:, step]).max(-1), exponents(total))
        total = cut(total, top, bits) + cut(a[:, None, step] * b[:, step], top[..., None], bits).sum(-1)
        total = cut(total, exponents(total), min(bits, 23))
    return total.astype(np.float32)


def product(a, b, kind, scale_at=lambda k: 1, block=None):
    depth = a.shape[1]
    length = min(int(os.environ.get("PROMOTE", depth)), -(-depth // int(os.environ.get("SPLIT", 1))), block or depth)
    return sum(chain(a[:, k : k + length], b[:, k : k + length], kind) * scale_at(k) for k in range(0, depth, length))


@opdiff.implements("matmul", dtypes=("f32", "f16", "bf16"), features="out_dtype")
def matmul(input, other, out_dtype=None):
    if input.dtype != np.float32:
        return product(input, other.T, "half").astype(LONG_NAMES.get(out_dtype, input.dtype))
    a, b = (
        ((np.ascontiguousarray(x).view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32) for x in (input, other.T)
    )
    return product(a, b, "tf32")


@opdiff.implements("scaled_mm", dtypes=tuple(LONG_NAMES), features=("e4m3", "e5m2"))
def scaled_mm(input, weight, input_scale, weight_scale, input_block_size=None, weight_block_size=None):
    if input_block_size is None:
        total = product(input, weight, "fp8") * input_scale * weight_scale.T
    else:
        rows, block = weight_block_size
        by_feature = weight_scale.repeat(rows, 0)[: len(weight)]
        total = product(
            input, weight, "fp8", lambda k: np.outer(input_scale[:, k // block], by_feature[:, k // block]), block
        )
    return total.astype(LONG_NAMES[opdiff.current_call().dtype])
