"""--jobs, and its spread over GPUs. The GPUs are pretend ones: see tests/scripted."""

import json
import os
import subprocess

import pytest


@pytest.fixture
def on_gpus(job):
    """Runs a copy of the program whose GPU driver is the host's memory."""
    job.opdiff.use_copy(cuda_device=job.backend.with_name("pretend_gpu.so"))
    job.write(*range(1, 9))

    def run(jobs, **script):
        env = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"} | script
        command = ["bin/opdiff", *job.arguments("out", "--jobs", str(jobs))]
        done = subprocess.run(command, cwd=job.folder, env=env, capture_output=True, text=True, check=True)
        results = json.loads((job.folder / "out/report.json").read_text())["results"]
        return sorted({result["algorithm"] for result in results}), done.stdout

    return run


def test_jobs_change_neither_the_results_nor_their_order(job):
    job.write(*range(1, 21))
    script = {"ON_2": "wrong", "ON_5": "abort", "ON_9": "decline", "VARIANTS": "a b"}
    one, three = job("one", **script), job("three", "--jobs", 3, **script)
    assert job.essence(three) == job.essence(one)
    assert list(three.verdicts) == list(one.verdicts)


@pytest.mark.parametrize(("jobs", "used"), [(2, "0 1"), (3, "0 1 2"), (5, "0 1 2")])
def test_each_lane_gets_one_gpu(on_gpus, jobs, used):
    assert on_gpus(jobs, GPUS="H H H", AWAIT_GPUS=used)[0] == used.split()


def test_only_the_visible_gpus_are_used(on_gpus):
    assert on_gpus(4, GPUS="H H H H", CUDA_VISIBLE_DEVICES="3,1", AWAIT_GPUS="1 3")[0] == ["1", "3"]


def test_a_gpu_of_another_model_is_left_idle(on_gpus):
    used, said = on_gpus(3, GPUS="H display H", AWAIT_GPUS="0 2")
    assert used == ["0", "2"]
    assert "GPU 1 is left idle" in said


def test_a_case_that_lacks_memory_beside_others_runs_again_alone(job):
    assert job("out", "--jobs", 2, ON_2="greedy").verdicts["n2"] == "pass"
    (job.folder / "was-greedy").rmdir()
    assert job("out", ON_1="greedy").verdicts["n1"] == "skip"
