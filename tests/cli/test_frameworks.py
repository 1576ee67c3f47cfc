"""The references against PyTorch in float64, and the framework backends. A missing framework is a failure."""

import json
import subprocess
import sys
from collections import Counter

import pytest

pytestmark = pytest.mark.usefixtures("warm")


def findings(run, known=()):
    """`known` names the ops for which docs/findings.md lists a finding that random cases can meet."""
    failed = [each for each in run.results if each["verdict"] not in ("pass", "skip") and each["op"] not in known]
    return [f"{each['case']}: {each['message']}" for each in failed]


def passed(run):
    return [result for result in run.results if result["verdict"] == "pass"]


def has_gradient(result):
    return any(output["name"].startswith("grad_") and output["checked"] > 0 for output in result["outputs"])


def factors(case):
    return [case["inputs"][name].get("dtype") for name in ("input", "weight")]


def all_ops(opdiff):
    return {op["name"] for op in json.loads(opdiff("list", "ops", "--json").stdout)}


def generate(opdiff, *arguments):
    """Without their layouts: those are no part of a reference, and cases/upstream has some that PyTorch gets wrong."""
    assert opdiff("generate", "--finite", "--out", "drawn.json", *arguments).status == 0
    cases = json.loads((opdiff.folder / "drawn.json").read_text())["cases"]
    for spec in (spec for case in cases for spec in case["inputs"].values() if isinstance(spec, dict)):
        for key in ("layout", "strides", "offset"):
            spec.pop(key, None)
    return cases


def test_every_reference_agrees_with_pytorch_in_float64(opdiff):
    cases = generate(opdiff, f"--cases={40 * len(all_ops(opdiff))}", "--seed=1", "--dtype=f64")
    run = opdiff.run(cases, "--backend=torch:cpu", "--strict")
    assert findings(run) == []
    forward = Counter(result["op"] for result in passed(run))
    backward = Counter(result["op"] for result in passed(run) if has_gradient(result))
    assert {op for op in all_ops(opdiff) if forward[op] < 15} == set()
    assert {case["op"] for case in cases if case.get("backward") and backward[case["op"]] < 3} == set()
    assert len(backward) >= 59


def test_pytorch_passes_in_16_bits_by_the_shortcuts_that_it_declares(opdiff):
    cases = generate(opdiff, f"--cases={10 * len(all_ops(opdiff))}", "--seed=1", "--dtype=f16", "--dtype=bf16")
    run = opdiff.run(cases, "--backend=torch:cpu")
    assert findings(run, known=["index_add"]) == []
    assert {result["op"] for result in passed(run)} == all_ops(opdiff)
    assert "torch" in run.report["environment"]["backends"]["torch:cpu"]["libraries"]


def test_jax_passes_random_cases(opdiff):
    run = opdiff.run(
        generate(opdiff, f"--cases={len(all_ops(opdiff))}", "--seed=1", "--dtype=f32"), "--backend=jax:cpu"
    )
    assert findings(run) == []
    assert len({result["op"] for result in passed(run)}) >= 42
    assert any(map(has_gradient, passed(run)))


def test_onnx_runtime_passes_random_cases(opdiff):
    cases = [{**case, "backward": False} for case in generate(opdiff, "--cases=900", "--seed=1", "--dtype=f32")]
    for case in cases:
        case["inputs"].pop("grad_output", None)
    # MatMulInteger leaves an empty sum unwritten, and so flaky a finding takes long to trace.
    cases = [case for case in cases if case["op"] != "int_matmul" or case["inputs"]["input"]["shape"][-1] > 0]
    # Whether ConvInteger is right with these signs depends on the CPU. test_products.py covers them.
    cases = [case for case in cases if case["op"] != "int_conv" or factors(case) != ["i8", "u8"]]
    run = opdiff.run(cases, "--backend=onnxruntime")
    assert findings(run, known=["cast", "quantize", "col2im", "sigmoid", "silu", "swiglu", "topk_routing"]) == []
    assert len({result["op"] for result in passed(run)}) >= 57


def test_strict_withdraws_what_is_declared(opdiff):
    case = {"name": "silu", "op": "silu", "dtype": "f16", "inputs": {"input": [200]}}
    assert opdiff.run(case, "--backend=onnxruntime").result["allowed"] == ["half_arithmetic"]
    strict = opdiff.run(case, "--backend=onnxruntime", "--strict").result
    assert (strict["verdict"], strict["needs"]) == ("drift", ["half_arithmetic"])


def test_a_framework_rejects_with_its_own_words_and_declines_what_it_lacks(opdiff):
    cases = [
        {"name": "bad", "op": "matmul", "inputs": {"input": [3, 4], "other": [5, 6]}, "expect": "reject"},
        {"name": "3d", "op": "im2col", "inputs": {"input": [1, 1, 3, 3, 3]}, "attrs": {"kernel_size": 2}},
        {"name": "i32", "op": "cross_entropy", "inputs": {"input": [3, 4], "target": {"shape": [3], "dtype": "i32"}}},
    ]
    run = opdiff.run(cases, "--backend=torch:cpu")
    assert run.verdicts == {"bad": "pass", "3d": "skip", "i32": "skip"}
    assert "cannot be multiplied" in run.results[0]["message"]


@pytest.mark.parametrize(
    ("backend", "words"), [("torch:cuda", "PyTorch finds no GPU"), ("jax:gpu", "JAX finds no GPU")]
)
def test_without_a_gpu_it_cannot_run(opdiff, backend, words):
    run = opdiff("run", "--op=relu", "--backend", backend, env={"CUDA_VISIBLE_DEVICES": ""})
    assert run.status == 3
    assert f"{backend} cannot run here: {words}" in run.stdout


def test_a_framework_that_is_not_installed_cannot_run(opdiff):
    (opdiff.folder / "sitecustomize.py").write_text("import sys\nsys.modules['jax'] = None")
    run = opdiff("run", "--backend=jax:cpu", env={"PYTHONPATH": str(opdiff.folder)})
    assert run.status == 3
    assert "jax is not installed" in run.stdout


def test_an_unknown_option_lists_the_known_ones(opdiff):
    run = opdiff("run", "--backend=torch:gpu")
    assert run.status == 2
    assert "torch:cuda-no-cudnn" in run.stderr


def test_the_table_of_ops_is_up_to_date(opdiff):
    if not all((opdiff.build / f"lib/opdiff/{library}.so").exists() for library in ("cudnn", "onednn")):
        pytest.skip("the table needs the cudnn and onednn backends to be built")
    script = opdiff.root / "scripts/document_ops.py"
    subprocess.run([sys.executable, script, "--out", opdiff.folder / "ops.md"], check=True)
    assert (opdiff.folder / "ops.md").read_text() == (opdiff.root / "docs/ops.md").read_text()


def test_a_limit_that_pytorch_documents_is_a_skip(opdiff):
    inputs = {"input": [3], "index": [2], "src": [4]}
    case = {"name": "s", "op": "scatter_add", "inputs": inputs, "attrs": {"dim": 0}}
    run = opdiff.run(case | {"sweep": {"backward": [["input"], ["src"]]}}, "--backend=torch:cpu")
    assert list(run.verdicts.values()) == ["pass", "skip"]


def test_pytorch_declines_a_group_of_one_value(opdiff):
    case = {"name": "one", "op": "group_norm", "inputs": {"input": [1, 2]}, "attrs": {"num_groups": 2}}
    result = opdiff.run(case, "--backend", "torch:cpu").result
    assert (result["verdict"], "one value" in result["message"]) == ("skip", True)
