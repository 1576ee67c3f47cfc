"""Kernels whose errors have a telling pattern. A case picks the pattern with the variable SPOIL."""

import os

import numpy as np

import opdiff

PLACES = {
    "border": lambda rows, columns: (rows % 95 == 0) | (columns % 99 == 0),
    "tile": lambda rows, columns: (rows // 32 == 1) & (columns // 32 == 2),
    "last-tile": lambda _, columns: columns >= 96,
    "diagonal": lambda rows, columns: rows // 16 == columns // 16,
    "tile-edge": lambda _, columns: columns % 32 == 31,
    "one": lambda rows, columns: (rows == 5) & (columns == 7),
}


@opdiff.implements("matmul")
def matmul(a, b):
    product = a.astype(np.float32) @ b.astype(np.float32)
    spoil = os.environ["SPOIL"]
    if spoil in PLACES:
        product += PLACES[spoil](*np.indices(product.shape))
    else:
        product *= float(spoil)
    return product.astype(a.dtype)


def gradients(input, weight, grad_output):
    x, w, g = (array.astype(np.float32) for array in (input, weight, grad_output))
    return (g @ w).astype(input.dtype), (1.34 * g.T @ x).astype(input.dtype), g.sum(0).astype(input.dtype)


@opdiff.implements("linear", backward=gradients)
def linear(input, weight, bias):
    """It adds the bias to the stored product."""
    return (input.astype(np.float32) @ weight.astype(np.float32).T).astype(input.dtype) + bias


@opdiff.implements("sigmoid")
def sigmoid(x):
    """By a tanh that is as far off as the GPU's approximate one may be, times SPOIL."""
    tanh = np.tanh(0.5 * x.astype(np.float64)) * (1 - float(os.environ["SPOIL"]) * 2**-11)
    return (0.5 * tanh + 0.5).astype(x.dtype)


@opdiff.implements("rms_norm")
def rms_norm(input, normalized_shape, eps):
    """It stores the mean square, which may overflow."""
    x = input.astype(np.float32)
    with np.errstate(over="ignore"):
        square = (x * x).mean(-1, keepdims=True).astype(input.dtype).astype(np.float32)
    return (x / np.sqrt(square + eps)).astype(input.dtype)
