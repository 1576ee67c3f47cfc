"""The dtypes of 8 and 4 bits: every code against ml_dtypes, and each way by which a tensor comes and goes."""

import ml_dtypes
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

FLOATS = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
DTYPES = FLOATS | {"i8": np.int8, "u8": np.uint8, "i4": ml_dtypes.int4, "u4": ml_dtypes.uint4}
SAVED_AS = {"i": np.int8, "u": np.uint8}
CAST = """
import ml_dtypes, numpy, opdiff
from opdiff.tables import LONG_NAMES

@opdiff.implements("cast", features=list(LONG_NAMES))
def cast(input, dtype):
    result = input.astype(numpy.float32).astype(getattr(ml_dtypes, LONG_NAMES[dtype], LONG_NAMES[dtype]))
    %s
    return result
"""


def cast(source, target, **input):
    return {
        "name": f"{source}-{target}",
        "op": "cast",
        "dtype": source,
        "inputs": {"input": input},
        "attrs": {"dtype": target},
    }


def kernel(opdiff, line="pass"):
    (opdiff.folder / "kernel.py").write_text(CAST % line)
    return "--backend=kernel.py"


def dumped(opdiff, case, name):
    assert opdiff("dump", opdiff.write([case]), "--out", case["name"]).status == 0
    (path,) = (opdiff.folder / case["name"]).rglob(f"{name}.npy")
    return np.load(path)


@pytest.mark.parametrize("name", DTYPES)
def test_the_fill_of_codes_has_every_value_that_ml_dtypes_has(opdiff, name):
    count = 16 if name in ("e2m1", "i4", "u4") else 256
    theirs = np.arange(count, dtype=np.uint8).view(DTYPES[name]).astype(np.float64)
    ours = dumped(opdiff, cast(np.dtype(DTYPES[name]).name, "f32", shape=[3 * count], fill="codes"), "input")[1::3]
    np.testing.assert_array_equal(np.sort(ours), np.sort(theirs))


def test_every_code_and_every_tie_agrees_with_ml_dtypes(opdiff):
    cases = [cast(name, "f32", shape=[3, 257], fill="codes") for name in DTYPES]
    cases += [cast("f32", name, shape=[3 << 13], fill="codes") for name in FLOATS]
    cases += [cast("f32", name, shape=[5, 7], fill={"kind": "uniform", "high": 7.9}) for name in DTYPES.keys() - FLOATS]
    run = opdiff.run(cases, kernel(opdiff), "--backend=cpu")
    assert [each["verdict"] for each in run.results] == ["pass"] * 2 * len(cases), run.stdout
    # A narrow float leaves open only NaN, where it has none, and what has no logarithm.
    assert all(each["outputs"][0].get("undecidable", 0) < 200 for each in run.results if each["case"] != "f32-e8m0")


def test_one_wrong_code_drifts(opdiff):
    fill = {"kind": "uniform", "low": 1, "high": 5}
    cases = [cast("f32", name, shape=[3, 5], fill=fill) for name in ("e4m3", "i4")]
    run = opdiff.run(cases, kernel(opdiff, "result.view(numpy.uint8)[1, 4] ^= 1"))
    assert {(each["verdict"], each["outputs"][0]["wrong"]) for each in run.results} == {("drift", 1)}


@pytest.mark.parametrize(
    ("target", "line", "words"),
    [
        ("e4m3", "opdiff.output(input.shape, dtype)[:, :-1] = result[:, :-1]", "never written"),
        ("i4", "opdiff.output(input.shape, dtype)[:2] = 0", "from [2, 0] on"),
        (
            "u4",
            "numpy.lib.stride_tricks.as_strided(opdiff.output(input.shape, dtype), [10], [1])[:] = 0",
            "past the end",
        ),
    ],
)
def test_guards_and_poison_watch_narrow_outputs(opdiff, target, line, words):
    result = opdiff.run(cast("f32", target, shape=[3, 5]), kernel(opdiff, f"{line}; return")).result
    assert (result["verdict"], words in result["message"]) == ("memory", True), result["message"]


