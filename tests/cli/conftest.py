"""The `emulated` fixture."""

import pytest


@pytest.fixture
def emulated(opdiff, monkeypatch):
    """Makes `opdiff` run on the host's emulation of a GPU (tests/emulated_gpu), and gives a faulty plug-in's path."""
    modules = opdiff.build / "tests/emulated_gpu"
    if not (modules / "cuda.so").exists():
        pytest.skip("the emulation is built only with CUDA 12.5 or later")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)  # It names the real machine's.
    blas = opdiff.build / "lib/opdiff/blas.so"
    opdiff.use_copy(cuda=modules / "cuda.so", cuda_device=modules / "cuda_device.so", blas=blas)
    return modules / "unruly_gpu.so"
