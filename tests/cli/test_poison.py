"""An integer that equals the poison may be right, and one that was never written is still found."""

import pytest

pytestmark = pytest.mark.usefixtures("warm")

POISONS = [-1515870785, 1515870784]  # An i32 output's, in a case's first run and in its second.
CAST = """
import os, numpy as np, opdiff

@opdiff.implements("cast")
def cast(input, dtype):
    output = opdiff.output(input.shape, dtype)
    with open("poisons.txt", "a") as seen:
        print(output[0], file=seen)
    written = np.arange(len(input)) != int(os.environ["SKIPPED"])
    output[written] = input[written]
"""


def cast(input):
    return {"name": "case", "op": "cast", "dtype": "f64", "inputs": {"input": input}, "attrs": {"dtype": "i32"}}


def run_skipping(opdiff, position, input):
    (opdiff.folder / "cast.py").write_text(CAST)
    return opdiff.run(cast(input), "--backend", "cast.py", env={"SKIPPED": str(position)}).result


def poisons_seen(opdiff):
    return [int(word) for word in (opdiff.folder / "poisons.txt").read_text().split()]


def test_values_that_equal_either_poison_pass(opdiff):
    result = run_skipping(opdiff, -1, {"values": [1, *POISONS, 4, POISONS[0]]})
    assert (result["verdict"], result["outputs"][0]["checked"]) == ("pass", 5)
    assert poisons_seen(opdiff) == POISONS


def test_a_case_without_such_a_value_is_run_once(opdiff):
    assert run_skipping(opdiff, -1, {"values": [1, 2]})["verdict"] == "pass"
    assert poisons_seen(opdiff) == POISONS[:1]


@pytest.mark.parametrize("position", range(5))
def test_an_unwritten_element_is_found_among_them_whatever_its_right_value(opdiff, position):
    result = run_skipping(opdiff, position, {"values": [1, *POISONS, 4, POISONS[0]]})
    assert result["verdict"] == "memory"
    assert result["message"] == f'1 of the 5 elements of "output" was never written: it is [{position}]'


@pytest.mark.parametrize(("position", "verdict"), [(-1, "pass"), (2**19 + 1, "memory")])
def test_a_long_output_of_nothing_but_poison(opdiff, position, verdict):
    result = run_skipping(opdiff, position, {"shape": [2**19 + 3], "fill": {"kind": "constant", "value": POISONS[0]}})
    assert result["verdict"] == verdict
    assert verdict == "pass" or result["message"].endswith(f"it is [{position}]")
