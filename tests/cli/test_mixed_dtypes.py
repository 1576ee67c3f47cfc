"""Tensors with dtypes of their own: the rules, and the bounds from both sides."""

import itertools
import json

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

FLOATS = ("f64", "f32", "f16", "bf16")
# Each kernel is right, but for the value that ROUNDS names, which goes through bf16.
KERNELS = """
import os, ml_dtypes, numpy as np, opdiff

def maybe(name, x):
    return x.astype(ml_dtypes.bfloat16).astype(x.dtype) if os.environ["ROUNDS"] == name else x

def standardized(input):
    x = input.astype("f4")
    scale = maybe("scale", 1 / np.sqrt((x * x).mean(-1, keepdims=True) + np.float32(2**-23)))
    return x * scale, scale

def rms_gradients(input, weight, grad_output):
    (z, scale), g = standardized(input), grad_output.astype("f4")
    h = g * weight
    grad_input = (h - z * (h * z).mean(-1, keepdims=True)) * scale
    return grad_input.astype(input.dtype), maybe("grad_weight", (g * z).sum(0))

@opdiff.implements("rms_norm", features="mixed_dtypes", backward=rms_gradients)
def rms_norm(input, weight, normalized_shape):
    return (standardized(input)[0] * maybe("weight", weight)).astype(input.dtype)

def matmul_gradients(input, other, grad_output):
    g = maybe("upstream", grad_output)
    return (g @ other.astype("f4").T).astype(input.dtype), (input.astype("f4").T @ g).astype(input.dtype)

@opdiff.implements("matmul", features="out_dtype", backward=matmul_gradients)
def matmul(input, other, out_dtype):
    return maybe("product", input.astype("f4") @ other.astype("f4"))

@opdiff.implements("batch_norm", features="mixed_dtypes")
def batch_norm(input, running_mean, running_var, training, momentum, eps):
    x = input.astype("f4")
    running_mean[:] = maybe("running_mean", (1 - momentum) * running_mean + momentum * x.mean(0))
    running_var[:] = (1 - momentum) * running_var + momentum * x.var(0, ddof=1)
    return ((x - x.mean(0)) / np.sqrt(x.var(0) + eps)).astype(input.dtype)

@opdiff.implements("mul", features="mixed_dtypes")
def mul(input, other):
    product = maybe("promoted", input.astype("f4") * maybe("operand", other))
    return product if other.ndim else (product * float(os.environ.get("TIMES", 1))).astype(input.dtype)

def shapes(x, weight):
    return {"output": x.shape, "total": opdiff.Shaped(x.shape[:1], weight.dtype)}

@opdiff.defines("weigh(Tensor x, Tensor weight)", shapes=shapes)
def weigh(x, weight):
    return {"output": x * weight, "total": (x * weight).sum(1)}

@opdiff.implements("weigh", features="mixed_dtypes")
def weigh_kernel(x, weight):
    product = x.astype("f4") * maybe("factor", weight)
    total = product.sum(1, dtype="f4" if os.environ["ROUNDS"] == "sum" else None)
    return {"output": product.astype(x.dtype), "total": maybe("total", total).astype(weight.dtype)}
"""


def of(dtype, *shape):
    return {"shape": shape, "dtype": dtype}


def case(op, inputs, **more):
    return {"name": op, "op": op, "dtype": "bf16", "inputs": inputs, **more}


RMS = case("rms_norm", {"input": [4, 64], "weight": of("f32", 64)}, attrs={"normalized_shape": 64}, backward=True)
MATMUL = case("matmul", {"input": [16, 64], "other": [64, 32]}, attrs={"out_dtype": "float32"}, backward=True)
BATCH = case(
    "batch_norm",
    {"input": [9, 16], "running_mean": of("f32", 16), "running_var": of("f32", 16)},
    attrs={"training": True},
)
MUL = case("mul", {"input": [4, 64], "other": of("f32", 64)})
WEIGH = case("weigh", {"x": [16, 64], "weight": of("f32", 64)})
WEIGH_F64 = case("weigh", {"x": [16, 64], "weight": of("f64", 64)}, name="weigh-f64")


def run_rounding(opdiff, cases, what, *arguments, **env):
    (opdiff.folder / "kernels.py").write_text(KERNELS)
    return opdiff.run(cases, "--backend=kernels.py", "--ops=kernels.py", *arguments, env={"ROUNDS": what, **env})


def test_right_kernels_pass(opdiff):
    run = run_rounding(opdiff, [RMS, MATMUL, BATCH, MUL, WEIGH, WEIGH_F64], "nothing")
    assert list(run.verdicts.values()) == ["pass"] * 6
    assert all(output["checked"] == output["elements"] for result in run.results for output in result["outputs"])


