"""`opdiff fuzz`. Every search is seeded, and bounded by its number of cases."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.usefixtures("warm")


def fuzz(opdiff, backend, op, cases, *arguments, out="found"):
    run = opdiff("fuzz", "--backend", backend, "--op", op, "--cases", cases, "--seed", 1, "--out", out, *arguments)
    return run, {path.name: json.loads(path.read_text())["cases"] for path in (opdiff.folder / out).glob("*")}


def test_a_right_backend_passes(opdiff):
    run, found = fuzz(opdiff, "cpu", "conv", 100, "--op", "softmax")
    assert (run.status, found) == (0, {})
    assert "100 cases" in run.stdout


@pytest.mark.parametrize(
    ("bug", "op", "verdict"),
    [
        ("empty-launch", "im2col", "error"),
        ("launch-fails", "grid_sample", "error"),
        ("no-validation", "matmul", "accepted"),
        ("lrn-abort", "local_response_norm", "crash"),
        ("maximum-drops-nan", "maximum", "drift"),
    ],
)
def test_it_finds_each_class_and_writes_a_case_that_fails_again(opdiff, bug, op, verdict):
    run, found = fuzz(opdiff, f"faulty:{bug}", op, 2000, "--findings", 1)
    assert (run.status, len(found)) == (1, 1)
    assert opdiff.run("found", "--backend", f"faulty:{bug}").result["verdict"] == verdict
    assert opdiff.run("found", "--backend", "cpu").result["verdict"] == "pass"


def test_one_bug_is_one_file(opdiff):
    run, found = fuzz(opdiff, "faulty:vector-overrun", "local_response_norm", 20)
    ((case,),) = found.values()
    assert (run.status, case["inputs"]) == (1, {"input": [1, 1, 1]})


def test_a_bug_that_needs_an_earlier_call_comes_with_it(opdiff):
    _, found = fuzz(opdiff, "faulty:stale-cache", "conv", 500, "--findings", 1)
    assert [len(cases) for cases in found.values()] == [2]
    results = opdiff.run("found", "--backend", "faulty:stale-cache").results
    assert [result["verdict"] for result in results] == ["pass", "flaky"]


def test_the_same_seed_gives_the_same_cases(opdiff):
    first, second = (fuzz(opdiff, "faulty:tile-count", "matmul", 40, "--no-shrink", out=out)[1] for out in "ab")
    assert first
    assert first == second


def test_nothing_checked_is_not_a_success(opdiff):
    assert fuzz(opdiff, opdiff.unruly("declines"), "relu", 10)[0].status == 3
    assert fuzz(opdiff, "./missing.so", "relu", 10)[0].status in (2, 3)


@pytest.mark.parametrize(("backend", "op", "words"), [("cpu", "cnov", '"conv"'), ("recorded", "conv", "saved from")])
def test_bad_arguments_are_named(opdiff, backend, op, words):
    run, _ = fuzz(opdiff, backend, op, 10)
    assert run.status == 2
    assert words in run.stderr


MASKED_TILE = """
import numpy as np, opdiff

@opdiff.implements("logsumexp", dtypes=["f32", "f64"])
def logsumexp(input, dim, keepdim):
    if input.ndim == 0 or input.size == 0 or not np.all(np.isneginf(input) | (abs(input) < 20)):
        raise opdiff.Unsupported("only masked scores")
    total = np.log(np.exp(input.astype(float)).sum(dim, keepdims=keepdim))
    starts_masked = input.shape[-1] > 64 and np.isneginf(input[..., :64]).all() and np.isfinite(input).any()
    return np.asarray(total + starts_masked, input.dtype)
"""


def test_it_crosses_several_tiles_with_a_masked_run(opdiff):
    (opdiff.folder / "kernel.py").write_text(MASKED_TILE)
    run, found = fuzz(opdiff, "kernel.py", "logsumexp", 20000, "--findings", 1)
    ((case,),) = found.values()
    assert (run.status, case["inputs"]["input"]["shape"]) == (1, [65])


def test_the_benchmark_finds_and_shrinks_a_planted_bug(opdiff):
    command = [sys.executable, opdiff.root / "benchmarks/fuzzing.py", "--own-ops", "last-term"]
    row = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split(" | ")
    assert (row[0], row[-2]) == ("| last-term", "2")
