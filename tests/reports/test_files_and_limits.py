"""No file is lost, no wait is endless, and no text is unbounded."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest


def test_accept_writes_through_a_link_and_spares_its_neighbours(job):
    job("out")
    (job.folder / "link.json").symlink_to("real.json")
    (job.folder / "real.json.new").write_text("mine")
    assert job.opdiff("accept", "out", "link.json").status == 0
    (job.folder / "real.json").chmod(0o640)
    job("out", ON_1="wrong")
    assert job.opdiff("accept", "out", "link.json").status == 0
    assert (job.folder / "link.json").is_symlink() and "drift" in (job.folder / "real.json").read_text()
    assert (job.folder / "real.json").stat().st_mode & 0o777 == 0o640
    assert [path.read_text() for path in job.folder.glob("*.new*")] == ["mine"]


def test_accept_writes_into_a_pipe(job):
    job("out")
    os.mkfifo(job.folder / "pipe")
    with subprocess.Popen(["cat", job.folder / "pipe"], stdout=subprocess.PIPE) as reader:
        assert job.opdiff("accept", "out", "pipe").status == 0
        assert len(json.load(reader.stdout)["results"]) == 4
    assert (job.folder / "pipe").is_fifo()


def test_a_redirected_standard_output_keeps_what_it_had(job):
    job("out")
    with (job.folder / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        subprocess.run([job.opdiff.program, "accept", "out", "/dev/stdout"], cwd=job.folder, stdout=log, check=True)
    assert (job.folder / "log").read_text().startswith("earlier\n{")


def test_a_refused_command_touches_nothing_of_the_run_in_its_folder(job):
    job("other")
    job.start("out", finished=1, ON_2="hang")
    (job.folder / "out/report.json.new").write_text("half")
    files = {path: path.read_bytes() for path in (job.folder / "out").iterdir()}
    for run in (job("out"), job.opdiff("merge", "other", "--report", "out")):
        assert run.status == 2 and "another run" in run.stderr
    assert {path: path.read_bytes() for path in (job.folder / "out").iterdir()} == files


@pytest.mark.parametrize("command", [["list", "dtypes"], ["path", "cases"]])
def test_output_that_is_lost_is_an_error(opdiff, command):
    with open("/dev/full", "w") as full:
        assert subprocess.run([opdiff.program, *command], stdout=full, stderr=subprocess.DEVNULL).returncode == 2


def test_a_long_message_is_cut(mishap):
    message = mishap("speech", [2]).result["message"]
    assert len(message) < 5000 and "bytes left out" in message


@pytest.mark.parametrize(("name", "words"), [("stray-text", "descriptor 3"), ("stray-byte", "no answer in 0.3 s")])
def test_a_stray_write_to_the_socket_costs_one_case(mishap, name, words):
    run = mishap(name, [3, 4], "--timeout", 0.3)
    assert words in run.results[0]["message"] and run.verdicts["n4"] == "pass"


def test_the_time_limit_covers_starting_and_closing(job, mishaps):
    job.write(job.case(2, op="relu"))

    def run(step):
        return job.opdiff("run", "cases.json", "--timeout", 1, "--backend", f"{mishaps}:hang-in-{step}")

    with ThreadPoolExecutor() as pool:
        opening, closing = pool.map(run, ["open", "close"])
    assert opening.status == 3 and "no answer in 5 s; the worker was in `open`" in opening.stdout
    assert closing.status == 1 and "no answer in 5 s; the worker was in `close`" in closing.stdout


def test_what_a_backend_started_dies_with_a_killed_runner(job, mishaps):
    job.write(job.case(2, op="relu"), job.case(3, op="relu"))
    job.backend = f"{mishaps}:child"
    runner = job.start("out", finished=1)
    while not (job.folder / "child.pid").exists():
        time.sleep(0.01)
    status = Path("/proc", (job.folder / "child.pid").read_text(), "cmdline")

    def is_alive():
        try:
            return status.read_bytes() != b""
        except OSError:
            return False

    assert is_alive()
    runner.kill()
    deadline = time.monotonic() + 30
    while is_alive():
        assert time.monotonic() < deadline
        time.sleep(0.01)
