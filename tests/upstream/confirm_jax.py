"""Shows JAX's bugs in docs/findings.md, on the CPU."""

import jax
import jax.numpy as jnp
from confirming import confirm


def max_of_a_long_row_loses_nan():
    return [jnp.ones(size).at[0].set(jnp.nan).max() for size in (1000, 4096)], jnp.nan


def fp4_to_int32():
    return jnp.float32([-6, -4, 6]).astype(jnp.float4_e2m1fn).astype(jnp.int32), [-6, -4, 6]


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    print("JAX", jax.__version__, flush=True)
    confirm(max_of_a_long_row_loses_nan, fp4_to_int32)
