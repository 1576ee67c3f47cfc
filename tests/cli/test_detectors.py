"""The memory checks and the diagnoses, each on a backend that has the fault."""

import pytest


def relu(shape=(6, 7), **layout):
    fill = {"kind": "uniform", "low": 1, "high": 2}
    return {"name": "relu", "op": "relu", "inputs": {"input": {"shape": list(shape), "fill": fill, **layout}}}


@pytest.mark.parametrize(
    ("fault", "case", "verdict", "diagnosis"),
    [
        ("overrun", relu(), "memory", '1 element past the end of "output"'),
        ("far-overrun", relu(), "memory", '1001 elements past the end of "output"'),
        ("underrun", relu(), "memory", '1 element before the start of "output"'),
        ("overread", relu(), "crash", '1001 elements past the end of "input"'),
        ("gap", relu(strides=[9, 1]), "memory", 'at offset 7, in a gap between the strides of "input"'),
        ("gap", relu(strides=["2^33", 1]), "memory", 'at offset 7, in a gap between the strides of "input"'),
        ("changes-input", relu(), "memory", 'changed 1 element of the input "input", first at [0, 3]'),
        ("workspace", relu(), "memory", '1 byte past the end of the workspace "scratch"'),
        ("short", relu(), "memory", "never written: everything from [5, 0] on"),
        ("greedy", relu(), "skip", "it needs 1.0 PiB of host memory"),
        ("last-column", relu(), "drift", "only in the last column"),
        ("one-row", relu(), "drift", "only in row 2"),
        ("factor", relu(), "drift", "off by a constant factor of 1.25"),
        ("offset", relu(), "drift", "off by a constant offset of 0.5"),
        ("transposed", relu(), "drift", "transposed"),
    ],
)
def test_a_fault_is_found_and_named(opdiff, fault, case, verdict, diagnosis):
    result = opdiff.run(case, "--backend", opdiff.unruly(fault)).result
    assert result["verdict"] == verdict
    assert diagnosis in result["message"]


@pytest.mark.parametrize("layout", [{}, {"offset": 3}, {"strides": [0, 1]}, {"strides": [1, "2^33"]}])
def test_a_right_kernel_passes_in_any_layout(opdiff, layout):
    result = opdiff.run(relu(**layout), "--backend", opdiff.unruly("")).result
    assert (result["verdict"], result["outputs"][0]["checked"]) == ("pass", 42)


def test_an_undeclared_shortcut_is_named_and_can_be_allowed(opdiff):
    case = {"name": "m", "op": "matmul", "inputs": {"input": [8, 64], "other": [64, 8]}}
    result = opdiff.run(case, "--backend", "faulty:silent-tf32").result
    assert result["needs"] == ["tf32"]
    assert "consistent with TF32" in result["message"]
    assert opdiff.run(case, "--backend", "faulty:silent-tf32", "--allow", "tf32").status == 0


def test_selftest_catches_every_planted_bug(opdiff):
    run = opdiff("selftest", "--filter", "*")
    print(run.stdout)
    rows = [[cell.strip() for cell in line.split("|")[1:3]] for line in run.stdout.splitlines()[2:]]
    *bugs, caught, false_alarms = rows
    assert run.status == 0
    assert int(caught[1]) == len(bugs) >= 30
    assert false_alarms[1] == "0"
