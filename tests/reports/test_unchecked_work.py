"""Work that was not checked is never silent, and a backend that checked nothing is never green."""

import pytest


def test_each_named_backend_must_check_a_value(job, mishap):
    run = mishap("declines", [2], "--backend", "cpu")
    assert run.status == 3 and f"no value was checked on {job.backend}" in run.stdout
    assert job.opdiff("accept", "out", "baseline.json").status == 2


def test_a_merge_asks_that_of_the_shards_together(job, mishaps):
    job.write(1, 2)
    for declined, status in [({"ON_1": "decline"}, 0), ({"ON_1": "decline", "ON_2": "decline"}, 3)]:
        for index in (1, 2):
            job(f"s{index}", "--backend", "cpu", "--shard", f"{index}/2", **declined)
        assert job.command("merge", "s1", "s2").status == status


def test_a_backend_that_offers_none_of_the_ops_is_only_mentioned(mishap):
    run = mishap("other-op", [2], "--backend", "cpu")
    assert run.status == 0 and "other-op offers none of the selected ops" in run.stdout
    assert 'offers an unknown op "rleu"; did you mean "relu"?' in run.stdout


def test_refusing_invalid_cases_is_no_check_of_a_value(job):
    (job.folder / "kernel.py").write_text(
        "import opdiff\n@opdiff.implements('add')\ndef add(a, b):\n"
        "    raise (opdiff.Unsupported if a.shape == b.shape else opdiff.Invalid)('no')"
    )
    job.backend = "kernel.py"
    invalid = job.case(1, op="add", inputs={"input": [2], "other": [3]}, expect="reject")
    job.write(invalid, job.case(2, op="add", inputs={"input": [2], "other": [2]}))
    assert job("out").status == 3
    assert job("out", "--filter", "n1").status == 0


def test_known_crashes_are_no_check_of_a_value(job):
    job.write(1)
    assert job("old", ON_1="abort").status == 1
    assert job("new", "--baseline", "old", ON_1="abort").status == 3


def test_a_forward_only_kernel_is_checked_and_its_gradients_are_not(job):
    job.write(job.case(2, backward=True))
    run = job("out")
    assert (run.status, run.result["verdict"], run.result["forward_only"]) == (0, "pass", True)
    assert [output["checked"] for output in run.result["outputs"]] == [2, 0]
    assert "1 pass (1 forward only, with no gradient checked)" in run.stdout
    assert run.junit.find(".//testcase[@name='n2, backward']/skipped") is not None
    assert job("out", ON_2="wrong").result["verdict"] == "drift"
    timed = job.opdiff.bench([job.case(2, backward=True)], "--backend", job.backend).result
    assert [timing["pass"] for timing in timed["timings"]] == ["forward"]


def test_a_case_is_not_skipped_for_memory_that_earlier_ones_leaked(mishap):
    assert mishap("leak", [3, 4, 6]).verdicts == {"n3": "pass", "n4": "pass", "n6": "drift"}


def test_strict_grants_nothing_that_a_plugin_declares(job):
    job.write(job.case(2, dtype="f32"))
    assert job("out", ON_2="fast").result["allowed"] == ["fast_math"]
    assert job("out", "--strict", ON_2="fast").result["allowed"] == []
    assert job("out", "--strict", "--allow", "fast_math", ON_2="fast").result["allowed"] == ["fast_math"]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--tag", "quick", "--tag", "slwo"], 3),
        (["--filter", "n1", "--filter", "m*"], 3),
        (["--filter", "n1", "--tag", "quick", "--tag", "slow"], 0),
        (["--op", "exp", "--op", "relu"], 0),
    ],
)
def test_a_flag_that_selects_nothing_is_named(job, flags, status):
    job.write(job.case(1, tags=["quick"]), job.case(2, tags=["slow"]))
    run = job("out", *flags)
    assert run.status == status and f'{flags[-2]} "{flags[-1]}" selects no case' in run.stdout
    assert job.command("merge", "out").status == status


def test_linked_folders_are_searched_once_and_hidden_ones_are_named(job):
    for size, folder in enumerate(["cases", "elsewhere", "cases/.checkpoints"], 1):
        (job.folder / folder).mkdir()
        job.opdiff.write([job.case(size)], f"{folder}/some.json")
    (job.folder / "cases/linked").symlink_to("../elsewhere")
    (job.folder / "elsewhere/back").symlink_to("../cases")
    run = job.opdiff.run("cases", "--backend", job.backend)
    assert sorted(run.verdicts) == ["n1", "n2"] and "hidden folder cases/.checkpoints is skipped" in run.stdout
    assert "cases/.checkpoints" in job.opdiff("list", "cases", "cases").stderr
    assert job.opdiff("list", "cases", "cases/.checkpoints").stdout == "n3\n"

    (job.folder / "cases/submodule").symlink_to("../not-checked-out")
    run = job.opdiff("run", "cases")
    assert run.status == 2 and "cases/submodule: this link leads nowhere" in run.stderr


def test_a_result_has_its_inputs_and_arguments(job):
    inputs = {"input": {"shape": [2, 3], "layout": "transposed", "offset": 1}}
    job.write({"name": "sum", "op": "sum", "inputs": inputs, "attrs": {"dim": [0], "keepdim": False}})
    job("out")
    result = job.command("merge", "out").result
    assert result["inputs"] == [{"name": "input", "dtype": "f32", "shape": [2, 3], "strides": [1, 2], "offset": 1}]
    assert result["attrs"] == {"dim": "[0]"}
