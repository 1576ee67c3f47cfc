"""The recorded backend, on .npy files as NumPy writes them."""

import numpy as np
import pytest

VALUES = np.arange(-12, 12).reshape(2, 3, 4)


def judge(opdiff, given, recorded, dtype="f32"):
    np.save(opdiff.folder / "x.npy", given)
    if isinstance(recorded, bytes):
        (opdiff.folder / "y.npy").write_bytes(recorded)
    else:
        np.save(opdiff.folder / "y.npy", recorded)
    inputs = {"input": {"file": "x.npy"}}
    case = {"name": "r", "op": "relu", "dtype": dtype, "inputs": inputs, "recorded": {"output": "y.npy"}}
    return opdiff.run(case, "--backend", "recorded")


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("dtype", "code"), [("f32", "<f4"), ("f32", ">f4"), ("f64", ">f8"), ("f16", ">f2"), ("bf16", "<f4")]
)
def test_any_byte_order_and_element_order(opdiff, dtype, code, order):
    right = np.maximum(VALUES, 0).astype(code, order=order)
    assert judge(opdiff, VALUES.astype("f4"), right, dtype).status == 0
    assert judge(opdiff, VALUES.astype(code, order=order), right, dtype).status == 0
    right[1, 2, 0] += 1
    assert judge(opdiff, VALUES.astype("f4"), right, dtype).result["outputs"][0]["first_wrong"] == [1, 2, 0]


@pytest.mark.parametrize("array", [np.float32(2), np.zeros((3, 0), "f4")])
def test_scalars_and_empty_arrays(opdiff, array):
    assert judge(opdiff, array, array).result["verdict"] == "pass"


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_format_versions(opdiff, version):
    with (opdiff.folder / "v.npy").open("wb") as file:
        np.lib.format.write_array(file, np.ones(3, "f4"), version)
    assert judge(opdiff, np.ones(3, "f4"), (opdiff.folder / "v.npy").read_bytes()).status == 0


@pytest.mark.parametrize("kept", [0, 5, 40, 130])
def test_a_truncated_file_is_refused(opdiff, kept):
    np.save(opdiff.folder / "whole.npy", np.ones(3, "f4"))
    run = judge(opdiff, np.ones(3, "f4"), (opdiff.folder / "whole.npy").read_bytes()[:kept])
    assert run.status == 2
    assert "y.npy" in run.stderr
    assert ("truncated" if kept else "empty") in run.stderr


def test_an_unsupported_dtype_is_refused(opdiff):
    run = judge(opdiff, np.ones(3, "f4"), np.ones(3, "c8"))
    assert run.status == 2
    assert '"<c8"' in run.stderr


@pytest.mark.parametrize(("recorded", "named"), [(np.ones(4, "f4"), "f32 [4]"), (np.ones(3, "f8"), "f64 [3]")])
def test_a_mismatched_file_is_a_shape_finding(opdiff, recorded, named):
    result = judge(opdiff, np.ones(3, "f4"), recorded).result
    assert (result["verdict"], result["message"]) == ("shape", f'"output" is {named}, but should be f32 [3]')


def test_a_float32_file_is_not_rounded_into_a_bf16_pass(opdiff):
    result = judge(opdiff, np.ones(3, "f4"), np.full(3, 1.001, "f4"), "bf16").result
    assert result["verdict"] == "error"
    assert "no bf16 value" in result["message"]
