"""Inputs that are written to: by a backend's own choice, by a user's op, and by an output that aliases one."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("warm")

KERNELS = """
import os, numpy as np, opdiff

FAULT = os.environ.get("FAULT", "")
ARRAYS = os.environ.get("ARRAYS", "numpy")

def overrun(array):
    if FAULT == "overrun":
        np.lib.stride_tricks.as_strided(array.reshape(-1), (array.size + 1,))[-1] = 0

def exp_gradient(input, grad_output):
    grad_output *= input
    return grad_output

@opdiff.implements("exp", backward=exp_gradient, overwrites=os.environ.get("OVERWRITES", "input grad_output").split())
def exp(input):
    np.exp(input, out=input)
    overrun(input)
    return input

def softmax_gradient(output, grad_output):
    grad_input = opdiff.output(output.shape, name="grad_input")
    if FAULT == "early":  # It reads the upstream gradient after it has begun to write.
        np.multiply(output, grad_output, out=grad_input)
        grad_input -= output * (output * grad_output).sum(-1, keepdims=True)
    else:
        grad_input[:] = output * (grad_output - (output * grad_output).sum(-1, keepdims=True))
    overrun(grad_input)

@opdiff.implements("softmax", backward=softmax_gradient, features="aliasing")
def softmax(input, dim):
    powers = np.exp(input - input.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)

def add_and_scale(x, residual, weight):
    return {"output": (x + residual) * weight, "residual": x + residual}

def gradients(weight, updated_residual, grad_output, grad_output_residual):
    grad = grad_output * weight + grad_output_residual
    return grad, grad, (grad_output * updated_residual).sum(0)

SCHEMA = "fused(Tensor x, Tensor! residual, Tensor weight)"
opdiff.defines(SCHEMA, shapes=lambda x: x.shape, backward=gradients, upstreams="residual")(add_and_scale)

@opdiff.implements("fused", arrays=ARRAYS, backward=None if ARRAYS == "numpy" else "auto")
def fused(x, residual, weight):
    if ARRAYS == "jax":
        return add_and_scale(x, residual, weight)
    if FAULT == "forgets":
        return (x + residual) * weight
    residual += x
    if FAULT == "spoils":
        x[1, 2] = 0
    overrun(residual)
    return residual * weight
