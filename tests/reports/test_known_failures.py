"""A failure in the baseline excuses only itself."""

import json

import pytest

# ERRORS lists how many elements are how far off, for each run in turn.
KERNEL = """
import os, pathlib
import numpy as np
import opdiff

@opdiff.implements("exp")
def exp(x):
    y = np.exp(x.astype(float)).astype(x.dtype)
    if len(x) == 1:
        return y
    with open("runs", "a") as runs:
        turns = os.environ["ERRORS"].split()
        turn = turns[runs.tell() % len(turns)]
        runs.write(".")
    if turn == "fail":
        raise RuntimeError
    count, error = turn.split("x")
    y[: int(count)] += float(error)
    return y
"""


@pytest.fixture
def judged(job):
    """The kind of change from one list of errors to another, by way of a baseline file."""
    (job.folder / "kernel.py").write_text(KERNEL)
    job.backend = "kernel.py"
    job.write(1, job.case(100, inputs={"input": {"shape": [100], "fill": {"kind": "constant", "value": 0}}}))

    def judge(was, now):
        job("old", ERRORS=was)
        assert job.opdiff("accept", "old", "baseline.json").status == 0
        (job.folder / "runs").unlink()
        run = job("new", "--baseline", "baseline.json", ERRORS=now)
        assert run.changes == job.command("diff", "old", "new").changes
        assert run.status == (run.changes["n100"] == "newly_failing")
        return run.changes["n100"]

    return judge


@pytest.mark.parametrize(
    ("was", "now", "change"),
    [
        ("4x0.01", "11x0.029", "still_failing"),
        ("4x0.01", "4x0.03", "newly_failing"),
        ("4x0.01", "12x0.01", "newly_failing"),
        ("4x0.01", "4xnan", "newly_failing"),
        ("1x0.01 2x0.02", "7x0.05", "still_failing"),
        ("1x0.01 2x0.02", "50x0.01 60x0.01", "newly_failing"),
        ("fail 0x0", "fail fail fail 0x0", "still_failing"),
        ("fail 0x0", "fail", "newly_failing"),
        ("fail 0x0", "1x0.01 0x0", "newly_failing"),
        ("1x0.01", "1x0.5 0x0", "newly_failing"),
    ],
)
def test_three_times_worse_or_steady_is_a_regression(judged, was, now, change):
    assert judged(was, now) == change


def test_a_known_overrun_does_not_excuse_a_longer_one(job, mishap):
    mishap("overrun", [2], OVERRUN="2")
    job.opdiff("accept", "out", "baseline.json")
    assert [mishap("overrun", [2], "--baseline", "baseline.json", OVERRUN=count).status for count in "56"] == [0, 1]


def change_between(job, old, new, **head):
    """Of two results of one case, each in a file as the first release wrote them."""
    for name, result in (("old.json", old), ("new.json", new)):
        results = [{"case": "a", "backend": "b", "case_hash": "1", **result}]
        (job.folder / name).write_text(json.dumps({"version": 1, "results": results, **head}))
    job.opdiff("diff", "old.json", "new.json", "--report", "made")
    comparison = json.loads((job.folder / "made/report.json").read_text())["comparison"]
    return [kind for kind, changes in comparison.items() if isinstance(changes, list) and changes]


def drift(bound_used, **more):
    return {"verdict": "drift", "outputs": [{"name": "output", "bound_used": bound_used, **more}]}


def crash(cause):
    return {"verdict": "crash", "cause": cause}


PASS = {"verdict": "pass"}
FORWARD = {"verdict": "pass", "forward_only": True}
TOO_WIDE = {"verdict": "skip", "cause": "bound too wide"}


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        (drift(10), drift(29, wrong=900, largest_error=1), ["still_failing"]),
        (drift(10), drift(30, wrong=1, largest_error=1), ["newly_failing"]),
        (drift(1e30, wrong=1, largest_error=1e-7), drift(1e30, wrong=1, largest_error=0.1), ["newly_failing"]),
        (drift(5, wrong=9, checked=100), drift(5, wrong=90, checked=1000), ["still_failing"]),
        ({"verdict": "flaky"}, {"verdict": "crash"}, ["newly_failing"]),
        ({"verdict": "flaky"}, {"verdict": "flaky", "verdicts": ["crash", "pass"]}, ["still_failing"]),
        ({"verdict": "drift"}, {"verdict": "flaky", "verdicts": ["crash", "drift"]}, ["newly_failing"]),
        (
            {"verdict": "memory", "cause": 'a changed input "input"'},
            {"verdict": "memory", "cause": 'a write outside "output"'},
            ["newly_failing"],
        ),
        (crash("SIGABRT"), crash("SIGSEGV"), ["newly_failing"]),
        (crash("SIGSEGV"), crash('an access outside "input"'), ["still_failing"]),
        (crash("a crash that varies"), crash("SIGSEGV"), ["still_failing"]),
        (PASS, FORWARD, ["lost_coverage"]),
        (drift(10), FORWARD, ["note"]),
        ({"verdict": "skip"}, FORWARD, []),
        (FORWARD, PASS, []),
        (FORWARD, {"verdict": "skip"}, ["lost_coverage"]),
        (PASS, TOO_WIDE, ["note"]),
        (PASS, TOO_WIDE | {"allowed": ["half_operands"]}, ["note"]),
    ],
)
def test_against_a_baseline_of_the_first_release(job, old, new, changes):
    assert change_between(job, old, new) == changes


def test_a_backend_that_declares_its_way_to_a_wide_bound_loses_coverage(job):
    assert change_between(job, PASS, TOO_WIDE, revision=1) == ["note"]
    assert change_between(job, PASS, TOO_WIDE | {"allowed": ["half_accumulate"]}, revision=1) == ["lost_coverage"]
