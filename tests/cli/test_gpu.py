"""The CUDA code: on a GPU if there is one, and on the host's emulation of one (tests/emulated_gpu)."""

import json

import pytest


def relu(rows=6, name="relu"):
    fill = {"kind": "uniform", "low": 1, "high": 2}
    return {"name": name, "op": "relu", "inputs": {"input": {"shape": [rows, 7], "fill": fill}}}


def use_real(opdiff):
    plugin = opdiff.build / "tests/plugins/unruly_gpu.so"
    (backend,) = json.loads(opdiff("list", "backends", "--json", "--backend", f"{plugin}:").stdout)
    if not backend["available"]:
        pytest.skip(backend["reason"])
    return plugin


def use_emulated(opdiff):
    modules = opdiff.build / "tests/emulated_gpu"
    if not (modules / "cuda.so").exists():
        pytest.skip("the emulation is built only with CUDA 12.5 or later")
    blas = opdiff.build / "lib/opdiff/blas.so"
    opdiff.use_copy(cuda=modules / "cuda.so", cuda_device=modules / "cuda_device.so", blas=blas)
    return modules / "unruly_gpu.so"


@pytest.fixture(params=[use_real, use_emulated], ids=["real", "emulated"])
def gpu(request, opdiff):
    """`opdiff`, with the path of a faulty GPU plug-in in `unruly_gpu`."""
    opdiff.unruly_gpu = request.param(opdiff)
    return opdiff


def test_the_smoke_suite_passes(gpu):
    run = gpu.run(gpu.root / "cases/smoke", "--backend", "cuda", "--jobs", 2)
    assert run.status == 0, run.stdout + run.stderr
    assert {result["verdict"] for result in run.results} == {"pass"}


def test_a_write_into_a_guard_band_is_found(gpu):
    result = gpu.run(relu(), "--backend", f"{gpu.unruly_gpu}:overrun").result
    assert result["verdict"] == "memory"
    assert '1 element past the end of "output"' in result["message"]


def test_a_device_fault_costs_one_case(gpu):
    run = gpu.run([relu(20, "faults"), relu()], "--backend", f"{gpu.unruly_gpu}:fault")
    assert run.verdicts == {"faults": "crash", "relu": "pass"}
    assert "cudaErrorIllegalAddress" in run.results[0]["message"]


def test_bench_times_with_events_and_sets_them_against_a_copy(gpu):
    run = gpu.bench([relu()], "--backend", "cuda")
    assert run.status == 0, run.stdout + run.stderr
    (timing,) = run.result["timings"]
    assert (timing["bytes"], timing["limit"]) == (2 * 4 * 42, "copy")
    assert timing["share"] == pytest.approx(timing["bytes"] / timing["median_s"] / timing["peak"])
