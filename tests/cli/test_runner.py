"""Isolation, verdicts and exit statuses, through the real program."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

RELU = {"name": "small", "op": "relu", "inputs": {"input": [5, 7]}}
BIGGER = {"name": "bigger", "op": "relu", "inputs": {"input": [20, 7]}}
FIELD_BUGS = [
    ("im2col-rank", "shape", {"op": "im2col", "inputs": {"input": [2, 3, 6, 6]}, "attrs": {"kernel_size": [3]}}),
    (
        "gemm-flag",
        "error",
        {"op": "conv_transpose", "dtype": "f16", "inputs": {"input": [1, 1, 4, 4], "weight": [1, 1, 3, 3]}},
    ),
    (
        "lrn-abort",
        "crash",
        {
            "op": "local_response_norm",
            "inputs": {"input": {"shape": [1, 4, 3, 3], "layout": "channels_last"}},
            "attrs": {"size": 3},
        },
    ),
    ("hang", "timeout", {"op": "matmul", "inputs": {"input": [2, 3], "other": [3, 2]}, "timeout_s": 0.5}),
    ("last-term", "drift", {"op": "matmul", "inputs": {"input": [2, 3], "other": [3, 2]}}),
    ("no-validation", "accepted", {"op": "matmul", "inputs": {"input": [2, 3], "other": [4, 2]}, "expect": "reject"}),
]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def stalled(opdiff):
    """A run whose first case has passed and whose second hangs, with its worker's pid."""
    cases = opdiff.write([RELU, BIGGER, {**RELU, "name": "never reached"}])
    command = [opdiff.program, "run", cases, "--backend", opdiff.unruly("stall"), "--report", "report"]
    with subprocess.Popen(command, cwd=opdiff.folder, stdout=subprocess.DEVNULL) as runner:
        wait_for((opdiff.folder / "worker.pid").exists)
        yield runner, int((opdiff.folder / "worker.pid").read_text())
        runner.kill()


@pytest.mark.parametrize(("bug", "verdict", "case"), FIELD_BUGS)
def test_a_planted_bug_costs_one_case(opdiff, bug, verdict, case):
    cases = [RELU, {"name": "hit", **case}, BIGGER]
    run = opdiff.run(cases, "--backend", f"faulty:{bug}")
    assert (run.status, run.verdicts) == (1, {"small": "pass", "hit": verdict, "bigger": "pass"})
    assert opdiff.run(cases[1] | {"timeout_s": 60}, "--backend", "cpu").status == 0


def test_a_crash_has_its_signal_output_and_backtrace(opdiff):
    result = opdiff.run(RELU, "--backend", opdiff.unruly("noisy-abort")).result
    assert (result["verdict"], result["signal"]) == ("crash", "SIGABRT")
    assert "last words" in result["log"]
    assert "unruly.so" in str(result["backtrace"])


def test_an_exit_with_status_0_is_a_crash(opdiff):
    result = opdiff.run(RELU, "--backend", opdiff.unruly("exit")).result
    assert (result["verdict"], result["message"]) == ("crash", "the worker exited with status 0 in `run`")


def test_the_reproduce_line_survives_the_shell(opdiff):
    name = '[it\'s $(touch injected), `a` "name"]'
    cases = opdiff.write([{**RELU, "name": name, "sweep": {"seed": [1, 2]}}], "my cases.json")
    first = opdiff.run(cases, "--backend", opdiff.unruly("offset"), "--allow", "tf32").results[1]
    done = subprocess.run(first["reproduce"] + " --report again", shell=True, cwd=opdiff.folder, check=False)
    (again,) = json.loads((opdiff.folder / "again/report.json").read_text())["results"]
    assert done.returncode == 1
    assert [again[key] for key in ("case", "message", "allowed")] == [f"{name}[seed=2]", first["message"], ["tf32"]]
    assert not (opdiff.folder / "injected").exists()


def test_repeats_expose_a_rare_failure(opdiff):
    assert opdiff.run(RELU, "--backend", opdiff.unruly("third-run")).status == 0
    run = opdiff.run(RELU, "--backend", opdiff.unruly("third-run"), "--repeat", 5)
    assert (run.status, run.result["verdict"]) == (1, "flaky")
    assert "run 3 of 5" in run.result["message"]


def test_a_failure_that_a_fresh_worker_does_not_repeat_is_flaky(opdiff):
    run = opdiff.run({**RELU, "sweep": {"seed": [1, 2, 3]}}, "--backend", opdiff.unruly("third-run"))
    assert list(run.verdicts.values()) == ["pass", "pass", "flaky"]


def test_each_variant_is_a_result(opdiff):
    run = opdiff.run(RELU, "--backend", opdiff.unruly("variants"))
    assert {result["variant"]: result["verdict"] for result in run.results} == {"good": "pass", "bad": "drift"}
    assert opdiff.run(RELU, "--backend", opdiff.unruly("variants"), "--variant", "good").status == 0
    assert opdiff.run(RELU, "--backend", opdiff.unruly("variants"), "--variant", "none").status == 3


def test_refusing_valid_arguments_is_an_error(opdiff):
    assert opdiff.run(RELU, "--backend", opdiff.unruly("calls-it-invalid")).result["verdict"] == "error"


def test_work_that_did_not_run_is_never_success(opdiff):
    assert opdiff.run(RELU, "--backend", opdiff.unruly("declines")).status == 3
    assert opdiff.run(RELU, "--backend", "cpu", "--filter", "nothing").status == 3
    assert opdiff.run([], "--backend", "cpu").status == 3
    missing = opdiff.run(RELU, "--backend", "cpu", "--backend", "./missing.so")
    assert (missing.status, missing.result["verdict"]) == (3, "pass")


def test_a_wrong_forward_pass_is_found_without_a_backward_one(opdiff):
    assert opdiff.run({**RELU, "backward": True}, "--backend", opdiff.unruly("offset")).result["verdict"] == "drift"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--backend", "cpuu"], 'did you mean "cpu"'),
        (["--backend", "faulty:nothing"], "last-term"),
        (["--allow", "tf23"], 'did you mean "tf32"'),
        (["--repeat", "0"], "above 0"),
        (["--seed", "-1"], "--seed"),
        (["--timeout", "nan"], "--timeout"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_a_bad_command_line_is_status_2(opdiff, arguments, complaint):
    run = opdiff.run(RELU, *arguments)
    assert (run.status, run.report) == (2, None)
    assert complaint in run.stderr


def test_no_worker_outlives_a_killed_runner(stalled):
    runner, worker = stalled
    assert is_running(worker)
    runner.kill()
    wait_for(lambda: not is_running(worker))


def test_ctrl_c_writes_the_report_so_far(opdiff, stalled):
    runner, worker = stalled
    os.kill(runner.pid, signal.SIGINT)
    assert runner.wait() == 130
    report = json.loads((opdiff.folder / "report/report.json").read_text())
    assert ([result["case"] for result in report["results"]], report["not_run"]) == (["small"], 2)
    assert not is_running(worker)