"""
EXP = {"name": "exp", "op": "exp", "inputs": {"input": [4, 9]}, "backward": True}
SOFTMAX = EXP | {"name": "softmax", "op": "softmax", "attrs": {"dim": -1}}
ALIASED = SOFTMAX | {"alias": {"grad_input": "grad_output"}}
FUSED = {"name": "fused", "op": "fused", "inputs": {"x": [4, 9], "residual": [4, 9], "weight": [9]}}
FLAGS = ("--ops=kernels.py", "--backend=kernels.py")


@pytest.fixture(autouse=True)
def kernels(opdiff):
    (opdiff.folder / "kernels.py").write_text(KERNELS)


def test_right_kernels_pass_and_are_timed_on_restored_inputs(opdiff):
    forward = SOFTMAX | {"name": "forward", "backward": False, "alias": {"output": "input"}}
    transposed = forward | {"name": "transposed", "inputs": {"input": {"shape": [4, 9], "layout": "transposed"}}}
    run = opdiff.bench([EXP, ALIASED, forward, transposed, FUSED], *FLAGS)
    assert list(run.verdicts.values()) == ["pass"] * 5
    assert [len(result["timings"]) for result in run.results] == [2, 2, 1, 1, 1]


@pytest.mark.parametrize(("case", "buffer"), [(EXP, "input"), (ALIASED, "grad_output"), (FUSED, "residual")])
def test_the_guards_stay_on(opdiff, case, buffer):
    result = opdiff.run(case, *FLAGS, env={"FAULT": "overrun"}).result
    assert (result["verdict"], result["cause"]) == ("memory", f'a write outside "{buffer}"')


@pytest.mark.parametrize(
    ("case", "env", "cause"),
    [
        (EXP, {"OVERWRITES": "input"}, 'a changed input "grad_output"'),
        (EXP, {"OVERWRITES": "grad_output"}, 'a changed input "input"'),
        (FUSED, {"FAULT": "spoils"}, 'a changed input "x"'),
    ],
)
def test_the_other_inputs_stay_read_only(opdiff, case, env, cause):
    assert opdiff.run(case, *FLAGS, env=env).result["cause"] == cause


def test_overwriting_what_the_op_lacks_is_an_error(opdiff):
    result = opdiff.run(EXP, *FLAGS, env={"OVERWRITES": "inptu"}).result
    assert result["verdict"] == "error"
    assert "it overwrites 'inptu', which is none of the op's: input, grad_output" in result["message"]


def test_a_plugin_declares_what_it_overwrites(opdiff):
    case = EXP | {"op": "relu", "backward": False}
    run = opdiff.run(case, *[f"--backend={opdiff.unruly(fault)}" for fault in ("changes-input", "overwrites-input")])
    assert [result["verdict"] for result in run.results] == ["memory", "pass"]
    assert opdiff.bench([case], "--backend", opdiff.unruly("overwrites-input")).result["verdict"] == "pass"


def test_a_kernel_that_writes_too_early_drifts_only_when_aliased(opdiff):
    run = opdiff.run([SOFTMAX, ALIASED | {"name": "aliased"}], *FLAGS, env={"FAULT": "early"})
    assert run.verdicts == {"softmax": "pass", "aliased": "drift"}


def test_shrinking_keeps_an_alias_that_matters(opdiff):
    run = opdiff("shrink", opdiff.write([ALIASED]), FLAGS[1], "--out=small.json", env={"FAULT": "early"})
    (small,) = json.loads((opdiff.folder / "small.json").read_text())["cases"]
    assert "grad_output aliased by grad_input" in run.stdout
    assert (small["alias"], len(small["inputs"]["input"])) == (ALIASED["alias"], 1)


def test_an_alias_with_other_strides_than_the_backend_asks_for_is_a_skip(opdiff):
    case = ALIASED | {"inputs": {"input": [4, 9], "grad_output": {"layout": "transposed"}}}
    result = opdiff.run(case, *FLAGS).result
    assert result["verdict"] == "skip"
    assert 'asks for "grad_input" with other strides than those of "grad_output"' in result["message"]


def test_an_update_that_is_left_out_drifts(opdiff):
    result = opdiff.run(FUSED, *FLAGS, env={"FAULT": "forgets"}).result
    assert [output["name"] for output in result["outputs"] if output["wrong"]] == ["residual"]


@pytest.mark.parametrize("arrays", ["torch", "jax"])
def test_an_update_is_differentiated(opdiff, arrays):
    result = opdiff.run(FUSED | {"backward": True}, *FLAGS, env={"ARRAYS": arrays}).result
    assert (result["verdict"], [output["checked"] for output in result["outputs"]]) == ("pass", [36, 36, 36, 36, 9])


BROADCAST = {"shape": [4, 9], "strides": [0, 1]}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (EXP | {"alias": {"outptu": "input"}}, 'unknown output "outptu"'),
        (EXP | {"alias": {"output": "other"}}, 'unknown input "other"'),
        (EXP | {"alias": {"output": "grad_output"}}, 'it would overwrite "grad_output" before the backward pass'),
        (EXP | {"alias": {"output": "input", "grad_input": "input"}}, '"input" holds "grad_input" already'),
        (EXP | {"op": "sum", "alias": {"output": "input"}}, 'it is f32 [], but "input" is f32 [4, 9]'),
        (EXP | {"inputs": {"input": BROADCAST}, "alias": {"output": "input"}}, '"input" is broadcast'),
        (FUSED | {"alias": {"output": "residual"}}, 'the op updates "residual" in place'),
        (FUSED | {"inputs": FUSED["inputs"] | {"residual": BROADCAST}}, "so it cannot be broadcast"),
    ],
)
def test_what_cannot_be_in_place_is_refused(opdiff, case, message):
    run = opdiff("list", "cases", opdiff.write([case]), FLAGS[0])
    assert run.status == 2
    assert message in run.stderr


def test_an_alias_is_part_of_the_hash(opdiff):
    listed = opdiff("list", "cases", opdiff.write([SOFTMAX, ALIASED | {"name": "aliased"}]), "--json")
    plain, aliased = json.loads(listed.stdout)
    assert plain["case_hash"] != aliased["case_hash"]


@pytest.mark.parametrize(
    "case",
    [
        {"name": "c", "op": "matmul", "inputs": {"input": [4, 4], "other": [4, 4]}, "alias": {"output": "input"}},
        EXP | {"alias": {"output": "input"}},
        EXP | {"alias": {"grad_input": "input"}},
        EXP | {"inputs": {"input": {"shape": [9], "offset": 1}}, "backward": False, "alias": {"output": "input"}},
    ],
)
def test_cpu_declines_an_alias_that_its_kernels_cannot_take(opdiff, case):
    result = opdiff.run(case, "--backend=cpu").result
    assert result["verdict"] == "skip"
    assert "alias" in result["message"] and "opted in" not in result["message"]
