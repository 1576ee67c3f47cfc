"""What Python backends do on a GPU, as far as it can be shown without one."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.usefixtures("warm")

RELU = {"name": "relu", "op": "relu", "inputs": {"input": [3, 5]}}


def backend(opdiff, source):
    (opdiff.folder / "kernels.py").write_text("import opdiff\n" + textwrap.dedent(source))
    return "--backend=kernels.py"


def test_the_triton_example_compiles_for_sm_90(opdiff):
    """By the example's own launch, so that its arguments are specialized as they would be: sizes of 1 are constants."""
    script = """
        import opdiff, torch, triton, triton_matmul
        from triton.backends.compiler import GPUTarget

        class Driver:
            get_current_device = get_current_stream = staticmethod(lambda *_: 0)
            get_current_target = staticmethod(lambda: GPUTarget("cuda", 90, 32))

        class Launch:
            def __getitem__(self, grid):
                return lambda *arguments: compiled.append(kernel.warmup(*arguments, grid=grid))

        triton.runtime.driver.set_active(Driver())
        compiled, kernel, triton_matmul.multiply = [], triton_matmul.multiply, Launch()
        for dtype, (m, k, n) in [(torch.float32, (33, 70, 37)), (torch.half, (1, 1, 1)), (torch.bfloat16, (64,) * 3)]:
            opdiff.output = lambda shape: torch.empty(shape, dtype=dtype)
            triton_matmul.matmul(torch.empty(m, k, dtype=dtype), torch.empty(k, n, dtype=dtype))
        print([(".target sm_90" in each.asm["ptx"], each.asm["cubin"][:4]) for each in compiled])
    """
    paths = [opdiff.root / "examples", opdiff.package_path, *sys.path]
    variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "TRITON_CACHE_DIR": str(opdiff.folder)}
    environment = {**os.environ, **variables, "TRITON_INTERPRET": "0"}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)], env=environment, capture_output=True, text=True
    )
    assert done.stdout.strip() == str([(True, b"\x7fELF")] * 3), done.stderr


def test_torch_cuda_declines_the_indices_that_would_trip_a_device_assert_and_no_others(opdiff):
    """Its kernels, on the CPU, where PyTorch raises for just those indices."""
    source = """
        import dataclasses
        from opdiff.frameworks import torch_backend
        for kernel in torch_backend.load("cuda-no-cudnn", False).kernels:
            opdiff.kernel.registered.append(dataclasses.replace(kernel, device="cpu"))
    """
    ops = {
        "embedding": ("input", {"weight": [3, 5]}, {}),
        "cross_entropy": ("target", {"input": [2, 3]}, {}),
        "gather": ("index", {"input": [3]}, {"dim": -1}),
        "index_add": ("index", {"input": [5, 3], "source": [5, 2]}, {"dim": 1}),
        "scatter_add": ("index", {"input": [3], "src": [2]}, {"dim": 0}),
    }
    cases, expected = [], {}
    for op, (name, others, attrs) in ops.items():
        for index in (3, 2, -1, 0, -100):
            valid = index in (0, 2) or (op, index) == ("cross_entropy", -100)
            inputs = {name: {"values": [1, index]}, **others}
            cases.append({"name": f"{op}{index}", "op": op, "inputs": inputs, "attrs": attrs})
            cases[-1]["expect"] = None if valid else "reject"
            expected[f"{op}{index}"] = "pass" if valid else "skip"
    inputs = {"input": [3], "index": {"values": [0]}}
    cases.append({"name": "no-axis", "op": "gather", "inputs": inputs, "attrs": {"dim": 1}, "expect": "reject"})
    run = opdiff.run(cases, backend(opdiff, source))
    assert run.verdicts == expected | {"no-axis": "pass"}
    assert all("device assert" in result["message"] for result in run.results if result["verdict"] == "skip")


