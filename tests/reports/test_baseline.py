"""--baseline, diff and accept."""

import json

import pytest


@pytest.mark.parametrize(
    ("was", "now", "change", "status"),
    [
        ("", "", None, 0),
        ("", "wrong", "newly_failing", 1),
        ("", "decline", "lost_coverage", 1),
        ("", "near", "bound_grew", 0),
        ("", "tf32", "note", 0),
        ("near", "near", None, 0),
        ("wrong", "wrong", "still_failing", 0),
        ("wrong", "", "fixed", 0),
        ("wrong", "fail", "newly_failing", 1),
        ("wrong", "decline", "note", 0),
        ("decline", "wrong", "newly_failing", 1),
        ("decline", "", None, 0),
    ],
)
def test_a_change_is_sorted_alike_by_run_and_diff(job, was, now, change, status):
    job("old", ON_2=was)
    assert job.opdiff("accept", "old", "baseline.json").status == 0
    run = job("new", "--baseline", "baseline.json", ON_2=now)
    for compared in (run, job.command("diff", "old/report.json", "new")):
        assert compared.changes == ({"n2": change} if change else {})
        assert compared.status == status


def test_a_known_failure_stays_visible(job):
    job("old", ON_2="wrong")
    run = job("new", "--baseline", "old", ON_2="wrong")
    assert "still failing (1):\n  n2 on" in run.stdout
    assert "### Still failing" in run.markdown
    assert run.junit.find(".//testcase[@name='n2']/skipped").get("message").startswith("still failing")


def test_drift_that_spreads_to_another_output_is_new(job):
    report = job("old", ON_2="wrong").report
    right, wrong = ({**report["results"][1]["outputs"][0], "name": "grad_input", "bound_used": x} for x in (0.1, 9))
    for name, gradient in (("old.json", right), ("new.json", wrong)):
        report["results"][1]["outputs"][1:] = [gradient]
        (job.folder / name).write_text(json.dumps(report))
    assert job.command("diff", "old.json", "new.json").changes == {"n2": "newly_failing"}


def test_a_deleted_case_is_lost_coverage(job):
    job("old")
    job.write(1, 2, 3)
    run = job("new", "--baseline", "old")
    assert (run.status, run.changes) == (1, {"n4": "lost_coverage"})


def test_a_backend_that_is_no_longer_run_is_lost_coverage(job):
    job("old", "--backend", f"{job.backend}:twin")
    run = job("new", "--baseline", "old")
    assert run.status == 1
    assert [change["backend"] for change in run.report["comparison"]["lost_coverage"]] == [f"{job.backend}:twin"] * 4


def test_an_edited_case_is_neither_excused_nor_fixed(job):
    job("old", ON_1="wrong", ON_2="wrong")
    job.write(job.case(1, seed=5), job.case(2, seed=5), job.case(3, note="no part of the hash"), 4)
    run = job("new", "--baseline", "old", ON_1="wrong")
    assert run.changes == {"n1": "newly_failing", "n2": "note"}


def test_a_renamed_case_is_known_by_its_hash(job):
    job("old", ON_1="wrong")
    job.write(job.case(1, name="one"), job.case(2, name="two"), 3, 4)
    run = job("new", "--baseline", "old", ON_1="wrong")
    assert (run.status, run.changes) == (0, {"one": "still_failing"})


def test_the_variant_default_takes_over_a_known_failure(job):
    job("old", ON_2="wrong")
    run = job("new", "--baseline", "old", ON_2="wrong", VARIANTS="default")
    assert (run.changes, run.status) == ({"n2/default": "still_failing"}, 0)


def test_a_vanished_variant_is_a_note_while_another_runs(job):
    job.write(1, 2)
    job("old", VARIANTS="a b")
    run = job("new", "--baseline", "old", VARIANTS="a")
    assert (run.status, run.changes) == (0, {"n1/b": "note", "n2/b": "note"})
    run = job("new", "--baseline", "old", VARIANTS="a b", ON_2="decline")
    assert (run.status, run.changes) == (1, {"n2/a": "lost_coverage", "n2/b": "lost_coverage"})


