"""scripts/gpu-check, rehearsed on the host's emulation of a GPU, with suites of one case."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest
from test_gpu import relu

ROOT = Path(__file__).parents[2]
EMULATED = "no GPU: emulated on the host"


class Rehearsal:
    """Laid out as a bundle is."""

    def __init__(self, opdiff):
        self.folder = opdiff.folder
        (self.folder / "lib/opdiff/gpu-check").mkdir(parents=True, exist_ok=True)
        for part in ("scripts", "benchmarks"):
            shutil.copytree(ROOT / part, self.folder / part)
        (self.folder / "lib/opdiff/python").symlink_to(opdiff.package_path)
        shutil.copytree(ROOT / "examples", self.folder / "share/opdiff/examples")
        for suite in ("smoke", "regressions", "odd", "models"):
            self.suite(f"{suite}/cases.json", relu(name=suite))
        self.suite("large/cases.json", relu(name="large") | {"tags": ["quick", "live"]})
        self.suite("large/founding.json", relu(name="spatial-transformer-2^29-channels"))
        venv.create(self.folder / "bare")  # With no framework, so that none finds a real GPU.

    def suite(self, name, *cases):
        (file := self.folder / "share/opdiff/cases" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"version": 1, "cases": cases}))

    def __call__(self, *arguments):
        """Its status, its rows' cells, and the unpacked archive."""
        command = [sys.executable, "scripts/gpu-check", "--out", "my results", "--jobs=1", "--minutes=600", *arguments]
        environment = {**os.environ, "OPDIFF_PYTHON": "bare/bin/python"}
        done = subprocess.run(command, cwd=self.folder, env=environment, text=True, stdout=subprocess.PIPE, check=False)
        (archive,) = (self.folder / "my results").iterdir()
        (self.folder / "unpacked").mkdir()
        subprocess.run(["tar", "-xzf", archive, "-C", self.folder / "unpacked"], check=True)
        (unpacked,) = (self.folder / "unpacked").iterdir()
        rows = (unpacked / "rows.md").read_text()
        assert rows in done.stdout
        return done.returncode, [line[2:-2].split(" | ") for line in rows.splitlines()[2:]], unpacked


@pytest.fixture
def rehearsal(opdiff, emulated):
    rehearsal = Rehearsal(opdiff)
    shutil.copy(emulated, opdiff.folder / "lib/opdiff/gpu-check")
    return rehearsal


def states(rows):
    return [row[2].partition(":")[0] for row in rows]


def test_the_default_steps_go_on_past_what_cannot_run_and_say_that_it_was_no_gpu(rehearsal, opdiff):
    status, rows, archive = rehearsal()
    ran = [row for row in rows if row[0] in ("`cuda`", "the memory checks")]
    assert (status, states(ran)) == (3, ["passed"] * 7)
    assert all(row[3].startswith(EMULATED) for row in ran)
    assert states([row for row in rows if row not in ran]) == ["NOT RUN"] * 10
    assert json.loads((archive / "machine.json").read_text())["device"] == EMULATED
    assert json.loads((archive / "odd-1/report/report.json").read_text())["summary"] == {"pass": 1}

    kinds = json.loads((ROOT / "scripts/gpu_check/kernels.json").read_text())["cases"]
    replayed = opdiff.run(archive / "recordings-1/cuda.json", "--backend=recorded")
    assert replayed.report["summary"] == {"pass": 3 * len(kinds)}


def test_the_status_is_0_when_the_chosen_steps_pass(rehearsal):
    status, rows, _ = rehearsal("72gib", "detectors")
    assert (status, states(rows)) == (0, ["passed"] * 2)


def test_a_lack_of_memory_is_no_pass(rehearsal):
    rehearsal.suite("large/founding.json", relu("2^50", "spatial-transformer-2^29-channels"))
    rehearsal.suite("odd/cases.json", relu(), relu("2^50", "huge"))
    status, rows, _ = rehearsal("72gib", "odd")
    assert (status, states(rows[:2])) == (3, ["NOT RUN", "INCOMPLETE"])


def test_a_step_that_has_no_time_is_no_pass(rehearsal):
    status, rows, _ = rehearsal("detectors", "--minutes=1e-12")
    assert (status, states(rows)) == (3, ["CUT SHORT"])


# Notes each case that it begins. On the second, it waits for as long as the file `wait` exists.
STALLS = """
import os, time, opdiff

@opdiff.implements("relu")
def relu(input):
    print(len(input), file=open("ran", "a"))
    while len(input) == 2 and os.path.exists("wait"):
        time.sleep(0.01)
    return input
"""


@pytest.fixture
def parts(opdiff, monkeypatch):
    """The package, for checks of a test's own."""
    monkeypatch.syspath_prepend(ROOT / "scripts")
    monkeypatch.chdir(opdiff.folder)
    import gpu_check.main

    return gpu_check


