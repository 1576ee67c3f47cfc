"""Old results never stand in for new code."""

import json

import numpy as np
import pytest

KERNEL = """
import os, signal
import numpy as np
import opdiff
import eager

@opdiff.implements("exp")
def exp(x):
    with open("calls.log", "a") as log:
        log.write(open("calls.log").read()[:1] + ".")
    if len(x) == 1:
        import lazy
        open("kernel.cu").read()
    if str(len(x)) == os.environ.get("KILL_AT"):
        os.kill(os.getppid(), signal.SIGKILL)
    return np.exp(x.astype(float)).astype(x.dtype)
"""
FILES = ["kernel.py", "eager.py", "lazy.py", "kernel.cu"]


@pytest.fixture
def project(job, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for name in FILES:
        (job.folder / name).write_text(KERNEL if name == "kernel.py" else "")
    job.backend = "kernel.py"
    job.write(1, 2)
    return job


def edit(job, name):
    with (job.folder / name).open("a") as file:
        file.write("# edited\n")


def test_resume_refuses_a_change_to_any_file_that_was_loaded(project):
    assert project.opdiff(*project.arguments("out"), env={"KILL_AT": "2"}).status == -9
    for name in FILES:
        before = (project.folder / name).read_text()
        edit(project, name)
        run = project("out", "--resume")
        assert run.status == 2 and f"{name} has changed" in run.stderr
        (project.folder / name).write_text(before)
    run = project("out", "--resume")
    assert run.status == 0 and "Resuming after 1" in run.stdout


def test_merge_refuses_shards_of_different_code(project):
    assert "n1" in project("s2", "--shard", "2/2").verdicts
    for name in reversed(FILES):
        before = (project.folder / name).read_text()
        edit(project, name)
        project("s1", "--shard", "1/2")
        run = project.command("merge", "s1", "s2")
        assert run.status == 2 and f"{name} has changed" in run.stderr
        (project.folder / name).write_text(before)


def test_shards_merge_from_two_checkouts_and_without_the_code(project):
    project("s1", "--shard", "1/2")
    moved = project.folder / "moved"
    moved.mkdir()
    for name in [*FILES, "cases.json"]:
        (project.folder / name).rename(moved / name)
    project.opdiff.folder = moved
    project.opdiff(*project.arguments("../s2", "--shard", "2/2"))
    project.opdiff.folder = project.folder
    assert project.command("merge", "s1", "s2").status == 0


def test_resume_refuses_a_changed_reference(job):
    (job.folder / "ops.py").write_text(
        "import opdiff\n@opdiff.defines('mine(Tensor input)', shapes=lambda input: input.shape)\n"
        "def mine(input): return input\n"
    )
    job.kill("out", "--ops", "ops.py", finished=1, ON_2="hang")
    edit(job, "ops.py")
    run = job("out", "--ops", "ops.py", "--resume")
    assert run.status == 2 and "ops.py has changed" in run.stderr


@pytest.mark.parametrize("change", ["recording", "time limit", "variable"])
def test_merge_refuses_other_things_that_decide_a_verdict(job, change):
    np.save(job.folder / "y.npy", np.ones(1, "f4"))
    job.write(job.case(1, recorded={"output": "y.npy"}), 2)
    job("s1", "--shard", "1/2")
    np.save(job.folder / "y.npy", np.ones(1, "f4") + (change == "recording"))
    job.write(job.case(1, recorded={"output": "y.npy"}), job.case(2, timeout_s=9) if change == "time limit" else 2)
    job("s2", "--shard", "2/2", **({"NVIDIA_TF32_OVERRIDE": "1"} if change == "variable" else {}))
    assert job.command("merge", "s1", "s2").status == 2


def test_reports_of_the_first_release_merge_only_with_each_other(job):
    for index in (1, 2):
        report = job(f"s{index}", "--shard", f"{index}/2").report
        del report["revision"], report["loaded"]
        (job.folder / f"old{index}.json").write_text(json.dumps(report))
    assert job.command("merge", "old1.json", "old2.json").status == 0
    assert job.command("merge", "old1.json", "s2").status == job.command("merge", "s1", "old2.json").status == 2


def test_code_that_is_replaced_during_a_run_leaves_it_incomplete(job):
    copy = job.folder / "copy.so"
    copy.write_bytes(job.backend.read_bytes())
    job.backend = copy
    job.write(1, 2, 3)
    job("old", ON_2="abort")
    process = job.start("out", "--baseline", "old", finished=1, ON_2="wait-abort")
    (job.folder / "new.so").write_bytes(copy.read_bytes() + b"rebuilt")
    (job.folder / "new.so").rename(copy)
    (job.folder / "go").touch()
    assert process.wait() == 3
    assert "copy.so changed during the run" in (job.folder / "out/summary.md").read_text()


def test_a_run_that_is_killed_as_it_starts_disowns_the_last_report(job, mishap):
    mishap("", [2])
    assert job.opdiff(*job.arguments("out"), env={"KILL_IN_OPEN": "1"}).status == -9
    for command in (["diff", "out", "out"], ["merge", "out"], ["accept", "out", "baseline.json"]):
        assert "has not finished" in job.opdiff(*command).stderr
    assert job("out", "--resume").status == 0


def test_under_a_sanitizer_nothing_is_resumed(job):
    (job.folder / job.opdiff.compile("int stands_for_one;")).rename(job.folder / "liblsan.so.0")
    job.kill("out", finished=1, ON_2="hang", LD_PRELOAD="./liblsan.so.0")
    assert job("out", "--resume", ON_1="wrong", LD_PRELOAD="./liblsan.so.0").verdicts["n1"] == "drift"


def test_a_mistyped_command_costs_no_report(job):
    job("out")
    assert job("out", "--backend", "cpuu").status == 2
    assert job.opdiff("accept", "out", "baseline.json").status == 0