def test_library_versions_that_differ_are_shown(job):
    job("old", VERSION="9.1")
    run = job("new", "--baseline", "old", VERSION="9.2")
    assert "libscripted was 9.1, now 9.2" in run.stdout
    assert run.status == 0


def test_a_filter_excuses_only_cases_that_still_exist_and_says_so(job):
    job("old")
    run = job("new", "--baseline", "old", "--filter", "n1")
    assert run.status == 0
    assert "Not compared: 3 results" in run.stdout
    job.write(1, 2, 3)
    assert job("new", "--baseline", "old", "--filter", "n1").changes == {"n4": "lost_coverage"}
    assert job("new", "--baseline", "old", "--filter", "nothing").status != 0


def test_a_case_that_loses_the_jobs_tag_is_lost_coverage(job):
    job.write(job.case(1, tags=["ci"]), job.case(2, tags=["ci"]))
    job("old", "--tag", "ci")
    job.opdiff("accept", "old", "baseline.json")
    job.write(job.case(1, tags=["ci"]), 2)
    assert job("new", "--tag", "ci", "--baseline", "baseline.json").changes == {"n2": "lost_coverage"}


def test_a_run_of_skips_does_not_pass_against_its_like(job):
    job.write(1)
    job("old", ON_1="decline")
    assert job("new", "--baseline", "old", ON_1="decline").status == 3


def test_the_baseline_file_is_sorted_and_changes_by_a_line(job):
    job.write(4, 3, 2, 1)
    job("old")
    job.opdiff("accept", "old", "baseline.json")
    before = (job.folder / "baseline.json").read_text()
    assert [result["case"] for result in json.loads(before)["results"]] == ["n1", "n2", "n3", "n4"]
    job.write(1, 2, 3, 4)
    job("new", "--jobs", 2, ON_3="wrong")
    assert "newly failing (1)" in job.opdiff("accept", "new", "baseline.json").stdout
    after = (job.folder / "baseline.json").read_text()
    (changed,) = set(after.splitlines()) - set(before.splitlines())
    assert '"case":"n3"' in changed


def test_a_baseline_may_have_a_byte_order_mark_comments_and_crlf(job):
    job("old", ON_2="wrong")
    path = job.folder / "a new folder/baseline.json"
    job.opdiff("accept", "old", path)
    path.write_text("\ufeff// n2 is reported upstream\n" + path.read_text(), newline="\r\n")
    assert job("new", "--baseline", path, ON_2="wrong").status == 0


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "No such file"),
        ("", "not an opdiff report"),
        ('{"version": 1, "cases": []}', '"results"'),
        ('{"version": 2, "results": []}', '"version"'),
        ('{"version": 1, "results": [7]}', "not an object"),
        ('{"version": 1, "results": [{"case": "a", "backend": "b", "verdict": "fine"}]}', '"fine"'),
        ('{"version": 1, "not_run": 2, "results": []}', "did not run"),
        (
            json.dumps(
                {"version": 1, "results": [{"case": "a", "backend": "b", "verdict": v} for v in ("pass", "drift")]}
            ),
            "two different results",
        ),
    ],
)
def test_a_bad_baseline_stops_the_run_before_it_starts(job, text, complaint):
    if text is not None:
        (job.folder / "bad.json").write_text(text)
    run = job("new", "--baseline", "bad.json")
    assert run.status == 2
    assert "bad.json" in run.stderr and complaint in run.stderr
    assert not (job.folder / "new").exists()


def test_an_empty_name_is_not_the_absence_of_a_baseline(job):
    run = job("new", "--baseline", "")
    assert run.status == 2 and "--baseline" in run.stderr


def test_accept_takes_only_a_whole_run_and_overwrites_only_a_baseline(job):
    job("whole")
    job("shard", "--shard", "1/2")
    job("nothing", "--filter", "nothing")
    files = {path: path.read_bytes() for path in job.folder.rglob("*.json")}
    for arguments in (
        ["shard", "b.json"],
        ["nothing", "b.json"],
        ["whole", "cases.json"],
        ["whole", "shard/report.json"],
    ):
        assert job.opdiff("accept", *arguments).status == 2
    assert {path: path.read_bytes() for path in job.folder.rglob("*.json")} == files
