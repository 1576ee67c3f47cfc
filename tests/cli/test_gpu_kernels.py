"""The `cuda` backend's kernels, on the host's emulation of a GPU."""

import re
import subprocess

import pytest

TUNED = "cases/odd/tuned_kernels.json"


def kernels_in(library):
    """By their offsets. Every kernel's name starts with `run_`."""
    listed = subprocess.run(["nm", "-C", "--defined-only", library], capture_output=True, text=True, check=True).stdout
    kernel = re.compile(r"(\w+) [tTW] (void opdiff::kernels::(executor|[\w:]*\(anonymous namespace\))::run_\w+<.*\))")
    matches = (kernel.fullmatch(line) for line in listed.splitlines() if "{lambda" not in line)
    return {int(match[1], 16): match[2] for match in matches if match}


def assert_all_pass(run):
    assert run.status == 0, run.stdout + run.stderr
    # test_suites.py says which cases have such bounds.
    assert {result["verdict"] for result in run.results if result.get("cause") != "bound too wide"} == {"pass"}


@pytest.mark.usefixtures("emulated")
def test_the_shipped_cases_pass_and_reach_every_kernel(opdiff):
    log = opdiff.folder / "launched"
    cases = [opdiff.root / TUNED, *sorted((opdiff.root / "cases/smoke").glob("*.json"))]
    assert_all_pass(opdiff.run(*cases, "--backend", "cuda", "--jobs", 2, env={"EMULATED_KERNELS": str(log)}))
    launched = {int(line.split()[0]) for line in log.read_text().splitlines() if line.endswith("/cuda.so")}
    kernels = kernels_in(opdiff.folder / "lib/opdiff/cuda.so")
    assert launched <= kernels.keys()
    assert [name for offset, name in kernels.items() if offset not in launched] == []


@pytest.mark.usefixtures("emulated")
def test_they_pass_with_64_bit_offsets_and_in_several_launches(opdiff):
    assert_all_pass(opdiff.run(opdiff.root / TUNED, "--backend", "cuda:small-tiles", "--jobs", 2))


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize(("op", "attrs"), [("sort", {}), ("topk", {"k": 3})])
def test_an_atomic_addition_keeps_a_subnormal_gradient(opdiff, op, attrs):
    inputs = {"input": {"values": [2, 1, 3]}, "grad_output": {"values": [1e-40, -1.4e-45, 1e-31]}}
    case = {"name": op, "op": op, "inputs": inputs, "attrs": attrs, "backward": True}
    assert_all_pass(opdiff.run(case, "--backend", "cuda"))


@pytest.mark.usefixtures("emulated")
def test_a_product_that_cublas_does_not_support_is_a_skip(opdiff):
    inputs = {"input": [8, 8], "other": [8, 8]}
    cases = [{"name": dtype, "op": "matmul", "dtype": dtype, "inputs": inputs} for dtype in ("bf16", "f16")]
    run = opdiff.run(cases, "--backend", "cuda", env={"EMULATED_CAPABILITY": "75"})
    assert run.verdicts == {"bf16": "skip", "f16": "pass"}
    assert "not supported" in run.results[0]["message"]


@pytest.mark.usefixtures("emulated")
def test_the_backend_cannot_run_on_a_gpu_that_it_has_no_code_for(opdiff):
    case = {"name": "relu", "op": "relu", "inputs": {"input": [3]}}
    run = opdiff.run(case, "--backend", "cuda", env={"EMULATED_CAPABILITY": "80", "EMULATED_BUILT_FOR": "90"})
    assert run.status == 3
    assert "cuda cannot run here: this build's kernels do not load on" in run.stdout
    assert "(sm_80)" in run.stdout
