"""Ops with NumPy references, each with a right kernel that computes in another way, and with faulty ones."""

import numpy as np

import opdiff


def total(terms):
    """One running sum along the last axis, from its end: the least accurate order, and not NumPy's."""
    return np.cumsum(terms[..., ::-1], axis=-1)[..., -1:]


def kernel(op, **options):
    """It computes in f32 or f64, and rounds its result once."""

    def register(function):
        def run(x, fault):
            return function(x.astype("f8" if x.dtype == "f8" else "f4"), fault).astype(x.dtype)

        opdiff.implements(op, **options)(run)

    return register


def defines(op, shapes=lambda x: x.shape, **options):
    return opdiff.defines(f"{op}(Tensor x, str fault='')", shapes=shapes, **options)


defines("row_sum", lambda x: (x.shape[0], 1))(lambda x: x.sum(-1, keepdims=True))


@kernel("row_sum")
def row_sum(x, fault):
    if fault == "half_sum":
        return total(x.astype("f2"))
    return total(x[:, 1:] if fault == "dropped_term" else x)


defines("gram", lambda x: (x.shape[0],) * 2)(lambda x: x @ x.T)


@kernel("gram")
def gram(x, fault):
    if fault == "narrow_factors":
        x = x.astype("f4" if x.dtype == "f8" else "f2").astype(x.dtype)
    return total(x[:, None] * x)[..., 0]


defines("standardize")(lambda x: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5))


@kernel("standardize")
def standardize(x, fault):
    n = x.shape[-1]
    mean = total(x) / n
    variance = total((x - mean) ** 2) / (n - 1 if fault == "n_minus_1" else n)
    if fault == "raw_moments":
        variance = total(x * x) / n - mean * mean
    scale = 1 / np.sqrt(variance + 1e-5)
    return x * scale - mean * scale


def shares_backward(grad_output, output):
    return output * (grad_output - (grad_output * output).sum(-1, keepdims=True))


@defines("shares", backward=shares_backward)
def shares_reference(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def shares_from_stored(grad_output, output, fault):
    upstream, y = (each.astype("f8" if each.dtype == "f8" else "f4") for each in (grad_output, output))
    return (y * upstream - (0 if fault == "no_projection" else y * total(y * upstream))).astype(output.dtype)


@kernel("shares", backward=shares_from_stored)
def shares(x, fault):
    powers = np.exp2((x - x.max(-1, keepdims=True)) * 1.4426950408889634)
    return powers * (1 / total(powers))


defines("steps")(lambda x: np.floor(x * 3.3) + np.exp(4 * x))


@kernel("steps")
def steps(x, fault):
    return (np.trunc if fault == "truncates" else np.floor)(x * 3 + x * 0.3) + np.exp(x) ** 4
