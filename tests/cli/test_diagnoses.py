"""What a drift's message and `needs` say of errors with a pattern."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("warm")

PRODUCT = {"name": "product", "op": "matmul", "dtype": "bf16", "inputs": {"input": [96, 512], "other": [512, 100]}}


def result_of(opdiff, case, spoil="", *arguments):
    backend = opdiff.root / "tests/support/spoilt_kernels.py"
    return opdiff.run(case, "--backend", backend, *arguments, env={"SPOIL": str(spoil)}).result


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        ("border", "only on the border of the last 2 axes, 1 deep"),
        ("tile", "indices 32 to 63 of axis 0 (one tile of 32) and in indices 64 to 95 of axis 1 (one tile of 32)"),
        ("last-tile", "indices 96 to 99 of axis 1 (the last, partial tile of 32)"),
        ("diagonal", "only in 6 whole tiles of 16x16, the first at [0, 0]"),
        ("tile-edge", "only at the last index of a tile of 32 on axis 1"),
        ("one", "1 of 9600 elements"),
        (0, "zero where the reference is not"),
        (1.05, "a constant factor of 1.05"),
    ],
)
def test_a_pattern_is_named_and_no_shortcut_is(opdiff, spoil, words):
    result = result_of(opdiff, PRODUCT, spoil)
    assert words in result["message"]
    assert result["needs"] == []
    assert "half_" not in result["message"]


def test_the_limit_includes_the_outputs_own_rounding(opdiff):
    message = result_of(opdiff, PRODUCT, "one")["message"]
    value, limit = map(float, re.search(r"for (\S+) \+/- ([^)]+)\)", message).groups())
    assert abs(value) * 2**-9 < limit < abs(value) * 2**-8 + 0.01


def test_the_worst_output_leads(opdiff):
    inputs = {"input": [16, 32], "weight": [24, 32], "bias": [24]}
    result = result_of(opdiff, {"name": "a", "op": "linear", "dtype": "bf16", "inputs": inputs, "backward": True})
    assert result["cause"] == "grad_weight: a constant factor"
    assert result["message"].endswith('"output" is wrong too')


def test_an_allowance_that_makes_room_for_an_overflow_is_named(opdiff):
    inputs = {"input": {"values": [[1, 2, 3, 4], [600, 700, 800, 900]]}}
    attrs = {"normalized_shape": [4], "eps": 1e-5}
    case = {"name": "a", "op": "rms_norm", "dtype": "f16", "inputs": inputs, "attrs": attrs}
    assert "half_intermediates" in result_of(opdiff, case)["needs"]
    assert result_of(opdiff, case, "", "--allow", "half_intermediates")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("error", "allowance", "verdict"),
    [(0.99, ["--allow", "fast_math"], "pass"), (1.5, ["--allow", "fast_math"], "drift"), (0.99, [], "drift")],
)
def test_sigmoid_by_an_approximate_tanh_is_fast_math(opdiff, error, allowance, verdict):
    case = {"name": "a", "op": "sigmoid", "inputs": {"input": {"shape": [999], "fill": {"kind": "normal", "std": 8}}}}
    assert result_of(opdiff, case, error, *allowance)["verdict"] == verdict
