"""A kernel with a bug that shows only on large values. docs/models.md traces it to its layer."""

from typing import Any

import numpy as np

import opdiff


@opdiff.implements("silu", dtypes=["f32"])
def silu(input: Any) -> Any:
    safe = np.minimum(input, 32)  # Keeps exp from overflowing.
    power = np.exp(safe)
    return safe * (power / (1 + power))  # The first factor should be `input`.
