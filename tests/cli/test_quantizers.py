"""The quantizers' codes from both sides, and against torchao's."""

import json

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

KERNELS = """
import ml_dtypes, numpy, opdiff

@opdiff.implements("quantize", features=["i8"])
def quantize(input, scale, dtype, saturate):
    return numpy.clip(%s, -128, 127).astype(numpy.int8)
"""
# Each odd multiple of half the scale is a tie, or as near to one as an f32 gets.
TIES = [
    {
        "name": name,
        "op": "quantize",
        "inputs": {
            "input": {"shape": [500], "fill": {"kind": "permutation", "low": -250}, "regions": [{"scale": scale / 2}]},
            "scale": {"values": scale},
        },
        "attrs": {"dtype": "i8"},
    }
    for name, scale in {"power": 0.25, "other": 0.37}.items()
]
NORMAL = {"name": "normal", "op": "quantize", "inputs": {"input": [20000], "scale": []}, "attrs": {"dtype": "i8"}}


@pytest.mark.parametrize(
    ("formula", "wrong"),
    [
        ("numpy.rint(input / scale)", []),
        ("numpy.rint(input * (1 / scale))", []),
        ("numpy.trunc(input / scale + numpy.copysign(0.5, input))", ["power"]),
        ("numpy.rint((input / scale).astype(numpy.float16))", ["normal"]),
    ],
)
def test_a_tie_is_no_false_alarm_and_a_wrong_rounding_is_caught(opdiff, formula, wrong):
    (opdiff.folder / "kernel.py").write_text(KERNELS % formula)
    verdicts = opdiff.run([*TIES, NORMAL], "--backend=kernel.py").verdicts
    assert verdicts == {name: "drift" if name in wrong else "pass" for name in ("power", "other", "normal")}


def test_a_cast_to_i64_is_open_from_2_to_the_63(opdiff):
    case = {
        "name": "edge",
        "op": "cast",
        "inputs": {"input": {"values": [-(2.0**63), 2.0**63]}},
        "attrs": {"dtype": "i64"},
    }
    (output,) = opdiff.run(case, "--backend=cpu").result["outputs"]
    assert (output["checked"], output["undecidable"]) == (1, 1)


def test_quantize_and_dequantize_agree_with_onnx_runtime(opdiff):
    """Without saturation it has a bug that docs/findings.md lists."""
    assert (
        opdiff("generate", "--op=quantize", "--op=dequantize", "--cases=600", "--dtype=f32", "--out=drawn.json").status
        == 0
    )
    cases = json.loads((opdiff.folder / "drawn.json").read_text())["cases"]
    run = opdiff.run([case for case in cases if case.get("attrs", {}).get("saturate", True)], "--backend=onnxruntime")
    assert run.status == 0, run.stdout
    passed = [case for case in cases if run.verdicts.get(case["name"]) == "pass"]
    codes = {(case["op"], case["inputs"]["input"].get("dtype") or case["attrs"]["dtype"]) for case in passed}
    assert codes >= {
        (op, dtype) for op in ("quantize", "dequantize") for dtype in ("e4m3", "e5m2", "i8", "u8", "i4", "u4")
    }


def test_a_scale_that_is_a_power_of_two_is_not_rounded_up(opdiff):
    cases = []
    for name, scale, code in (("right", 0.25, 448), ("twice", 0.5, 224)):
        np.save(opdiff.folder / f"{name}.scale.npy", np.float32([scale]))
        np.save(opdiff.folder / f"{name}.output.npy", np.float32([code]))
        attrs = {"dtype": "e4m3", "scale_dtype": "e8m0", "scale_rounding": "ceil"}
        recorded = {output: f"{name}.{output}.npy" for output in ("output", "scale")}
        case = {"name": name, "op": "dynamic_quantize", "inputs": {"input": {"values": [112]}}}
        cases.append(case | {"attrs": attrs, "recorded": recorded})
    assert opdiff.run(cases, "--backend=recorded").verdicts == {"right": "pass", "twice": "drift"}


TORCHAO = """
import opdiff, torch
from torchao.prototype.mx_formats.config import ScaleCalculationMode as Mode
from torchao.prototype.mx_formats.mx_tensor import to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize

CODES = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2, "e2m1": torch.float4_e2m1fn_x2}

@opdiff.implements("dynamic_quantize", arrays="torch", features=[*CODES, "e8m0"])
def quantize(input, dtype, block_size, scale_dtype, scale_rounding, min_scale, tensor_scale=None):
    if scale_dtype == "e4m3":
        scale, codes = nvfp4_quantize(input, block_size, tensor_scale)
    else:
        scale, codes = to_mx(input, CODES[dtype], block_size, Mode.FLOOR if scale_rounding == "floor" else Mode.RCEIL)
    return {"output": codes.view(CODES[dtype]), "scale": scale}
"""


def test_the_mx_and_nvfp4_references_agree_with_torchao(opdiff):
    (opdiff.folder / "kernel.py").write_text(TORCHAO)
    case = {"op": "dynamic_quantize", "inputs": {"input": [64, 256]}}
    sweep = {"dtype": ["f32", "bf16"], "inputs.input.fill": ["normal", {"kind": "integers", "low": -60, "high": 60}]}
    mx = case | {"name": "mx", "attrs": {"block_size": 32, "scale_dtype": "e8m0"}}
    mx["sweep"] = sweep | {"attrs.dtype": ["e4m3", "e5m2", "e2m1"], "attrs.scale_rounding": ["floor", "ceil"]}
    nvfp4 = case | {"name": "nvfp4", "sweep": sweep | {"inputs.tensor_scale": [{"values": 0.0271}]}}
    nvfp4["attrs"] = {"dtype": "e2m1", "block_size": 16, "scale_dtype": "e4m3", "min_scale": 2**-6}
    run = opdiff.run([mx, nvfp4], "--backend=kernel.py", "--jobs=1")
    assert list(run.verdicts.values()) == ["pass"] * 28, run.stdout
    assert {output.get("undecidable", 0) for result in run.results for output in result["outputs"]} == {0}
