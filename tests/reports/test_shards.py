"""--shard, merge, and the Slurm job array."""

import os
import subprocess

import pytest

# Runs each task at once, but for those in $LOST, and ends with the last one's status.
SBATCH = r"""#!/usr/bin/env bash
while [[ $1 == -* ]]; do
  case $1 in
    --array) tasks=${2#1-} && shift ;;
    --output) log=$2 && shift ;;
    --dependency) shift ;;
  esac
  shift
done
[[ -n $tasks ]] || exec "$@" &>"$log"
for task in $(seq "$tasks"); do
  [[ $task == "$LOST" ]] || SLURM_ARRAY_JOB_ID=$JOB SLURM_ARRAY_TASK_ID=$task "$@" &>/dev/null
done
echo "$JOB;cluster"
"""


def shards(job, count, *more, **script):
    return [job(f"s{index}", "--shard", f"{index}/{count}", *more, **script) for index in range(1, count + 1)]


@pytest.mark.parametrize("count", [1, 3, 6])
def test_merged_shards_equal_the_whole_run(job, count):
    script = {"ON_2": "wrong", "ON_3": "decline", "VARIANTS": "a b"}
    shards(job, count, **script)
    merged = job.command("merge", *(f"s{index}" for index in range(count, 0, -1)))
    assert job.essence(merged) == job.essence(job("whole", **script))
    assert merged.status == 1


def test_shards_are_balanced_by_cost_whatever_the_order_of_the_cases(job):
    sizes = [400_000, 200_000, 190_000, 1, 2, 3]
    for order in (sizes, sizes[::-1]):
        job.write(*order)
        first, second = (set(run.verdicts) for run in shards(job, 2, **{f"ON_{size}": "decline" for size in sizes}))
        assert "n400000" in first and {"n200000", "n190000"} <= second
        assert len(first) + len(second) == len(first | second) == 6


def test_an_empty_shard_is_not_a_success(job):
    assert job("s5", "--shard", "5/5").status == 3


def test_a_shard_answers_for_its_own_part_of_the_baseline_and_the_merge_for_all(job):
    job("old", ON_1="wrong")
    assert [run.status for run in shards(job, 2, "--baseline", "old", ON_1="wrong")] == [0, 0]
    assert job.command("merge", "s1", "s2", "--baseline", "old").changes == {"n1": "still_failing"}
    assert job.command("diff", "old", "s1").status == 1
    job.write(1, 2, 3)
    shards(job, 2, ON_1="wrong")
    assert job.command("merge", "s1", "s2", "--baseline", "old").changes["n4"] == "lost_coverage"


def test_merge_refuses_what_is_not_one_whole_run(job):
    shards(job, 2)
    job("third", "--shard", "2/3")
    job("options", "--shard", "2/2", "--full")
    job("libraries", "--shard", "2/2", VERSION="2.0")
    job("backends", "--shard", "2/2", "--backend", f"{job.backend}:twin")
    job.write(1, 2, 3, job.case(4, seed=1))
    job("edited", "--shard", "2/2")
    for others, complaint in [
        ([], "missing shard 2/2"),
        (["s2", "s2/report.json"], "2/2 is repeated"),
        (["absent"], "cannot read absent"),
        (["third"], "2 and 3 shards"),
        (["options"], "different suites"),
        (["backends"], "different suites"),
        (["edited"], "different suites"),
        (["libraries"], "different libraries"),
    ]:
        run = job.command("merge", "s1", *others)
        assert run.status == 2 and complaint in run.stderr
        assert not (job.folder / "made").exists()


def test_a_backend_that_could_not_run_leaves_the_merge_incomplete(job):
    shards(job, 2, "--backend", "./absent.so")
    merged = job.command("merge", "s1", "s2")
    assert (merged.status, merged.report["not_run"]) == (3, 4)


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "1/0", "a/b", "1/2/3", "", "1/99999999999"])
def test_a_bad_shard_is_refused(job, shard):
    run = job("out", "--shard", shard)
    assert run.status == 2 and "--shard" in run.stderr


def test_the_slurm_scripts_merge_an_array_and_notice_a_task_that_never_ran(job):
    sbatch = job.folder / "sbatch"
    sbatch.write_text(SBATCH)
    sbatch.chmod(0o755)
    job("old", ON_2="wrong")

    def submit(**variables):
        command = [job.opdiff.root / "scripts/slurm/submit", "3", "a folder", "--gpus=1", "--", "cases.json"]
        path = f"{job.folder}:{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "OPDIFF": str(job.opdiff.program), "ON_2": "wrong", **variables}
        return subprocess.run(
            [*command, "--backend", job.backend], cwd=job.folder, env=env, capture_output=True, text=True
        )

    assert submit(JOB="7").returncode == 1
    assert submit(JOB="8", OPDIFF_BASELINE="old").returncode == 0
    assert "1 still failing in 4 results" in (job.folder / "a folder/8/report/summary.md").read_text()
    lost = submit(JOB="9", OPDIFF_BASELINE="old", LOST="3")
    assert lost.returncode == 2 and "shard-3" in lost.stdout