def test_running_out_of_memory_is_a_skip_in_either_pass(opdiff):
    """The hosts' allocators really fail. The GPUs' errors are raised with their libraries' words."""
    source = """
        from importlib import import_module

        import numpy

        def fail(error):
            raise error

        class CupyError(MemoryError):
            pass

        WAYS = [
            lambda: numpy.empty(1 << 58, "u1"),
            lambda: import_module("torch").empty(1 << 56),
            lambda: import_module("jax.numpy").arange(1 << 50, dtype="f4").block_until_ready(),
            lambda: fail(RuntimeError("CUDA out of memory. Tried to allocate 96.00 GiB.")),
            lambda: fail(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")),
            lambda: fail(ValueError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes.")),
            lambda: fail(CupyError()),
            lambda: fail(RuntimeError("RESOURCE_EXHAUSTED: Shared memory size limit exceeded")),
        ]

        @opdiff.implements("relu", backward=lambda input: WAYS[len(input)]())
        def relu(input):
            return numpy.maximum(input, 0) if opdiff.current_call().backward else WAYS[len(input)]()
    """
    cases = [
        {"name": f"{way}-{backward}", "op": "relu", "inputs": {"input": [way]}, "backward": backward}
        for way in range(8)
        for backward in (False, True)
    ]
    results = opdiff.run(cases[:-1], backend(opdiff, source), env={"JAX_PLATFORMS": "cpu"}).results
    assert [result["verdict"] for result in results] == ["skip"] * 14 + ["error"]
    assert all("it ran out of memory" in result["message"] for result in results[:14])


def test_jax_compiles_nothing_once_the_passes_of_bench_are_repeated(opdiff):
    source = """
        import dataclasses, functools, jax
        from opdiff.frameworks import jax_backend

        log = open("events", "w", buffering=1)
        jax.monitoring.register_event_duration_secs_listener(
            lambda event, *_, **__: "backend_compile" in event and print("compiled", file=log)
        )

        def noting(function):
            @functools.wraps(function)
            def call(**arguments):
                print("called", file=log)
                return function(**arguments)
            return call

        for kernel in jax_backend.load("cpu", False).kernels:
            opdiff.kernel.registered.append(dataclasses.replace(kernel, function=noting(kernel.function)))
    """
    run = opdiff.bench([{**RELU, "op": "softmax", "attrs": {"dim": 1}, "backward": True}], backend(opdiff, source))
    assert run.status == 0, run.stdout
    # The case is checked once, and then begun anew for timing.
    _, checked, _, *repeats = (opdiff.folder / "events").read_text().split("called\n")
    assert "compiled" in checked
    assert len(repeats) >= 5
    assert set(repeats) == {""}


@pytest.mark.parametrize("peaks", [{}, {"share": 0.9, "limit": "copy", "peak": 4e9}])
def test_the_gpu_table_of_the_benchmarks_outlasts_a_missing_time_or_peak(opdiff, monkeypatch, capsys, peaks):
    monkeypatch.syspath_prepend(opdiff.root / "benchmarks")
    import speed

    class Peer:
        def __init__(self, case, device):
            pass

        def kernel_seconds(self):
            return {"forward": 1e-3}

    names = [case["name"] for case in json.loads((opdiff.root / "benchmarks/kernels.json").read_text())["cases"]]
    timing = {"pass": "forward", "median_s": 1e-3, "bytes": 1e6, **peaks}
    results = [{"case": name, "backend": "cuda", "timings": [timing]} for name in names if name != "add"]
    monkeypatch.setattr(speed, "opdiff", lambda *_: (results, 0))
    monkeypatch.setattr(speed, "failures", [])
    monkeypatch.setattr(speed.torch_peer, "Peer", Peer)
    speed.kernels("cuda", 1)
    rows = {line.split(" | ")[0][2:]: line for line in capsys.readouterr().out.splitlines()}
    assert speed.failures == ["cuda has no time for the forward pass of add"]
    assert set(names) - set(rows) == {"add"}
    assert rows["relu"].endswith("80% of copy: met, 2x PyTorch: MISSED |" if peaks else "0.9x PyTorch: met |")
