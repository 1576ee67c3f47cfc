"""Inputs and recordings in .safetensors and .npz files, and files of known kinds in the wrong place."""

import gzip
import json
import pickle
import random
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

VALUES = np.arange(-12, 12).reshape(2, 3, 4) / 4


def save_each(path, **tensors):
    for name, array in tensors.items():
        np.save(f"{path}:{name}.npy", array)


SAVERS = {
    "t.npz": np.savez,
    "small.NPZ": lambda path, **tensors: np.savez_compressed(path.open("wb"), **tensors),
    "t.safetensors": lambda path, **tensors: safetensors.numpy.save_file(tensors, path, {"by": "a test"}),
    "plain": save_each,
}


def relu(given, recorded, dtype="f32"):
    inputs = {"input": {"file": given}}
    return {"name": recorded, "op": "relu", "dtype": dtype, "inputs": inputs, "recorded": {"output": recorded}}


@pytest.mark.parametrize("file", SAVERS)
@pytest.mark.parametrize(("dtype", "saved"), [("f32", np.float32), ("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_a_named_tensor_is_an_input_or_a_recording(opdiff, file, dtype, saved):
    right, wrong = np.maximum(VALUES, 0), np.maximum(VALUES, 0)
    wrong[1, 2, 0] += 1
    tensors = {"a.b:0": VALUES, "right": right, "wrong": wrong}
    SAVERS[file](opdiff.folder / file, **{name: each.astype(saved) for name, each in tensors.items()})
    given, *recorded = (f"{file}:{name}{'.npy' * (file == 'plain')}" for name in tensors)
    right, wrong = opdiff.run([relu(given, each, dtype) for each in recorded], "--backend", "recorded").results
    assert (right["verdict"], wrong["outputs"][0]["first_wrong"]) == ("pass", [1, 2, 0])


def test_the_same_values_give_the_same_case_in_any_file(opdiff):
    np.save(opdiff.folder / "x.npy", VALUES)
    np.savez(opdiff.folder / "x.npz", np.asfortranarray(VALUES))
    safetensors.numpy.save_file({"only": VALUES.astype(ml_dtypes.bfloat16)}, opdiff.folder / "x.safetensors")
    path = opdiff.write([relu(file, file) for file in ("x.npy", "x.npz", "x.safetensors")])
    assert len({case["case_hash"] for case in json.loads(opdiff("list", "cases", path, "--json").stdout)}) == 1


def test_fp8_is_read_where_the_file_says_which_it_is(opdiff):
    values = np.array([-1.5, 0, 96], np.float32)
    np.save(opdiff.folder / "y.npy", values)
    np.save(opdiff.folder / "e5m2.npy", values.astype(ml_dtypes.float8_e5m2))
    np.save(opdiff.folder / "e4m3.npy", values.astype(ml_dtypes.float8_e4m3fn))
    safetensors.numpy.save_file({"x": values.astype(ml_dtypes.float8_e4m3fn)}, opdiff.folder / "x.safetensors")

    def cast(file):
        case = relu(file, "y.npy") | {"op": "cast", "attrs": {"dtype": "f32"}}
        return opdiff.run(case, "--backend", "recorded")

    assert cast("e5m2.npy").status == cast("x.safetensors").status == 0
    assert "which narrow dtype" in cast("e4m3.npy").stderr


@pytest.fixture
def files(opdiff):
    class Trap:
        def __reduce__(self):
            return open, (str(opdiff.folder / "sprung"), "w")

    folder = opdiff.folder
    np.savez(folder / "t.npz", weight=VALUES, bias=VALUES, objects=np.array([Trap()]))
    np.save(folder / "t.npy", VALUES)
    safetensors.numpy.save_file({"weight": VALUES, "odd": VALUES.astype(np.uint32)}, folder / "t.safetensors")
    for name in ("t.npz", "t.safetensors"):
        (folder / f"cut-{name}").write_bytes((folder / name).read_bytes()[:250])
    with zipfile.ZipFile(folder / "new.pt", "w") as archive:
        archive.writestr("new/data.pkl", pickle.dumps(Trap()))
    (folder / "old.pth").write_bytes(pickle.dumps(Trap()))
    (folder / "model.onnx").write_bytes(b"\x08\x07\x12\x00")
    (folder / "trace.json").write_text('{"schemaVersion": 1, "traceEvents": []}')
    (folder / "trace.json.gz").write_bytes(gzip.compress(b"{}"))
    (folder / "log.txt").write_text("onednn_verbose,info,oneDNN v3.4\n")
    (folder / "config.json").write_text('{"model_type": "bert"}')
    yield
    assert not (folder / "sprung").exists()


@pytest.mark.parametrize(
    ("file", "named"),
    [
        ("t.npz", "it has 3 tensors, so add a colon"),
        ("t.npz:wieght", 'did you mean "weight"'),
        ("t.safetensors:wieght", 'did you mean "weight"'),
        ("t.npz:objects", "no pickle is loaded"),
        ("t.safetensors:odd", '"U32"'),
        ("t.npy:weight", "one tensor, with no name"),
        ("cut-t.npz:weight", "truncated"),
        ("cut-t.safetensors:weight", "truncated"),
        ("absent.npz:weight", "cannot be opened"),
        ("new.pt", "this is a pickle"),
        ("old.pth:weight", "this is a pickle"),
        ("model.onnx", "opdiff capture"),
    ],
)
def test_a_tensor_that_cannot_be_read_is_refused_with_the_cause(opdiff, files, file, named):
    run = opdiff.run(relu(file, "t.npy"))
    assert (run.status, named in run.stderr) == (2, True), run.stderr


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("run model.onnx", "ONNX model; make a suite of it with `opdiff capture FILE --out DIR`"),
        ("shrink trace.json --backend cpu --out x.json", "opdiff capture"),
        ("list cases trace.json.gz", "opdiff capture"),
        ("run log.txt", "opdiff capture"),
        ("run new.pt", "with opdiff.capture(DIR):"),
        ("run t.safetensors", "with opdiff.capture(DIR):"),
        ("run .", "with opdiff.capture(DIR):"),
        ("run t.npz", """an input's "file\""""),
        ("run --backend model.onnx", "opdiff capture"),
        ("run --ops model.onnx", "opdiff capture"),
    ],
)
def test_a_file_in_the_wrong_place_is_told_the_right_one(opdiff, files, words, named):
    run = opdiff(*words.split())
    assert (run.status, named in run.stderr) == (2, True), run.stderr


@pytest.mark.parametrize("file", ["small.NPZ", "t.safetensors"])
def test_a_damaged_file_is_read_or_refused(opdiff, file):
    SAVERS[file](opdiff.folder / file, x=VALUES[0, 0])
    whole, draw = (opdiff.folder / file).read_bytes(), random.Random(0)
    path = opdiff.write([relu(f"{file}:x", f"{file}:x")])
    statuses = set()
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[draw.randrange(len(whole))] = draw.choice(b"\0\xff-9")
        (opdiff.folder / file).write_bytes(damaged)
        statuses.add(opdiff("list", "cases", path).status)
    assert statuses == {0, 2}
