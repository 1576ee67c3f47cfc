"""How the harness uses a GPU: its waits, its mappings, and its share of the machine. All on the emulation."""

import collections
import fcntl
import json

import pytest


def relus(*rows):
    return [{"name": f"relu-{i}", "op": "relu", "inputs": {"input": [size, 8]}} for i, size in enumerate(rows)]


IM2COL = {"op": "im2col", "inputs": {"input": [2, 3, 8, 9]}, "attrs": {"kernel_size": 3}}
CONV = {"op": "conv", "inputs": {"input": [2, 3, 8, 9], "weight": [4, 3, 3, 3], "bias": [4]}}
GIVEN = {"op": "relu", "inputs": {"input": {"values": [1, -2, 3]}}}


@pytest.fixture
def machine(opdiff, emulated, monkeypatch):
    """Gives a run, with a count of each event in the emulation's log. See tests/emulated_gpu/machine.hpp."""
    log = opdiff.folder / "events"

    def run(cases, *arguments, command=opdiff.run, **settings):
        log.write_text("")
        with monkeypatch.context() as patch:
            for name, value in {"EMULATED_LOG": log, **settings}.items():
                patch.setenv(name, str(value))
            done = command(cases, *arguments)
        done.events = collections.Counter(log.read_text().splitlines())
        return done

    return run


@pytest.mark.parametrize(("case", "own"), [(IM2COL, True), (CONV, True), (GIVEN, True), (GIVEN, False)])
def test_a_small_case_waits_three_times_and_maps_nothing_once_warm(machine, emulated, case, own):
    backend = "cuda" if own else f"{emulated}:"
    one, four = (machine([case | {"name": f"n{i}"} for i in range(count)], "--backend", backend) for count in (1, 4))
    assert list(four.verdicts.values()) == ["pass"] * 4
    assert four.events["synchronization"] - one.events["synchronization"] == 3 * 3
    assert four.events["mapping"] == one.events["mapping"] > 0


def test_memory_is_ready_at_once_for_a_backend_that_may_use_another_stream(machine, emulated):
    plain, with_workspace = (machine(relus(6), "--backend", f"{emulated}:{option}") for option in ("", "stale"))
    assert with_workspace.events["synchronization"] == plain.events["synchronization"] + 1


def test_few_mappings_are_kept(machine):
    # Inputs and outputs of 1 to 8 pages, which are 72 in all. So the first are gone when their size comes again.
    sizes = [2048 * pages - 100 for pages in range(1, 9)]
    once, again = (machine(relus(*sizes, last), "--backend", "cuda") for last in (sizes[-1], sizes[0]))
    assert again.events["mapping"] == once.events["mapping"] + 2


def test_kept_mappings_are_given_back_before_a_case_is_refused(machine):
    # After the first case 16 pages are kept. The second needs 24, of the 31 that the harness leaves.
    run = machine(relus(2048 * 8 - 100, 2048 * 12 - 100, 2048 * 16 - 100), "--backend", "cuda", EMULATED_KIB=2048)
    assert list(run.verdicts.values()) == ["pass", "pass", "skip"]
    assert run.results[2]["cause"] == "too little memory"


def test_a_gpu_that_is_too_old_costs_only_its_backends(machine, opdiff, emulated):
    backends = ["--backend", f"{emulated}:", "--backend", opdiff.unruly("factor")]
    run = machine(relus(6), *backends, EMULATED_CAPABILITY=61)
    assert "cannot run here: this GPU, of compute capability 6.1, is too old for CUDA" in run.stdout
    assert run.result["backend"] == opdiff.unruly("factor")


@pytest.mark.parametrize(("visible", "used"), [("", set()), ("7", set()), ("2", {"2"}), ("2,0,7,1", {"0", "2"})])
def test_only_visible_gpus_are_used(machine, visible, used):
    run = machine(relus(6, 7, 8), "--backend", "cuda", "--jobs", 3, EMULATED_GPUS=3, CUDA_VISIBLE_DEVICES=visible)
    assert run.status == (0 if used else 3)
    assert {event.split()[-1] for event in run.events if event.startswith("context")} == used
    assert "take turns" not in run.stdout


@pytest.mark.parametrize(("jobs", "gpus"), [(1, 1), (3, 1), (3, 2)])
def test_backends_take_turns_on_an_exclusive_gpu(machine, opdiff, emulated, jobs, gpus):
    backends = ["--backend", "cuda", "--backend", f"{emulated}:", "--jobs", jobs]
    run = machine(relus(*[6] * 20), *backends, EMULATED_EXCLUSIVE=opdiff.folder, EMULATED_GPUS=gpus)
    assert (run.status, len(run.results)) == (0, 40), run.stdout
    assert "take turns" in run.stdout
    # Each backend is opened, tried on each GPU if there are several jobs, and started once more for all its cases.
    starts = sum(count for event, count in run.events.items() if event.startswith("context"))
    assert starts <= 2 * (1 + gpus * (jobs > 1) + gpus)


def test_jobs_do_not_share_an_exclusive_gpu(machine, opdiff):
    run = machine(relus(*[6] * 20), "--backend", "cuda", "--jobs", 3, EMULATED_EXCLUSIVE=opdiff.folder)
    assert list(run.verdicts.values()) == ["pass"] * 20


def test_a_gpu_that_another_program_holds_is_passed_over(machine, opdiff):
    with open(opdiff.folder / "gpu-1", "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run = machine(
            relus(6, 7, 8), "--backend", "cuda", "--jobs", 3, EMULATED_EXCLUSIVE=opdiff.folder, EMULATED_GPUS=3
        )
    assert run.status == 0
    assert "cuda runs on GPU 0, 2; GPU 1 is taken by another process" in run.stdout


def test_the_gemm_peak_takes_its_turn_on_an_exclusive_gpu(machine, opdiff):
    matmul = {"name": "matmul", "op": "matmul", "inputs": {"input": [8, 8], "other": [8, 8]}}
    peaks = opdiff.folder / "share/opdiff/cases/peaks"
    peaks.mkdir(parents=True)
    (peaks / "gemm.json").write_text(json.dumps({"version": 1, "cases": [matmul | {"tags": ["cuda"]}]}))
    run = machine([matmul, *relus(6)], "--backend", "cuda", command=opdiff.bench, EMULATED_EXCLUSIVE=opdiff.folder)
    assert run.status == 0
    assert [result["timings"][0].get("no_limit") for result in run.results] == [None, None]


def test_a_copy_rate_that_cannot_be_measured_is_said(machine, opdiff):
    run = machine(relus(6), "--backend", "cuda", command=opdiff.bench, EMULATED_KIB=4096)
    (timing,) = run.result["timings"]
    assert (run.status, "limit" in timing) == (0, False)
    assert timing["no_limit"].startswith("the GPU's copy rate could not be measured: it needs 6")
    assert f"no peak: {timing['no_limit']}" in run.stdout
