"""The onednn backend, and a real bug in oneDNN that it must report."""

import json
from pathlib import Path

import pytest

ONE_THREAD_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "OMP_NUM_THREADS": "1"}
CONV = {
    "name": "conv",
    "op": "conv",
    "inputs": {"input": [2, 6, 7, 5], "weight": [10, 3, 3, 2], "bias": [10]},
    "attrs": {"groups": 2, "stride": [2, 1], "padding": 1, "dilation": [1, 2]},
}
CONV_TRANSPOSE = {
    "name": "conv_transpose",
    "op": "conv_transpose",
    "inputs": {"input": [2, 6, 7], "weight": [6, 5, 3], "bias": [10]},
    "attrs": {"groups": 2, "stride": 3, "padding": 1, "output_padding": 2},
}
MATMUL = {"name": "matmul", "op": "matmul", "inputs": {"input": [2, 1, 4, 5], "other": [3, 5, 6]}}
LRN = {"name": "lrn", "op": "local_response_norm", "inputs": {"input": [2, 11, 3, 4]}, "attrs": {"size": 5, "alpha": 1}}
LAYOUTS = {"plain", "channels_last", "blocked"}


def case_of(op, shape, attrs=None, **inputs):
    return {"name": op, "op": op, "inputs": {"input": shape, **inputs}, "attrs": attrs or {}}


def on_onednn(opdiff, cases, *arguments):
    return opdiff.run(cases, "--backend", "onednn", *arguments, env=ONE_THREAD_AVX2)


@pytest.mark.parametrize(
    ("case", "variants"),
    [
        (CONV, LAYOUTS),
        (CONV_TRANSPOSE, LAYOUTS),
        (MATMUL, {"plain", "transposed", "blocked"}),
        (LRN, LAYOUTS),
        (case_of("gelu", [2, 11, 3]), LAYOUTS),
        (case_of("tanh", {"shape": [9], "strides": [0]}), {""}),
        (case_of("softmax", [2, 11, 3], {"dim": 1}), LAYOUTS),
        (
            case_of("batch_norm", [2, 11, 3], {"training": True}, running_mean=[11], running_var=[11], bias=[11]),
            LAYOUTS,
        ),
        (case_of("layer_norm", [2, 11, 3], {"normalized_shape": [11, 3]}, weight=[11, 3]), {""}),
        (case_of("max_pool", [2, 11, 8], {"kernel_size": 3, "ceil_mode": True}), LAYOUTS),
        (case_of("interpolate", [2, 11, 8], {"size": 13, "mode": "linear"}), LAYOUTS),
        (case_of("linear", [2, 3, 7], weight=[5, 7], bias=[5]), {"plain", "blocked"}),
    ],
)
def test_each_op_passes_in_each_layout(opdiff, case, variants):
    run = on_onednn(opdiff, case | {"backward": True})
    assert {result["variant"]: result["verdict"] for result in run.results} == dict.fromkeys(variants, "pass")
    assert all("grad_input" in result["algorithm"] for result in run.results)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (CONV | {"dtype": "f64"}, "f32, f16 and bf16"),
        (CONV | {"dtype": "bf16"}, "no implementation"),
        (LRN | {"attrs": {"size": 4}}, "even size"),
        (MATMUL | {"inputs": {"input": [2, 0], "other": [0, 3]}}, "empty axis"),
        (case_of("relu", {"values": [1, "nan"]}), "NaN input"),
        (case_of("add", [3], other=[3]) | {"backward": True}, "no backward"),
        (case_of("interpolate", [1, 1, 4], {"size": 6}), "whole scales"),
        (case_of("cast", [3], {"dtype": "i32"}), "truncates"),
    ],
)
def test_a_limit_is_a_skip_with_its_reason(opdiff, case, reason):
    results = on_onednn(opdiff, case).results
    assert {result["verdict"] for result in results} == {"skip"}
    assert all(reason in result["message"] for result in results)


@pytest.mark.parametrize(
    "case",
    [
        # Its 8 values nearly cancel, but each vector lane adds up 251 copies of one.
        case_of("mean", {"shape": [251, 8], "strides": [0, 1]}) | {"seed": 902037},
        # The first element's gradient overflows before the scale brings it down.
        case_of(
            "batch_norm",
            {"values": [[4, 1]]},
            running_mean={"values": [0, 0]},
            running_var={"values": [900, 1]},
            weight=[2],
            grad_output={"values": [[3e38, 1]]},
        )
        | {"backward": ["weight"]},
    ],
)
def test_its_order_of_operations_is_no_finding(opdiff, case):
    assert {result["verdict"] for result in on_onednn(opdiff, case).results} == {"pass"}


@pytest.mark.parametrize(
    ("op", "shortcut"),
    [("softmax", "half_intermediates"), ("max_pool", "half_accumulate"), ("local_response_norm", "half_intermediates")],
)
def test_16_bit_shortcuts_are_declared(opdiff, op, shortcut):
    if not {"avx512f", "avx512bw", "avx512vl", "avx512dq"} <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("oneDNN needs AVX-512 for bf16")
    (backend,) = json.loads(opdiff("list", "backends", "--backend", "onednn", "--json").stdout)
    version = tuple(map(int, backend["libraries"]["onednn"].split(".")[:2]))
    expected = set() if op == "softmax" and version >= (3, 5) else {shortcut}

    run = opdiff.run(opdiff.root / "cases/smoke", "--backend", "onednn", "--op", op, env={"ONEDNN_MAX_CPU_ISA": "ALL"})
    passed = [result for result in run.results if (result["dtype"], result["verdict"]) == ("bf16", "pass")]
    assert run.status == 0
    assert passed
    assert {name for result in passed for name in result["allowed"]} == expected


def test_the_smoke_suite_passes(opdiff):
    run = on_onednn(opdiff, opdiff.root / "cases/smoke")
    assert run.status == 0
    assert len({result["op"] for result in run.results if result["verdict"] == "pass"}) >= 35


def test_invalid_arguments_are_rejected(opdiff):
    run = on_onednn(opdiff, CONV | {"attrs": {"groups": 4}, "expect": "reject"})
    assert run.result["verdict"] == "pass"


@pytest.mark.parametrize("backend", ["onednn:all", "onednn:blocked"])
def test_an_option_is_a_usage_error(opdiff, backend):
    run = opdiff.run(CONV, "--backend", backend)
    assert run.status == 2
    assert "no option" in run.stderr


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="the bug is in oneDNN's AVX2 code")
def test_the_scratchpad_overrun_is_reported(opdiff):
    run = on_onednn(opdiff, opdiff.root / "cases/upstream/onednn.json", "--filter", "onednn-scratchpad-*")
    libraries = run.report["environment"]["backends"]["onednn"]["libraries"]
    assert libraries["onednn_threads"] == "1"
    if run.status == 0 and libraries["onednn"] not in ("2.6.3", "3.13.4"):
        pytest.skip(f"oneDNN {libraries['onednn']} is not known to have the bug")

    (finding,) = [result for result in run.results if result["verdict"] != "pass"]
    assert (run.status, len(run.results)) == (1, 6)
    assert (finding["case"], finding["variant"]) == ("onednn-scratchpad-overrun", "channels_last")
    assert finding["verdict"] == "memory"
    assert 'past the end of the workspace "scratchpad for grad_weight"' in finding["message"]
