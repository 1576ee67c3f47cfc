"""A Triton kernel as a backend:

    opdiff run --backend examples/triton_matmul.py --op matmul

With TRITON_INTERPRET=1, Triton runs it on the CPU.
"""

import os
from typing import Any

import triton
import triton.language as tl

import opdiff

TILE = 32
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"


# Triton's compiler reads the annotations too, and knows only its own types.
@triton.jit  # type: ignore[untyped-decorator]
def multiply(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    sizes: tl.tuple,
    a_strides: tl.tuple,
    b_strides: tl.tuple,
    TILE: tl.constexpr,
) -> None:
    m, n, k = sizes
    # Offsets have 64 bits, since a matrix may have over 2^31 elements.
    tile = tl.program_id(0).to(tl.int64)
    rows = (tile // tl.cdiv(n, TILE) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tile % tl.cdiv(n, TILE) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        inner = start + tl.arange(0, TILE).to(tl.int64)
        left = tl.load(a + rows * a_strides[0] + inner[None, :] * a_strides[1], (rows < m) & (inner[None, :] < k), 0)
        right = tl.load(
            b + inner[:, None] * b_strides[0] + columns * b_strides[1], (inner[:, None] < k) & (columns < n), 0
        )
        total = tl.dot(left, right, total)  # Cuts f32 factors to TF32, which is why that is declared.
    tl.store(c + rows * n + columns, total.to(c.dtype.element_ty), (rows < m) & (columns < n))


@opdiff.implements(
    "matmul",
    arrays="torch",
    device="cpu" if INTERPRETED else "cuda",
    # The interpreter has no bf16 arithmetic.
    dtypes=["f32", "f16"] if INTERPRETED else ["f32", "f16", "bf16"],
    declares="tf32",
)
def matmul(a: Any, b: Any) -> None:
    if a.ndim != 2 or b.ndim != 2:
        raise opdiff.Unsupported("it multiplies only matrices")
    if a.shape[1] != b.shape[0]:
        raise opdiff.Invalid("the inner sizes differ")
    (m, k), n = a.shape, b.shape[1]
    c = opdiff.output((m, n))
    multiply[(triton.cdiv(m, TILE) * triton.cdiv(n, TILE),)](a, b, c, (m, n, k), a.stride(), b.stride(), TILE)
