"""A failure goes to the case that caused it, with a line that reproduces it, and never to the harness's own work."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest

from .conftest import compile_plugin

CLOSING = "(closing the backend)"


def reproduced(job, line):
    """The verdicts of a reproduce line, in a shell that has none of this one's variables."""
    subprocess.run(f"{line} --report again", shell=True, cwd=job.folder, env={"PATH": os.environ["PATH"]}, check=False)
    results = json.loads((job.folder / "again/report.json").read_text())["results"]
    return {result["case"]: result["verdict"] for result in results}


def findings(run):
    return {result["case"]: result for result in run.results if result["verdict"] not in ("pass", "skip")}


@pytest.mark.parametrize("lengths", [[2, 3, 4, 5], [2, 3]])
@pytest.mark.parametrize(("name", "verdict"), [("late-write", "memory"), ("late-abort", "crash")])
def test_what_a_case_leaves_running_is_its_own_fault(job, mishap, name, verdict, lengths):
    run = mishap(name, lengths)
    assert run.verdicts == {f"n{length}": verdict if length == 3 else "pass" for length in lengths}
    finding = findings(run)["n3"]
    assert "after the case had ended" in finding["message"]
    assert reproduced(job, finding["reproduce"]) == {"n3": verdict}


def test_a_late_write_is_seen_while_another_backend_has_its_turn(mishap, mishaps):
    run = mishap("late-write", [3], "--backend", f"{mishaps}:slow")
    assert [result["verdict"] for result in run.results] == ["memory", "pass"]


def test_a_reproduce_line_has_the_earlier_case_that_matters(job, mishap):
    (finding,) = findings(mishap("poisons-state", [1, 2, 3, 4, 5, 6])).values()
    assert 'after "n3"' in finding["message"]
    assert reproduced(job, finding["reproduce"]) == {"n3": "pass", "n6": "flaky"}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(("name", "words"), [("abort-in-close", "SIGABRT in `close`"), ("leak-report", "status 23")])
def test_a_worker_that_fails_as_it_closes_is_a_finding(job, mishap, name, words, jobs):
    run = mishap(name, [2, 3, 4], "--jobs", jobs)
    assert (run.status, list(findings(run))) == (1, [CLOSING])
    closing = findings(run)[CLOSING]
    assert words in closing["message"]
    assert ("3 bytes were leaked" in run.stdout) == (name == "leak-report")
    assert reproduced(job, closing["reproduce"]) == {"n3": "pass", CLOSING: "crash"}


def test_a_worker_that_is_replaced_after_a_finding_is_heard_too(mishap):
    assert list(findings(mishap("wrong-then-abort", [3, 4, 5]))) == ["n4", CLOSING]


@pytest.mark.parametrize("name", ["rounding", "traps", "failed-exec"])
def test_what_a_backend_does_to_its_process_changes_no_input(mishap, name):
    assert mishap(name, [3, 4000]).verdicts == {"n3": "pass", "n4000": "pass"}


def test_linking_with_fast_math_flushes_no_input(job):
    job.backend = compile_plugin("mishaps.c", job.folder / "fast.so", "-ffast-math")
    tiny = [{"values": [1e-40, 3e-39]}, {"shape": [99], "fill": {"kind": "uniform", "low": 1e-41, "high": 1e-39}}]
    job.write(*(job.case(size, op="relu", inputs={"input": input}) for size, input in enumerate(tiny)))
    assert job("out").report["summary"] == {"pass": 2}


def test_a_backend_that_changes_folder_still_gets_inputs_from_files(job, mishaps):
    np.save(job.folder / "x.npy", np.ones(5, "f4"))
    job.write(job.case(3, op="relu"), job.case(5, op="relu", inputs={"input": {"file": "x.npy"}}))
    job.backend = f"{mishaps}:chdir"
    assert job("out").report["summary"] == {"pass": 2}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: os.closerange(0, 3),
        lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
        lambda: signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()),
    ],
    ids=["closed-descriptors", "ignored-sigchld", "blocked-signals"],
)
def test_what_the_runner_inherits_changes_no_result(job, mishap, spoil):
    plain = mishap("abort", [2, 3, 4])
    command = [job.opdiff.program, *job.arguments("spoiled", "--verbose")]
    assert subprocess.run(command, cwd=job.folder, preexec_fn=spoil, stdout=subprocess.DEVNULL).returncode == 1
    results = json.loads((job.folder / "spoiled/report.json").read_text())["results"]
    assert [result["message"] for result in results] == [result["message"] for result in plain.results]
    assert results[1]["backtrace"]


@pytest.mark.parametrize("mark", ["\u2066", "\u2028", "\x85", "\x1b"])
def test_the_printed_line_reproduces_whatever_a_name_or_path_holds(job, mishaps, mark):
    cases = job.opdiff.write([job.case(2, op="relu", name=f"-a{mark}'%b")], f"c{mark}.json")
    printed = job.opdiff("run", cases, "--backend", f"{mishaps}:wrong").stdout
    assert reproduced(job, printed.partition("reproduce: ")[2].split("\n")[0]) == {f"-a{mark}'%b": "drift"}


def python_kernel(job, source, **variables):
    (job.folder / "kernel.py").write_text(f"import opdiff\n{source}")
    job.backend = "kernel.py"
    job.write(2)
    return job("out", **variables)


def test_a_reproduce_line_has_the_paths_that_found_the_code(job):
    (job.folder / "lib").mkdir()
    (job.folder / "lib/mine.py").write_text("def exp(x): return x + 9")
    run = python_kernel(job, "import mine\nopdiff.implements('exp')(mine.exp)", PYTHONPATH="lib")
    assert reproduced(job, run.result["reproduce"]) == {"n2": "drift"}


def test_a_numpy_that_is_too_old_cannot_run_here(job):
    run = python_kernel(job, "import numpy\nnumpy.__version__ = '2.2.4'\nopdiff.implements('exp')(numpy.exp)")
    assert (run.status, run.results) == (3, [])
    assert "cannot run here" in run.stdout and "has numpy 2.2.4, and opdiff needs 2.2.5" in run.stdout


def test_a_framework_that_is_too_old_cannot_run_here(job):
    (job.folder / "torch.py").write_text("__version__ = '1.13.1+cpu'")
    job.backend = "torch"
    run = job("out", PYTHONPATH=".")
    assert (run.status, run.results) == (3, [])
    assert "has torch 1.13.1+cpu, and opdiff needs" in run.stdout


@pytest.mark.parametrize("accident", ["ctypes.string_at(0)", "json.loads('{')"])
@pytest.mark.parametrize("call", ["outer(0)", "opdiff.implements('exp')(outer)"])
def test_a_python_failure_shows_the_users_frames_as_lines(job, accident, call):
    run = python_kernel(job, f"import ctypes, json\ndef inner(): {accident}\ndef outer(x): inner()\n{call}")
    frames = [line.split()[-1] for line in run.stdout.splitlines() if line.lstrip().startswith("File ")]
    assert frames == ["<module>"] * (call == "outer(0)") + ["outer", "inner"]
    assert "\\x0a" not in run.stdout and "Extension modules" not in run.stdout
