"""Attention's bounds from both sides, under the allowance that each kind of kernel needs."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

KERNELS = "tests/support/attention_kernels.py"


def case(name, queries, keys, depth=64, dtype="bf16", fills=None, **more):
    shapes = {"query": queries, "key": keys, "value": keys, "grad_output": queries}
    inputs = {name: {"shape": [1, 1, rows, depth]} for name, rows in shapes.items()}
    for input_name, fill in (fills or {}).items():
        inputs[input_name]["fill"] = fill
    return {
        "name": f"{name}-{dtype}",
        "op": "scaled_dot_product_attention",
        "dtype": dtype,
        "inputs": inputs | more.pop("inputs", {}),
        "backward": ["query", "key", "value"],
        **more,
    }


def normal(dtype):
    return [
        case("16", 32, 16, dtype=dtype),
        case("causal", 100, 100, 32, dtype=dtype, attrs={"is_causal": True}),
        case("1024", 8, 1024, dtype=dtype),
        case("8192", 2, 8192, 16, dtype=dtype),
    ]


def awkward(folder, dtype):
    constant, offset = {"kind": "constant", "value": 0.3}, {"kind": "normal", "mean": 3}
    positive, large = {"kind": "uniform", "low": 0, "high": 1}, {"kind": "normal", "std": 3}
    # Three tokens, each in a long run: equal weights round alike.
    tokens = np.random.default_rng(0).normal(size=(2, 3, 64)).astype(np.float32)
    for name, rows in zip(("key", "value"), tokens, strict=True):
        np.save(folder / f"{name}.npy", rows.repeat(200, 0)[None, None])
    runs = {name: {"file": f"{name}.npy"} for name in ("key", "value")}
    every = ("query", "key", "value", "grad_output")
    return [
        case("two-keys", 40, 2, dtype=dtype),
        case("many-queries", 600, 5, 32, dtype=dtype),
        case("constant", 24, 300, dtype=dtype, fills=dict.fromkeys(every, constant)),
        case("constant-queries", 300, 24, dtype=dtype, fills={"query": constant, "grad_output": constant}),
        case("constant-keys", 16, 300, dtype=dtype, fills={"key": constant}),
        case("positive", 24, 300, dtype=dtype, fills=dict.fromkeys(every[:3], positive)),
        case("offset", 24, 300, dtype=dtype, fills={"key": offset, "value": offset}),
        case("peaked", 24, 300, dtype=dtype, fills={"query": large}),
        case("masked", 24, 200, dtype=dtype, inputs={"attn_mask": {"shape": [24, 200], "dtype": "bool"}}),
        case("biased", 24, 200, dtype=dtype, inputs={"attn_mask": {"shape": [24, 200], "fill": large}}),
        case("runs", 16, 600, dtype=dtype, inputs=runs),
    ]


def run(opdiff, cases, kernel, *arguments):
    return opdiff.run(cases, "--backend", f"{opdiff.root / KERNELS}:{kernel}", *arguments).results


def not_passed(results):
    return {result["case"]: result["message"] for result in results if result["verdict"] != "pass"}


@pytest.mark.parametrize(
    ("kernel", "allowance"),
    [
        ("flash", "half_operands"),
        ("flash_with_rounded_total", "half_operands"),
        ("unfused", "half_intermediates"),
        ("unfused_with_scaled_query", "half_intermediates"),
    ],
)
def test_a_right_kernel_passes(opdiff, kernel, allowance):
    cases = [*normal("bf16"), *normal("f16")[1:3], *awkward(opdiff.folder, "bf16"), *awkward(opdiff.folder, "f16")]
    assert not_passed(run(opdiff, cases, kernel, "--allow", allowance)) == {}


def test_large_scores_can_be_judged_only_if_they_are_not_stored(opdiff):
    large = {"kind": "normal", "std": 3}
    cases = [case("large", 24, 300, fills={"query": large, "key": large})]
    assert not_passed(run(opdiff, cases, "flash", "--allow", "half_operands")) == {}
    (stored,) = run(opdiff, cases, "unfused", "--allow", "half_intermediates")
    assert (stored["verdict"], stored["cause"]) == ("skip", "bound too wide")


@pytest.mark.parametrize(
    ("kernel", "output"),
    [("wrong_scale", "output"), ("wrong_output", "output"), ("half_lse", "grad_value")]
    + [(f"wrong_{name}", f"grad_{name}") for name in ("query", "key", "value")],
)
def test_a_slightly_wrong_one_drifts(opdiff, kernel, output):
    # With 16 keys the log-sum-exp is so small that to round it does no more than to round the probabilities.
    cases = normal("bf16")[kernel == "half_lse" :]
    results = run(opdiff, cases, kernel, "--allow", "half_operands")
    wrong = {result["case"]: {each["name"] for each in result["outputs"] if each["wrong"]} for result in results}
    assert [case for case, outputs in wrong.items() if output not in outputs] == []


def test_zeros_drift_however_many_keys_there_are(opdiff):
    cases = [each | {"backward": False} for each in normal("bf16")]
    for result in run(opdiff, cases, "zeros", "--allow", "half_intermediates"):
        assert (result["verdict"], result["cause"]) == ("drift", "output: zero where the reference is not")
        assert result["needs"] == []


@pytest.mark.parametrize(("kernel", "needs"), [("flash", "half_operands"), ("unfused", "half_intermediates")])
def test_each_kind_of_kernel_is_told_what_it_needs(opdiff, kernel, needs):
    peaked = case("peaked", 64, 128, fills={"query": {"kind": "normal", "std": 3}})
    (result,) = run(opdiff, [peaked], kernel)
    assert result["needs"][0] == needs


def test_a_row_with_one_key_is_checked_however_low_its_score(opdiff):
    fills = {"query": {"kind": "constant", "value": 50}, "key": {"kind": "normal", "mean": -50}}
    low = case("low", 4, 4, fills=fills, attrs={"is_causal": True}, backward=False)
    for kernel, verdict in (("unfused", "pass"), ("wrong_output", "drift")):
        assert [each["verdict"] for each in run(opdiff, [low], kernel, "--allow", "half_intermediates")] == [verdict]
