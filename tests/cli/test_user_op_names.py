"""A user's op whose name is also that of a built-in op."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("warm")

# Its inputs and its meaning are not those of the built-in op.
OWN = """
import numpy as np, opdiff

@opdiff.defines("sin(Tensor turns, float gain=2)", shapes=lambda turns: turns.shape)
def reference(turns, gain):
    return gain * np.sin(turns * turns.dtype.type(2 * np.pi))

opdiff.implements("sin")(lambda turns, gain: gain * np.sin(2 * np.pi * turns.astype("f8")).astype(turns.dtype))
"""
RELU = 'opdiff.implements("relu", dtypes="f32")(lambda input: np.maximum(input, 0))\n'
CASE = {"name": "own", "op": "sin", "inputs": {"turns": [50]}}


@pytest.fixture(autouse=True)
def files(opdiff):
    (opdiff.folder / "own.py").write_text(OWN)
    (opdiff.folder / "both.py").write_text(OWN + RELU)


def test_it_takes_the_place_of_the_built_in_op(opdiff):
    assert opdiff.run(CASE, "--ops", "own.py", "--backend", "own.py").result["verdict"] == "pass"
    ops = json.loads(opdiff("list", "ops", "--json", "--ops", "own.py").stdout)
    assert [op["inputs"][0]["name"] for op in ops if op["name"] == "sin"] == ["turns"]


def test_every_name_that_is_newer_than_the_first_release_is_free(opdiff):
    first = {line.split(":")[0] for line in (opdiff.root / "tests/abi/1.0/arguments.txt").read_text().splitlines()}
    names = sorted({op["name"] for op in json.loads(opdiff("list", "ops", "--json").stdout)} - first | {"graph"})
    (opdiff.folder / "all.py").write_text(
        "import opdiff\n"
        "pair = lambda x: {'values': 2 * x, 'indices': 3 * x}\n"
        f"for name in {names}:\n"
        "    opdiff.defines(name + '(Tensor x)', shapes=lambda x: {'values': x.shape, 'indices': x.shape})(pair)\n"
        "    opdiff.implements(name)(lambda x: (x + x, 3 * x))\n"
    )
    cases = [{"name": name, "op": name, "inputs": {"x": [5]}} for name in names]
    run = opdiff.run(cases, "--ops", "all.py", "--backend", "all.py")
    assert run.verdicts == dict.fromkeys(names, "pass"), run.stdout
    assert "add_rms_norm" in names


def test_a_shipped_backend_skips_it(opdiff):
    result = opdiff.run(CASE, "--ops", "own.py", "--backend", "cpu").result
    assert (result["verdict"], result["message"]) == ("skip", "the backend does not offer sin")


def test_the_shipped_cases_of_that_name_are_left_out(opdiff):
    shipped = opdiff.root / "cases/smoke/waves.json"
    run = opdiff.run(shipped, opdiff.write([CASE]), "--ops", "own.py", "--backend", "own.py", "--op", "sin")
    assert (run.status, run.verdicts) == (0, {"own": "pass"})
    assert "The shipped cases of sin are left out" in run.stdout


def test_without_its_definition_its_kernel_gets_no_case_of_the_built_in_op(opdiff):
    cases = [{"name": op, "op": op, "inputs": {"input": [5]}} for op in ("sin", "relu")]
    run = opdiff.run(cases, "--backend", "both.py")
    assert (run.status, run.verdicts) == (0, {"sin": "skip", "relu": "pass"})
    alone = opdiff.run(cases, "--backend", "own.py")
    assert alone.status == 3
    assert "it defines its own sin; add --ops" in alone.stdout


def test_two_files_cannot_define_one_name(opdiff):
    run = opdiff("list", "ops", "--ops", "own.py", "--ops", "both.py")
    assert run.status == 2
    assert '"sin" is defined twice' in run.stderr
