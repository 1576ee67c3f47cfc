"""Tensors past 2^31 elements. One test holds such a tensor; the others need only address space."""

import pytest


def transformer(input_tensor):
    theta = {"values": [[0.9, 0.1, 0.05, -0.1, 0.9, 0]] * 2}
    inputs = {"input": input_tensor, "theta": theta}
    return {"name": "st", "op": "spatial_transformer", "dtype": "bf16", "inputs": inputs, "attrs": {"output_size": 1}}


def test_sampling_finds_the_few_elements_past_2_31(opdiff):
    # Only the last 4 of 67 million outputs read past the boundary, so no random sample would meet them.
    result = opdiff.run(transformer([2, "2^25+2", 1, 32]), "--backend", "faulty:index32").result
    (output,) = result["outputs"]
    assert (result["verdict"], output["wrong"]) == ("drift", 4)
    assert output["checked"] < output["elements"] / 100
    assert 'all reading "input" at or past index 2^31' in result["message"]


@pytest.mark.parametrize(("bug", "boundary"), [("index32", "2^31"), ("index32-unsigned", "2^32")])
def test_a_small_view_with_a_huge_stride_exposes_a_32_bit_offset(opdiff, bug, boundary):
    case = transformer({"shape": [2, 50, 1, 6], "strides": [boundary, 6, 6, 1]})
    assert opdiff.run(case, "--backend", "cpu").status == 0
    assert f"at or past index {boundary}" in opdiff.run(case, "--backend", f"faulty:{bug}").result["message"]


def test_a_case_that_does_not_fit_is_a_skip_that_names_its_need(opdiff):
    run = opdiff.run({"name": "huge", "op": "relu", "inputs": {"input": ["2^42"]}}, "--backend", "cpu")
    assert (run.status, run.result["verdict"]) == (3, "skip")
    assert "it needs 32.0 TiB of host memory" in run.result["message"]
    assert run.result["message"] in run.stdout


def test_an_output_with_nothing_checked_is_no_pass(opdiff):
    zeros = {"shape": ["2^28+1"], "strides": [0], "fill": {"kind": "constant", "value": 0}}
    run = opdiff.run({"name": "long", "op": "sum", "inputs": {"input": zeros}}, "--backend", "cpu")
    assert (run.status, run.result["verdict"], run.result["outputs"][0]["checked"]) == (3, "skip", 0)


def test_a_costly_output_is_sampled_unless_full(opdiff):
    """This bound has no screen, which would check it all."""
    case = {"name": "m", "op": "matmul", "bound": "worst_case", "inputs": {"input": [520, 1024], "other": [1024, 520]}}
    (sampled,) = opdiff.run(case, "--backend", "cpu").result["outputs"]
    (full,) = opdiff.run(case, "--backend", "cpu", "--full").result["outputs"]
    assert 0 < sampled["checked"] < sampled["elements"] == full["checked"]
