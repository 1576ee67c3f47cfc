"""The CUDA code: on a GPU if there is one, and on the host's emulation of one (tests/emulated_gpu)."""

import json

import numpy as np
import pytest


def relu(rows=6, name="relu"):
    fill = {"kind": "uniform", "low": 1, "high": 2}
    return {"name": name, "op": "relu", "inputs": {"input": {"shape": [rows, 7], "fill": fill}}}


@pytest.fixture
def real(opdiff):
    plugin = opdiff.build / "lib/opdiff/gpu-check/unruly_gpu.so"
    (backend,) = json.loads(opdiff("list", "backends", "--json", "--backend", f"{plugin}:").stdout)
    if not backend["available"]:
        pytest.skip(backend["reason"])
    return plugin


@pytest.fixture(params=["real", "emulated"])
def gpu(request, opdiff):
    """`opdiff`, with the path of a faulty GPU plug-in in `unruly_gpu`."""
    opdiff.unruly_gpu = request.getfixturevalue(request.param)
    return opdiff


def test_the_smoke_suite_passes(gpu):
    smoke = gpu.root / "cases/smoke"
    # Emulating those in its folder `tiled` would take a minute.
    cases = sorted(smoke.glob("*.json")) if "emulated_gpu" in gpu.unruly_gpu.parts else [smoke]
    run = gpu.run(*cases, "--backend", "cuda", "--jobs", 2)
    assert run.status == 0, run.stdout + run.stderr
    assert {result["verdict"] for result in run.results} == {"pass"}


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("overrun", 'to 1 element outside a buffer, starting 1 element past the end of "output"'),
        ("underrun", 'to 1 element outside a buffer, starting 3001 elements before the start of "output"'),
        ("lazy", '1 of the 147 elements of "output" was never written: it is [11, 0]'),
        ("scribble", 'changed 1 element of the input "input", first at [11, 0]'),
    ],
)
def test_a_memory_error_is_found_in_mappings_that_were_used_before(gpu, fault, said):
    run = gpu.run([relu(14), relu(21, "spoilt"), relu(name="after")], "--backend", f"{gpu.unruly_gpu}:{fault}")
    assert run.verdicts == {"relu": "pass", "spoilt": "memory", "after": "pass"}
    assert said in run.results[1]["message"]


def test_a_write_to_a_kept_mapping_is_found(gpu):
    run = gpu.run([relu(), relu(name="later")], "--backend", f"{gpu.unruly_gpu}:stale")
    assert run.verdicts == {"relu": "pass", "later": "flaky"}
    assert "memory that an earlier case was lent" in run.results[1]["message"]


@pytest.mark.parametrize(("fault", "step"), [("fault", "run"), ("late-fault", "release")])
def test_a_device_fault_costs_one_case_and_names_its_step(gpu, fault, step):
    run = gpu.run([relu(name="before"), relu(20, "faults"), relu()], "--backend", f"{gpu.unruly_gpu}:{fault}")
    assert run.verdicts == {"before": "pass", "faults": "crash", "relu": "pass"}
    assert f"the device faulted in `{step}`" in run.results[1]["message"]
    assert "cudaErrorIllegalAddress" in run.results[1]["message"]


def test_inputs_have_the_hosts_bits_in_any_layout(gpu):
    """A permutation must be exact, and its input's checksum is taken by other code than made it."""
    inputs = {
        "dense": {"shape": [3, 5, 1301]},
        "misaligned": {"shape": [3, 5, 1301], "offset": 3},
        "transposed": {"shape": [37, 5, 19], "strides": [1, 703, 37], "offset": 1},
        "gaps": {"shape": [3, 5, 19], "strides": [400, 70, 3]},
        "broadcast": {"shape": [3, 5, 19], "strides": [19, 0, 1]},
        "tiny": {"shape": [1, 1, 2], "offset": 1},
    }
    sweep = {"dtype": ["f64", "f32", "f16", "bf16"]}
    cases = [
        {"name": name, "op": "permute", "inputs": {"input": layout}, "attrs": {"dims": [2, 0, 1]}, "sweep": sweep}
        for name, layout in inputs.items()
    ]
    run = gpu.run(cases, "--backend", "cuda")
    assert list(run.verdicts.values()) == ["pass"] * 24, run.stdout + run.stderr


def test_values_past_the_size_of_the_staging_go_over_and_come_back(gpu):
    np.save(gpu.folder / "x.npy", np.arange(1, 1_100_001, dtype=np.float64).reshape(1000, 1100))
    case = {"name": "given", "op": "relu", "dtype": "f64", "inputs": {"input": {"file": "x.npy"}}}
    run = gpu.run(case, "--backend", "cuda")
    assert run.status == 0, run.stdout + run.stderr


def test_bench_times_with_events_and_sets_them_against_a_copy(gpu):
    run = gpu.bench([relu()], "--backend", "cuda")
    assert run.status == 0, run.stdout + run.stderr
    (timing,) = run.result["timings"]
    assert (timing["bytes"], timing["limit"]) == (2 * 4 * 42, "copy")
    assert timing["share"] == pytest.approx(timing["bytes"] / timing["median_s"] / timing["peak"])
