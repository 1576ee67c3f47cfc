"""`opdiff bench`. No test here depends on how long anything takes."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("warm")

RELU = {"name": "relu", "op": "relu", "inputs": {"input": [16, 32]}}
MATMUL = {"name": "matmul", "op": "matmul", "inputs": {"input": [96, 200], "other": [200, 128]}, "backward": ["other"]}


def test_each_pass_is_timed_and_set_against_its_limit(opdiff):
    run = opdiff.bench([RELU, MATMUL], "--backend", "cpu")
    assert run.status == 0
    (relu,), (forward, backward) = (result["timings"] for result in run.results)
    assert (relu["pass"], relu["bytes"], relu["operations"], relu["limit"]) == ("forward", 2 * 4 * 512, 0, "copy")
    assert (forward["pass"], backward["pass"]) == ("forward", "backward")
    assert forward["operations"] == backward["operations"] == 2 * 96 * 200 * 128
    assert forward["bytes"] == 4 * (96 * 200 + 200 * 128 + 96 * 128)
    for timing in (relu, forward, backward):
        assert timing["runs"] >= 5
        assert 0 < timing["low_s"] <= timing["median_s"] <= timing["high_s"]
        work = timing["operations" if timing["limit"] == "gemm" else "bytes"]
        assert timing["share"] == pytest.approx(work / timing["median_s"] / timing["peak"])


def test_a_gemm_peak_that_cannot_be_measured_is_said(opdiff):
    cpu = opdiff.build / "lib/opdiff/cpu.so"
    opdiff.use_copy(blas=cpu.with_name("blas.so"))
    run = opdiff.bench([MATMUL], "--backend", cpu)
    reason = "the CPU's GEMM peak in f32 could not be measured: cpu cannot run here: this opdiff was built without it"
    assert [(timing.get("limit"), timing["no_limit"]) for timing in run.result["timings"]] == [(None, reason)] * 2
    assert run.stdout.count(f"no peak: {reason}") == 1
    assert f"no peak: {reason}" in opdiff("merge", "report", "--report", "merged").stdout


def test_backends_stand_side_by_side_and_only_passes_are_timed(opdiff):
    run = opdiff.bench([RELU], "--backend", "cpu", "--backend", opdiff.unruly("factor"))
    assert run.status == 1
    assert [(result["verdict"], "timings" in result) for result in run.results] == [("pass", True), ("drift", False)]
    (row,) = [line for line in run.stdout.splitlines() if line.startswith("relu ")]
    assert "of copy" in row
    assert row.endswith("drift")


def test_a_kernel_that_works_only_once_gets_no_time(opdiff):
    assert opdiff.run(RELU, "--backend", opdiff.unruly("works-once")).status == 0
    run = opdiff.bench([RELU], "--backend", opdiff.unruly("works-once"))
    assert (run.status, run.result["verdict"], "timings" in run.result) == (1, "flaky", False)
    assert "never written" in run.result["message"]
    assert " bench " in run.result["reproduce"]


@pytest.mark.parametrize("backend", ["cpu", "onednn", "torch:cpu"])
def test_an_input_that_is_updated_in_place_starts_afresh_each_time(opdiff, backend):
    inputs = {"input": [4, 3, 5], "running_mean": [3], "running_var": [3], "weight": [3]}
    case = {"name": "norm", "op": "batch_norm", "inputs": inputs, "attrs": {"training": True}, "backward": True}
    run = opdiff.bench([case], "--backend", backend)
    assert run.status == 0
    assert all(len(result["timings"]) == 2 for result in run.results)


def test_nothing_timed_is_no_success(opdiff):
    rejected = {"name": "no", "op": "matmul", "inputs": {"input": [2, 3], "other": [4, 5]}, "expect": "reject"}
    run = opdiff.bench([rejected], "--backend", "cpu")
    assert (run.status, run.result["verdict"]) == (3, "skip")
    assert "nothing to time" in run.result["message"]


def test_timings_survive_a_merge_and_do_not_mix_with_a_run(opdiff):
    cases = opdiff.write([RELU, RELU | {"name": "again"}])
    for verb, shard in (("bench", 1), ("bench", 2), ("run", 2)):
        assert (
            opdiff(verb, cases, "--backend", "cpu", "--shard", f"{shard}/2", "--report", f"{verb}{shard}").status == 0
        )
    assert opdiff("merge", "bench1", "run2", "--report", "mixed").status == 2
    assert opdiff("merge", "bench1", "bench2", "--report", "merged").status == 0

    def timings(*folders):
        reports = (json.loads((opdiff.folder / folder / "report.json").read_text()) for folder in folders)
        return {result["case"]: result["timings"] for report in reports for result in report["results"]}

    assert timings("merged") == timings("bench1", "bench2")