def test_a_backend_gets_only_the_dtypes_that_it_lists(opdiff):
    (opdiff.folder / "kernel.py").write_text((CAST % "pass").replace("list(LONG_NAMES)", "'i8'"))
    cases = [cast("i8", "f32", shape=[9]), cast("u8", "f32", shape=[9]), cast("i8", "e4m3", shape=[9])]
    assert list(opdiff.run(cases, "--backend=kernel.py").verdicts.values()) == ["pass", "skip", "skip"]


def test_a_recording_holds_narrow_values_in_a_wider_dtype(opdiff):
    cases = []
    for name in DTYPES:
        case = cast("f32", name, shape=[3, 5], fill={"kind": "uniform", "low": 1, "high": 5})
        np.save(opdiff.folder / f"{name}.npy", dumped(opdiff, case, "output").astype(SAVED_AS.get(name[0], "f")))
        cases.append(case | {"recorded": {"output": f"{name}.npy"}})
    assert set(opdiff.run(cases, "--backend=recorded").verdicts.values()) == {"pass"}
    np.save(opdiff.folder / "e4m3.npy", np.load(opdiff.folder / "e4m3.npy") + np.float32(0.01))
    assert "which is no e4m3 value" in opdiff.run(cases[0], "--backend=recorded").result["message"]


@pytest.mark.parametrize(
    ("dtype", "input", "words"),
    [
        ("e4m3", {"values": [1, 500]}, "cannot hold 500"),
        ("e4m3", {"values": ["inf"]}, "cannot hold inf"),
        ("e2m1", {"values": ["nan"]}, "cannot hold nan"),
        ("e8m0", {"values": [0]}, "cannot hold 0"),
        ("u4", {"values": [16]}, "cannot hold 16"),
        ("u8", {"values": [-1]}, "cannot hold -1"),
        ("i4", {"shape": [4, 4], "layout": "transposed"}, "last stride must be 1"),
        ("i4", {"shape": [4, 5], "strides": [5, 1]}, "other strides even"),
        ("i4", {"shape": [4], "offset": 1}, "offset"),
    ],
)
def test_what_a_dtype_cannot_hold_is_refused(opdiff, dtype, input, words):
    run = opdiff.run(cast(dtype, "f32", **input))
    assert (run.status, words in run.stderr) == (2, True), run.stderr


USERS_OPS = """
import ml_dtypes, numpy, opdiff, torch

@opdiff.defines("requantize(e4m3[m, n] a, i4[m, n] b, f32[m] scale)",
                shapes=lambda a: opdiff.Shaped(a.shape, "e5m2"))
def reference(a, b, scale):
    return (a + b) * scale[:, None]

@opdiff.defines("in_torch(Tensor[m, n] x, e4m3[m, n] a)")
def in_torch(x, a):
    return (x.float() * a.float()).to(torch.float8_e5m2)

@opdiff.implements("requantize", arrays="numpy", features=["e4m3", "e5m2", "i4"])
def kernel(a, b, scale):
    return ((a.astype("f") + b.astype("f")) * scale[:, None] * FACTOR).astype(ml_dtypes.float8_e5m2)

@opdiff.implements("in_torch", arrays="torch", features=["e4m3", "e5m2"])
def torch_kernel(x, a):
    return (x.float() * a.float() * FACTOR).to(torch.float8_e5m2)
"""


def test_a_users_op_takes_and_gives_narrow_dtypes(opdiff):
    (opdiff.folder / "op.py").write_text(USERS_OPS.replace("FACTOR", "(1.01 if len(a) == 10 else 1)"))
    cases = [
        {"name": "numpy", "op": "requantize", "inputs": {"a": [9, 65], "b": [9, 65], "scale": [9]}},
        {"name": "torch", "op": "in_torch", "dtype": "bf16", "inputs": {"x": [9, 65], "a": [9, 65]}},
        {"name": "off", "op": "requantize", "inputs": {"a": [10, 65], "b": [10, 65], "scale": [10]}},
    ]
    run = opdiff.run(cases, "--ops=op.py", "--backend=op.py", "--jobs=1")
    assert run.verdicts == {"numpy": "pass", "torch": "pass", "off": "drift"}, run.stdout + run.stderr
