"""What a schema says beyond types: axes, ties, exact outputs and defaults. And the commands that draw cases from it."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("warm")

TOP = """
import numpy as np, opdiff

def shapes(x, k):
    return {"values": (x.shape[0], k), "indices": opdiff.Shaped((x.shape[0], k), "i64")}

def backward(x, indices, grad_output):
    grad = np.zeros_like(x)
    np.put_along_axis(grad, indices, grad_output, -1)
    return grad

SCHEMA = "top(Tensor x, int k, int dim=-1, str how='') -> Index(x, dim) indices"

@opdiff.defines(SCHEMA, shapes=shapes, backward=backward)
def reference(x, k):
    indices = np.argsort(-x, kind="stable")[:, :k]
    return {"values": np.take_along_axis(x, indices, -1), "indices": indices}

def kernel_backward(x, k, how, indices, grad_output):
    return backward(x, reference(x, k)["indices"] if how == "other gradient" else indices, grad_output)

@opdiff.implements("top", backward=kernel_backward)
def kernel(x, k, how):
    order = np.argsort(x, kind="stable")[:, ::-1]
    values, indices = np.take_along_axis(x, order, -1)[:, :k], order[:, :k].copy()
    if how == "repeats":
        indices[:, 1] = np.where(values[:, 1] == values[:, 0], indices[:, 0], indices[:, 1])
    if how == "lower":
        indices[:, -1] = order[:, -1]
    return values, indices
"""
CAST = """
import ml_dtypes, opdiff

@opdiff.defines("to_fp8(Tensor x, float by) -> Exact output", shapes=lambda x: x.shape)
def reference(x):
    return x.astype(ml_dtypes.float8_e4m3fn).astype(x.dtype)

opdiff.implements("to_fp8")(lambda x, by: reference(x + by))
"""
SCALE = """
import numpy as np, opdiff

@opdiff.defines("scale(Tensor x, Tensor? bias, Tensor weight, float by=2, int[] axes=[0, 1])", shapes=lambda x: x.shape)
def reference(x, bias, weight, by):
    return x * weight * by + (0 if bias is None else bias)

@opdiff.implements("scale", dtypes="f32")
def kernel(x, bias, weight):
    y = 2 * weight * x + (0 if bias is None else bias)
    if BROKEN and y.size > 40:
        y.flat[40] = 0.123
    return y
"""
IN_TORCH = """
import torch, opdiff

@opdiff.defines("pick(Tensor[rows, n] x, Tensor![rows, n] total, Index[rows] at < n, float by=2)")
def reference(x, total, at, by):
    return (total.add_(x) * by).gather(1, at[:, None]), x.tanh()

@opdiff.implements("pick", arrays="torch", backward="auto")
def kernel(x, total, at):
    total += x
    return 2 * total[torch.arange(len(x)), at][:, None], x.tanh()
"""


def flags(opdiff, source):
    (opdiff.folder / "op.py").write_text(source)
    return "--ops", "op.py", "--backend", "op.py"


def test_ties_may_go_any_way_if_indices_are_distinct_and_the_gradient_follows(opdiff):
    x = {"shape": [6, 12], "fill": {"kind": "integers", "low": 0, "high": 2}}
    cases = [
        {"name": how, "op": "top", "inputs": {"x": x}, "attrs": {"k": 3, "how": how}, "backward": True}
        for how in ("right", "repeats", "lower", "other gradient")
    ]
    results = opdiff.run(cases, *flags(opdiff, TOP)).results
    wrong = {each["case"]: [output["name"] for output in each["outputs"] if output.get("wrong")] for each in results}
    assert [each["case"] for each in results if each["verdict"] == "pass"] == ["right"]
    assert (wrong["right"], wrong["other gradient"]) == ([], ["grad_x"])
    assert "indices" in wrong["repeats"] and "indices" in wrong["lower"]


def test_an_exact_output_has_one_right_answer_at_a_tie(opdiff):
    case = {"name": "cast", "op": "to_fp8", "inputs": {"x": {"values": [8.5, 9, 3]}}, "sweep": {"attrs.by": [0, 1e-3]}}
    assert [each["verdict"] for each in opdiff.run(case, *flags(opdiff, CAST)).results] == ["pass", "drift"]


def test_a_kernel_need_not_hear_of_what_is_left_out_or_at_its_default(opdiff):
    case = {"op": "scale", "inputs": {"x": [4], "weight": [4]}}
    cases = [{**case, "name": "plain"}, {**case, "name": "by", "attrs": {"by": 3}}]
    assert opdiff.run(cases, *flags(opdiff, "BROKEN = False" + SCALE)).verdicts == {"plain": "pass", "by": "skip"}


def test_fuzz_guesses_the_shapes_that_a_schema_does_not_name(opdiff):
    search = "--cases", 60, "--jobs", 2, "--out", "found"
    run = opdiff("fuzz", *flags(opdiff, "BROKEN = False" + SCALE), *search)
    assert run.status == 0 and "60 cases" in run.stdout, run.stdout
    run = opdiff("fuzz", *flags(opdiff, "BROKEN = True" + SCALE), *search, "--findings", 1)
    assert run.status == 1 and "--ops op.py" in run.stdout
    found = min((opdiff.folder / "found").iterdir())
    assert opdiff.run(found, *flags(opdiff, "BROKEN = True" + SCALE)).result["verdict"] == "drift"


def test_shrink_takes_a_users_op(opdiff):
    cases = opdiff.write([{"name": "a", "op": "scale", "inputs": {"x": [500], "weight": [500], "bias": [500]}}])
    assert opdiff("shrink", cases, *flags(opdiff, "BROKEN = True" + SCALE), "--out", "small.json").status == 0
    (small,) = json.loads((opdiff.folder / "small.json").read_text())["cases"]
    assert sorted(small["inputs"].values()) == [[], [41]]


def test_a_pytorch_definition_is_generated_checked_and_timed(opdiff):
    given = flags(opdiff, IN_TORCH)
    assert opdiff("generate", "--ops", "op.py", "--cases", 8, "--out", "drawn.json").status == 0
    cases = json.loads((opdiff.folder / "drawn.json").read_text())["cases"]
    assert len({str(each["inputs"]["x"]["shape"]) for each in cases}) > 4
    odd = {"name": "odd", "op": "pick", "inputs": {"x": [2, 3], "total": [2, 4], "at": [2]}}
    *drawn, refused = opdiff.bench([*cases, odd], *given).results
    assert [each["verdict"] for each in drawn] == ["pass"] * 8 and all(each["timings"] for each in drawn)
    names = {output["name"] for each in drawn for output in each["outputs"]}
    assert names == {"output", "output_1", "total", "grad_x", "grad_total"}
    assert refused["verdict"] == "error" and "the schema says [rows, n], where n is 3" in refused["message"]
