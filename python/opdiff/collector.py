"""Keeps Python's garbage collector away from the libraries that a worker imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def kept_for_good() -> Iterator[None]:
    """What exists when this ends is never searched for cycles. Such searches take a fifth of PyTorch's import."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
