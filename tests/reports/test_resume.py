"""The journal, --resume, and reports that are replaced whole."""

import signal

import pytest

SCRIPT = {"ON_1": "wrong", "ON_2": "abort", "VARIANTS": "a b"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_killed_run_resumes_to_the_results_of_an_unbroken_one(job, jobs):
    unbroken = job("unbroken", **SCRIPT)
    job.kill("broken", "--jobs", jobs, finished=2, ON_3="hang", ON_4="hang", **SCRIPT)
    # n1 and n2 would pass if they ran again.
    resumed = job("broken", "--resume", "--jobs", jobs, VARIANTS="a b")
    assert job.essence(resumed) == job.essence(unbroken)
    assert [result["case"] for result in resumed.results] == [result["case"] for result in unbroken.results]
    assert resumed.status == 1


@pytest.mark.parametrize("cut", [1, 5, 40])
def test_a_pair_that_was_cut_off_runs_again_even_after_a_second_kill(job, cut):
    job.kill("out", finished=2, ON_2="wrong", ON_3="hang", VARIANTS="a b")
    journal = job.folder / "out/journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-cut])
    job.kill("out", "--resume", finished=3, ON_4="hang", VARIANTS="a b")
    resumed = job("out", "--resume", VARIANTS="a b")
    assert "Resuming after 3" in resumed.stdout
    assert resumed.report["summary"] == {"pass": 8}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_not_green_and_resumes(job, number):
    process = job.start("out", finished=2, ON_3="hang")
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert "INCOMPLETE" in (job.folder / "out/summary.md").read_text()
    assert "<error" in (job.folder / "out/junit.xml").read_text()
    assert job.opdiff("accept", "out", "baseline.json").status == 2
    assert job("out", "--resume", ON_1="wrong").report["summary"] == {"pass": 4}


def test_the_report_of_an_earlier_run_does_not_stand_for_a_killed_one(job):
    job("old")
    job("out")
    job.kill("out", finished=1, ON_2="hang")
    for command in (["diff", "old", "out"], ["merge", "out/report.json"], ["accept", "out", "baseline.json"]):
        run = job.opdiff(*command)
        assert run.status == 2 and "has not finished" in run.stderr


def test_a_finished_run_is_never_reused(job):
    job("out", "--resume")
    assert job("out", "--resume", ON_1="wrong").verdicts["n1"] == "drift"


@pytest.mark.parametrize("change", ["case", "option", "shard", "library", "code"])
def test_the_journal_of_other_work_is_refused_and_kept(job, change):
    copy = job.folder / "copy.so"
    copy.write_bytes(job.backend.read_bytes())
    job.backend = copy
    job.kill("out", finished=2, ON_3="hang")
    journal = (job.folder / "out/journal.jsonl").read_bytes()
    if change == "case":
        job.write(job.case(1, seed=9), 2, 3, 4)
    if change == "code":
        code = copy.read_bytes()
        copy.unlink()
        copy.write_bytes(code + b"rebuilt")
    options = {"option": ["--full"], "shard": ["--shard", "1/2"]}.get(change, [])
    run = job("out", "--resume", *options, VERSION="2.0" if change == "library" else "1.0")
    assert run.status == 2 and "cannot resume" in run.stderr
    assert (job.folder / "out/journal.jsonl").read_bytes() == journal


def test_forgetting_resume_keeps_the_journal(job):
    job.kill("out", finished=2, ON_3="hang")
    journal = (job.folder / "out/journal.jsonl").read_bytes()
    assert job("out", ON_1="wrong").verdicts["n1"] == "drift"
    assert (job.folder / "out/journal.jsonl.old").read_bytes() == journal


def test_two_runs_cannot_share_a_folder(job):
    job.start("out", finished=1, ON_2="hang")
    run = job("out")
    assert run.status == 2 and "another run" in run.stderr


@pytest.mark.parametrize("options", [[], ["--resume"]])
def test_a_run_that_has_read_an_old_journal_still_holds_the_folder(job, options):
    job.kill("out", finished=1, ON_2="hang")
    job.start("out", *options, finished=2, ON_3="hang")
    run = job("out")
    assert run.status == 2 and "another run" in run.stderr


def test_resume_needs_a_report_folder(opdiff):
    run = opdiff("run", "--resume")
    assert run.status == 2 and "--report" in run.stderr


@pytest.mark.parametrize("name", ["index.html", "junit.xml", "summary.md"])
def test_a_full_disk_leaves_the_old_report_whole_and_loses_no_result(job, name):
    job("out")
    old = {path: path.read_bytes() for path in (job.folder / "out").iterdir()}
    (job.folder / "out" / f"{name}.new").symlink_to("/dev/full")
    run = job("out", ON_1="wrong")
    assert run.status == 2
    assert f"cannot write out/{name}: No space left on device" in run.stderr
    assert {path: path.read_bytes() for path in old} == old
    assert job("out", "--resume").verdicts["n1"] == "drift"


def test_a_folder_that_cannot_be_made_fails_before_the_run(job):
    run = job("cases.json/out", ON_1="hang")
    assert run.status == 2 and "cases.json/out" in run.stderr
