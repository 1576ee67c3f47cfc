"""Zeros never pass, unless zero is the answer."""

import pytest

SUM = {"name": "sum", "op": "matmul", "dtype": "bf16", "inputs": {"input": [2, 65536], "other": [65536, 2]}}


def filled(shape, kind, **parameters):
    return {"shape": shape, "fill": {"kind": kind, **parameters}}


@pytest.mark.parametrize("screen", ["always", "never"])
@pytest.mark.parametrize(
    "case",
    [
        SUM | {"allow": ["half_accumulate"]},
        SUM | {"dtype": "f32", "bound": "worst_case", "inputs": {"input": [2, 1 << 20], "other": [1 << 20, 2]}},
        {
            "name": "offset",
            "op": "layer_norm",
            "dtype": "bf16",
            "allow": ["half_intermediates"],
            "inputs": {"input": filled([2, 64], "normal", mean=1000, std=4)},
            "attrs": {"normalized_shape": [64]},
        },
        {
            "name": "offset",
            "op": "layer_norm",
            "inputs": {"input": filled([2, 4096], "normal", mean=1e6)},
            "attrs": {"normalized_shape": [4096]},
        },
    ],
)
def test_a_bound_that_would_pass_zeros_gives_a_skip(opdiff, case, screen):
    result = opdiff.run(case, "--backend", "cpu", "--screen", screen).result
    assert (result["verdict"], result["cause"]) == ("skip", "bound too wide")
    assert "zeros" in result["message"]


def test_the_same_sum_passes_without_the_allowance(opdiff):
    assert opdiff.run(SUM, "--backend", "cpu").result["verdict"] == "pass"


@pytest.mark.parametrize("allowance", [[], ["--allow", "half_arithmetic,fast_math"]])
@pytest.mark.parametrize("dtype", ["f64", "f32", "f16", "bf16"])
def test_where_zero_is_the_answer_it_passes(opdiff, dtype, allowance):
    flat = filled([3, 7], "constant", value=0.3)
    cases = [
        {"op": "relu", "inputs": {"input": filled([9], "uniform", low=-2, high=-1)}},
        {"op": "sub", "inputs": {"input": flat, "other": flat}},
        {"op": "exp", "inputs": {"input": filled([9], "constant", value=-1000)}},
        {"op": "gelu", "inputs": {"input": filled([9], "uniform", low=-12, high=-9)}},
        {"op": "tanh", "inputs": {"input": filled([9], "uniform", low=20, high=30)}, "backward": True},
        {"op": "sum", "inputs": {"input": {"values": [0.3, 0.7, -0.3, -0.7]}}},
        {"op": "softmax", "inputs": {"input": [3, 7], "grad_output": flat}, "attrs": {"dim": 1}, "backward": True},
        {"op": "softmax", "inputs": {"input": [3, 1]}, "attrs": {"dim": 1}, "backward": True},
        {"op": "layer_norm", "inputs": {"input": flat}, "attrs": {"normalized_shape": [7]}},
    ]
    named = [{"name": f"{number}-{case['op']}", "dtype": dtype, **case} for number, case in enumerate(cases)]
    run = opdiff.run(named, "--backend", "cpu", *allowance)
    assert run.verdicts == dict.fromkeys((case["name"] for case in named), "pass")
