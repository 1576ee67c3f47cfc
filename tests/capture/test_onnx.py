"""`opdiff capture` of an ONNX model."""

import numpy as np
import onnx
import pytest
import safetensors.numpy
from onnx import numpy_helper, parser

ENCODER = """
<ir_version: 8, opset_import: ["": %d]>
encoder (int64[batch, tokens] ids, float[batch, tokens, 8] extra) => (float[batch, 8] pooled) {
    ["/embed/Gather"] rows = Gather(table, ids)
    ["/embed/Add"] x = Add(rows, extra)
    two = Constant<value = float {2}>()
    ["/norm/Pow"] squares = Pow(x, two)
    ["/mix/Softmax"] weights = Softmax<axis = 1>(squares)
    bent = Softsign(weights)
    ["/pool/ReduceMean"] mean = ReduceMean<axes = [1], keepdims = 0>(bent)
    ["/pool/Gemm"] pooled = Gemm(mean, weight)
}"""


def save_encoder(folder, opset=14, **options):
    model = parser.parse_model(ENCODER % opset)
    random = np.random.default_rng(0)
    for name, shape in (("table", (5, 8)), ("weight", (8, 8))):
        model.graph.initializer.append(numpy_helper.from_array(random.standard_normal(shape, np.float32), name))
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx", **options)
    return folder / "model.onnx"


def test_the_program_captures_a_model_and_names_what_it_missed(opdiff, cases):
    model = save_encoder(opdiff.folder / "a folder", save_as_external_data=True, size_threshold=64)
    done = opdiff("capture", "--out", "run", model, "--size", "tokens=3", "--outputs")
    assert done.status == 0, done.stderr
    assert "Input ids: int64 [1, 3]" in done.stdout
    assert "5 of 6 calls that do arithmetic became cases (83.3%)" in done.stdout
    assert "1 of Softsign, first in Softsign_5: an op that opdiff does not have" in done.stdout
    assert list(cases("run")) == [
        "embed/Gather",
        "embed/Add",
        "norm/Pow",
        "mix/Softmax",
        "pool/ReduceMean",
        "pool/Gemm",
    ]
    run = opdiff.run("run", "--backend", "recorded", "--backend", "cpu")
    assert run.report["summary"] == {"pass": 12}, run.stdout


def test_an_old_softmax_runs_over_all_the_later_axes(opdiff, command, cases):
    assert command(save_encoder(opdiff.folder, 11), "--out", "suite", "--outputs")[0] == 0
    assert cases()["mix/Softmax"]["inputs"]["input"]["shape"] == [1, 128]
    assert opdiff.run("suite", "--backend", "recorded").report["summary"] == {"pass": 6}


@pytest.mark.parametrize("words", ["ids=ids.npy", "in.npz", "in.safetensors", "ids=two.npz:b", "ids=in.npz"])
def test_given_inputs_are_used_and_set_the_sizes_of_the_others(opdiff, command, cases, words):
    ids = np.array([[4, 0, 1], [2, 2, 3]], np.int32)
    np.save("ids.npy", ids)
    np.savez_compressed("in.npz", ids=ids)
    np.savez("two.npz", a=ids * 0, b=ids)
    safetensors.numpy.save_file({"ids": ids}, "in.safetensors")
    status, said = command(save_encoder(opdiff.folder), "--out", "suite", "--input", words)
    assert (status, "Input extra: float32 [2, 3, 8]" in said) == (0, True), said
    assert np.array_equal(np.load("suite/" + cases()["embed/Gather"]["inputs"]["input"]["file"]), ids)


def test_shapes_alone_in_another_dtype(opdiff, command, cases):
    assert command(save_encoder(opdiff.folder), "--out", "suite", "--shapes-only", "--dtype", "BFloat16")[0] == 0
    assert not (opdiff.folder / "suite/tensors").exists()
    assert {case["dtype"] for case in cases().values()} == {"bf16"}
    assert cases()["norm/Pow"]["inputs"]["exponent"]["values"] == 2
    assert opdiff.run("suite", "--backend", "cpu").report["summary"] == {"pass": 6}


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("model.onnx --size token=3", 'no free size "token"; it has batch, tokens'),
        ("model.onnx --input id=ids.npy", 'no input "id"; it has ids, extra'),
        ("model.onnx --input ids.npy", "say which input it is"),
        ("model.onnx --input ids=ids.npy --size tokens=9", "tokens is 9, but is 2 in the input ids"),
        ("model.onnx --input ids=ids.npy", "ONNX Runtime cannot run the model"),
        ("model.onnx --input ids=halves.npy", "cannot hold the float64 values"),
        ("model.onnx --input ids=objects.npy", "no pickle is loaded"),
        ("model.onnx --outputs --shapes-only", "without the inputs' values"),
        ("cut.onnx", "truncated"),
        ("absent.onnx", "No such file"),
        ("weights.pt", "with opdiff.capture(DIR):"),
        ("cases.json", "use `opdiff run`"),
    ],
)
def test_bad_input_is_refused_with_its_cause(opdiff, command, words, named):
    (opdiff.folder / "cut.onnx").write_bytes(save_encoder(opdiff.folder).read_bytes()[:200])
    np.save("ids.npy", [[0, 77]])
    np.save("halves.npy", [[0.5]])
    np.save("objects.npy", np.array([{}]))
    opdiff.write([])
    status, said = command(*words.split(), "--out", "suite")
    assert (status, named in said) == (2, True), said
    assert not (opdiff.folder / "suite").exists()