@pytest.mark.parametrize(
    ("case", "rounds", "wrong"),
    [
        (RMS, "weight", {"output"}),
        (RMS, "grad_weight", {"grad_weight"}),
        (RMS, "scale", {"output", "grad_input", "grad_weight"}),
        (MATMUL, "product", {"output"}),
        (MATMUL, "upstream", {"grad_input", "grad_other"}),
        (BATCH, "running_mean", {"running_mean"}),
        (MUL, "operand", {"output"}),
        (MUL, "promoted", {"output"}),
        (WEIGH, "factor", {"output", "total"}),
        (WEIGH, "total", {"total"}),
        (WEIGH_F64, "sum", {"total"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_kernel_that_narrows_a_wide_tensor_drifts(opdiff, case, rounds, wrong):
    result = run_rounding(opdiff, case, rounds).result
    assert result["verdict"] == "drift"
    assert {output["name"] for output in result["outputs"] if output["wrong"]} == wrong


def test_statistics_in_16_bits_are_a_shortcut(opdiff):
    assert "half_intermediates" in run_rounding(opdiff, RMS, "scale").result["needs"]


@pytest.mark.parametrize(
    ("rounds", "times", "verdict"), [("nothing", "1", "pass"), ("operand", "1", "pass"), ("nothing", "1.01", "drift")]
)
def test_a_wide_scalar_may_be_rounded_first_or_not(opdiff, rounds, times, verdict):
    scalar = case("mul", {"input": [257], "other": {"values": 1.003, "dtype": "f32"}})
    assert run_rounding(opdiff, scalar, rounds, TIMES=times).result["verdict"] == verdict


def test_promotion_agrees_with_pytorch(opdiff):
    """PyTorch chooses each output's dtype, so another choice by the reference would be the verdict `shape`."""
    # The gradient of pow's base is left out, since docs/findings.md lists a bug in PyTorch's.
    cases = [
        case(op, {**more, first: of(a, *shape_a), second: of(b, *shape_b)}, backward=[second] if op == "pow" else True)
        | {"name": f"{op}-{a}{shape_a}-{b}{shape_b}", "dtype": a}
        for op, first, second, more in [
            *[(op, "input", "other", {}) for op in ("add", "sub", "mul", "div", "maximum")],
            ("pow", "input", "exponent", {}),
            ("where", "input", "other", {"condition": [33]}),
            ("cat", "tensors_0", "tensors_1", {}),
        ]
        for a, b in itertools.permutations(FLOATS, 2)
        for shape_a, shape_b in itertools.product([[33]] if op == "cat" else [[], [33]], repeat=2)
    ]
    run = opdiff.run(cases, "--backend=torch:cpu", "--backend=cpu")
    assert len(run.results) == 2 * len(cases)
    assert [f"{each['case']}: {each['message']}" for each in run.results if each["verdict"] != "pass"] == []


@pytest.mark.parametrize(
    ("backend", "ops"),
    [
        ("torch:cpu", {"add", "where", "cat", "rms_norm", "layer_norm", "group_norm", "batch_norm"}),
        ("jax:cpu", {"add", "rms_norm", "batch_norm", "matmul"}),
        ("onnxruntime", {"add", "where", "cat", "batch_norm"}),
    ],
)
def test_the_frameworks_run_what_they_can(opdiff, backend, ops):
    suites = ["smoke"] if backend == "jax:cpu" else ["smoke", "odd"]  # JAX compiles each case.
    run = opdiff.run(*[opdiff.root / "cases" / suite / "mixed.json" for suite in suites], "--backend", backend)
    findings = [each for each in run.results if each["verdict"] not in ("pass", "skip")]
    # docs/findings.md lists PyTorch's 16-bit running sum in the gradients of layer_norm's parameters.
    known = [each for each in findings if each["op"] == "layer_norm" and "half_accumulate" in each["needs"]]
    assert [f"{each['case']}: {each['message']}" for each in findings if each not in known] == []
    assert ops <= {each["op"] for each in run.results if each["verdict"] == "pass"}


def test_an_upstream_gradient_has_the_dtype_of_its_output(opdiff):
    assert opdiff("dump", opdiff.write([MATMUL | {"dtype": "f16"}]), "--out", "out").status == 0
    saved = {name: np.load(opdiff.folder / f"out/matmul/{name}.npy").dtype for name in ("input", "grad_output")}
    assert saved == {"input": np.float16, "grad_output": np.float32}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (RMS | {"dtype": "f64"}, '"weight" has the dtype f32, but must have the input\'s, f64, or f32 for a 16-bit'),
        (RMS | {"inputs": {"input": of("f32", 4, 64)}}, 'the input "input" has the dtype f32, but must have bf16'),
        (BATCH | {"inputs": BATCH["inputs"] | {"bias": [16]}}, "but the parameters must have one dtype"),
        (MATMUL | {"attrs": {"out_dtype": "f16"}}, '"out_dtype" is f16, but must be the inputs\' dtype, bf16, or f32'),
        (MATMUL | {"attrs": {"out_dtype": "f23"}}, 'unknown dtype "f23"'),
        (MATMUL | {"inputs": {"input": [2, 2], "other": of("f32", 2, 2)}}, "has the dtype f32, but must have bf16"),
        (case("linear", {"input": [2], "weight": [2, 2], "bias": of("f32", 2)}), '"bias" has the dtype f32'),
        (case("mul", {"input": [2], "other": of("i32", 2)}), "has the dtype i32, but must have a float dtype"),
        (MATMUL | {"inputs": MATMUL["inputs"] | {"grad_output": {"dtype": "bf16"}}}, "but the output is f32"),
    ],
)
def test_a_mixture_that_pytorch_lacks_is_refused(opdiff, change, message):
    run = opdiff("list", "cases", opdiff.write([change]))
    assert run.status == 2
    assert message in run.stderr


def test_shrinking_keeps_the_dtypes_that_matter(opdiff):
    (opdiff.folder / "kernels.py").write_text(KERNELS.replace('maybe("weight", weight)', "weight.astype(input.dtype)"))
    arguments = ["--backend=kernels.py", "--out=small.json"]
    run = opdiff("shrink", opdiff.write([RMS]), *arguments, env={"ROUNDS": "nothing"})
    (small,) = json.loads((opdiff.folder / "small.json").read_text())["cases"]
    assert "weight in f32" in run.stdout
    assert (small["dtype"], small["inputs"]["weight"]["dtype"], "backward" in small) == ("bf16", "f32", False)
    assert np.prod(small["inputs"]["weight"]["shape"]) < 64