def check(parts, opdiff, *actions):
    steps = [parts.steps.Step("step", [parts.steps.Check("it", "work", 1, action) for action in actions])]
    installation = parts.installation.Installation(opdiff.program.resolve(), sys.executable, 1)
    return [outcome for _, outcome in parts.schedule.Schedule(steps, installation, opdiff.folder, 3600).run()]


def test_a_finding_fails_unless_it_is_expected_and_no_failure_stops_the_rest(parts, opdiff):
    opdiff.write([{"name": "matmul", "op": "matmul", "inputs": {"input": [3, 4], "other": [4, 5]}}])
    faulty = "cases.json --backend faulty:last-term"
    outcomes = check(
        parts,
        opdiff,
        parts.checks.cases(faulty),
        lambda slot: 1 / 0,
        parts.checks.cases("no-such-file.json"),
        parts.checks.cases(faulty, expects_findings=True),
        parts.checks.cases("cases.json --backend cpu --tag none", expects_findings=True),
        parts.checks.cases("cases.json --backend cpu"),
    )
    assert [each.state.value for each in outcomes] == ["FAILED"] * 3 + ["recorded", "NOT RUN", "passed"]
    assert [parts.outcome.exit_status(outcomes[first:]) for first in (0, 3, 5)] == [1, 3, 0]


def test_a_fault_that_goes_unnoticed_fails_the_detectors(rehearsal, parts, opdiff, monkeypatch):
    monkeypatch.setattr(parts.detectors, "FAULTS", {"harmless": ("memory", "")})
    (outcome,) = check(parts, opdiff, parts.detectors.detectors)
    assert (outcome.state.value, outcome.detail) == ("FAILED", "harmless gave pass, pass, pass")


def once_it_stalls(opdiff, monkeypatch, error):
    """Ends the first wait for a command with this error, as soon as the second case has begun."""
    opdiff.write([relu(rows, str(rows)) for rows in (1, 2, 3)])
    (opdiff.folder / "stalls.py").write_text(STALLS)
    (opdiff.folder / "wait").touch()
    (ran := opdiff.folder / "ran").touch()
    wait = subprocess.Popen.wait

    def first_wait(process, timeout):
        monkeypatch.setattr(subprocess.Popen, "wait", wait)
        while "2" not in ran.read_text():
            assert process.poll() is None
            time.sleep(0.01)
        raise error

    monkeypatch.setattr(subprocess.Popen, "wait", first_wait)
    return ran


def test_a_run_that_is_cut_short_says_so_and_goes_on_in_the_time_left_over(parts, opdiff, monkeypatch, capsys):
    ran = once_it_stalls(opdiff, monkeypatch, subprocess.TimeoutExpired("opdiff", 1))

    def end_the_stall(slot):
        (opdiff.folder / "wait").unlink()
        return parts.outcome.Outcome(parts.outcome.State.PASSED, "")

    outcome, _ = check(parts, opdiff, parts.checks.cases("cases.json --backend stalls.py"), end_the_stall)
    assert re.search(r"CUT SHORT in \d+ s: 1 pass, 2 not run", capsys.readouterr().out)
    assert (outcome.state.value, outcome.detail, ran.read_text().split()) == ("passed", "3 pass", ["1", "2", "2", "3"])


def test_an_interruption_leaves_the_rest_not_run(parts, opdiff, monkeypatch):
    once_it_stalls(opdiff, monkeypatch, KeyboardInterrupt())
    outcomes = check(parts, opdiff, *[parts.checks.cases("cases.json --backend stalls.py")] * 2)
    assert [each.state.value for each in outcomes] == ["CUT SHORT", "NOT RUN"]


def test_the_default_steps_fit_in_8_minutes_and_name_cases_that_exist(parts, opdiff):
    weights = sum(check.weight for step in parts.main.chosen_steps([]) for check in step.checks)
    assert weights == 60 * parts.main.DEFAULT_MINUTES < 8 * 60
    for selection in (["--tag=quick"], ["--tag=live"], ["--filter=spatial-transformer-2^29-channels"]):
        assert opdiff("list", "cases", ROOT / "cases", *selection).stdout


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("smok", "there is no step 'smok'; there are smoke"),
        ("--minutes=nan", "above 0"),
        ("--jobs=0", "at least 1"),
        ("--out=/dev/null/out", "/dev/null/out"),
        ("--program=no-such-program", "no-such-program"),
    ],
)
def test_a_bad_argument_is_refused_before_any_work(tmp_path, argument, words):
    done = subprocess.run([sys.executable, ROOT / "scripts/gpu-check", argument], cwd=tmp_path, capture_output=True)
    assert (done.returncode, words in done.stderr.decode(), list(tmp_path.iterdir())) == (2, True, [])
