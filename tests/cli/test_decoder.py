"""The bounds of a decoder's ops from both sides: each way that real kernels compute passes, and a small slip fails."""

import pytest

pytestmark = pytest.mark.usefixtures("warm")

KERNELS = """
import os
import numpy as np, opdiff

HOW = os.environ["HOW"]
wide = lambda x: x.astype("f4")

@opdiff.implements("add_rms_norm", features=["mixed_dtypes"], backward=lambda **given: gradients(**given))
def add_rms_norm(input, residual, weight, eps):
    added = wide(input) + wide(residual)
    stored = added.astype(input.dtype)
    measured, scaled = (wide(stored) if word in HOW else added for word in ("stored-statistic", "stored-elements"))
    weight = weight.astype(input.dtype) if HOW == "narrow-weight" else weight
    count = input.shape[-1] - (HOW == "n-minus-1")
    normalized = scaled / np.sqrt((measured**2).sum(-1, keepdims=True) / count + eps)
    normalized = normalized.astype(input.dtype) if HOW == "rounds-twice" else normalized
    return (wide(normalized) * weight).astype(input.dtype), stored

def gradients(input, residual, weight, eps, sum, grad_output, grad_output_sum, **others):
    x = wide(sum) if "stored" in HOW else wide(input) + wide(residual)
    scale = 1 / np.sqrt((x**2).mean(-1, keepdims=True) + eps)
    h, z = wide(grad_output) * weight, x * scale
    grad = (h - z * (h * z).mean(-1, keepdims=True)) * scale + (0 if HOW == "one-upstream" else grad_output_sum)
    return grad.astype(input.dtype), grad.astype(input.dtype), (wide(grad_output) * z).sum(0).astype(weight.dtype)

@opdiff.implements("topk_routing")
def topk_routing(input, bias, k, renormalize, score, sorted):
    scores = 1 / (1 + np.exp(-wide(input)))
    keys = np.nan_to_num(scores + bias, nan=9 if HOW == "nan-first" else -9)
    keys = keys.astype("f2") if HOW == "narrow-keys" else keys
    indices = np.argsort(keys, kind="stable")[:, ::-1] if HOW == "last-of-equals" else np.argsort(-keys, kind="stable")
    indices = indices[:, [*range(k - 1), k if HOW == "runner-up" else k - 1]]
    indices = indices[:, ::-1] if HOW == "rising" else indices
    values = np.take_along_axis(scores + bias if HOW == "biased-values" else scores, indices, 1)
    return np.nan_to_num(values) if HOW == "nan-first" else values, indices

@opdiff.implements("sin")
def sin(input):
    turn = np.float32(2 * np.pi)
    angle = input - np.round(input / turn) * turn if HOW == "short-reduction" else input.astype("f8")
    return np.sin(angle).astype("f4")

@opdiff.implements("swiglu")
def swiglu(input, other):
    gated = wide(input) / (1 + np.exp(-wide(input)))
    return (wide(gated.astype(input.dtype) if HOW == "rounds-twice" else gated) * other).astype(input.dtype)
"""
ROWS = [40, 24]
NORM = {"name": "norm", "op": "add_rms_norm", "dtype": "f16", "backward": True}
NORM["inputs"] = {"input": ROWS, "residual": ROWS, "weight": {"shape": [24], "dtype": "f32"}}
ROUTING = {"name": "routing", "op": "topk_routing", "attrs": {"k": 4, "score": "sigmoid"}}
ROUTING["inputs"] = {"input": [200, 64], "bias": [64]}
TIED = {"shape": [20, 16], "fill": {"kind": "integers"}, "regions": [{"step": 7, "value": "nan"}]}
TIES = ROUTING | {"inputs": {"input": TIED, "bias": {"shape": [16], "fill": {"kind": "constant", "value": 0}}}}
UNSORTED = ROUTING | {"attrs": ROUTING["attrs"] | {"sorted": False}}
ANGLES = {"name": "sin", "op": "sin", "inputs": {"input": {"shape": [500], "fill": {"kind": "normal", "std": 300}}}}
GATED = {"name": "swiglu", "op": "swiglu", "dtype": "f16", "inputs": {"input": ROWS, "other": ROWS}}


def result_of(opdiff, case, how):
    (opdiff.folder / "kernels.py").write_text(KERNELS)
    return opdiff.run(case, "--backend", "kernels.py", env={"HOW": how}).result


@pytest.mark.parametrize(
    ("case", "how"),
    [
        (NORM, ""),
        (NORM, "stored-statistic"),
        (NORM, "stored-elements"),
        (NORM, "stored-statistic stored-elements"),
        (ROUTING, ""),
        (UNSORTED, "rising"),
        (TIES, "last-of-equals"),
        (TIES, "nan-first"),
        (ANGLES, ""),
        (GATED, ""),
    ],
)
def test_a_right_kernel_passes(opdiff, case, how):
    result = result_of(opdiff, case, how)
    assert (result["verdict"], result["message"]) == ("pass", "")


@pytest.mark.parametrize(
    ("case", "how", "output"),
    [
        (NORM, "narrow-weight", "output"),
        (NORM, "n-minus-1", "output"),
        (NORM, "one-upstream", "grad_input"),
        (ROUTING, "rising", "indices"),
        (ROUTING, "narrow-keys", "indices"),
        (ROUTING, "biased-values", "values"),
        (UNSORTED, "runner-up", "indices"),
    ],
)
def test_a_slip_drifts(opdiff, case, how, output):
    result = result_of(opdiff, case, how)
    assert result["verdict"] == "drift"
    assert output in [each["name"] for each in result["outputs"] if each["wrong"]]


@pytest.mark.parametrize(
    ("case", "how", "allowance"),
    [
        (NORM, "rounds-twice", "half_intermediates"),
        (GATED, "rounds-twice", "half_intermediates"),
        (ANGLES, "short-reduction", "fast_math"),
    ],
)
def test_a_shortcut_is_named(opdiff, case, how, allowance):
    result = result_of(opdiff, case, how)
    assert (result["verdict"], result["needs"][:1]) == ("drift", [allowance])


@pytest.mark.parametrize(
    ("bug", "case"),
    [
        ("one-sided-padding", "matmul-infinite-row"),
        ("weight-dtype", "add_rms_norm-f32-weight-in-place"),
        ("first-upstream", "cross_entropy-unreduced-upstream"),
        ("writes-before-reading", "softmax-gradient-over-an-operand"),
        ("repeats-expert", "topk_routing-rows-of-nan"),
        ("rounded-rotary", "rotary_embedding-eager-and-compiled"),
    ],
)
def test_a_reports_bug_drifts_on_its_own_case_alone(opdiff, bug, case):
    run = opdiff.run(opdiff.root / "cases/regressions/decoder.json", "--backend", f"faulty:{bug}")
    failed = {(name.partition("[")[0], verdict) for name, verdict in run.verdicts.items() if verdict != "pass"}
    assert failed == {(case, "drift")}
