"""Graphs that are checked whole, and the compilers as backends."""

import json

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

# It folds a Pad into the pool after it, and forgets that the zeros then no longer count.
WRONG_FUSION = """
import dataclasses, opdiff
from opdiff.frameworks import onnxruntime_backend
from opdiff.graphs import onnx_form, text

onnxruntime_backend.load("cpu", False)

@opdiff.implements("graph", dtypes=["f32"])
def fused(nodes, **inputs):
    graph = text.parse(nodes)
    pads = {node.results[0]: node for node in graph.nodes if node.operator == "Pad"}
    for place, node in enumerate(nodes := list(graph.nodes)):
        if node.operator == "AveragePool" and (pad := pads.get(node.args[0].name)):
            widths = pad.args[1][2:4] + pad.args[1][6:]
            nodes[place] = dataclasses.replace(node, args=pad.args[:1], kwargs=node.kwargs | {"pads": widths})
    return onnx_form.run_graph("\\n".join(dataclasses.replace(graph, nodes=nodes).lines()), **inputs)
"""
BLOCK = [
    "constant(w)",
    "m = Greater(x, 0.0)",
    "z = Where(m, x, 0.5)",
    "a = Conv(z, w, pads=[1, 1, 1, 1])",
    "b = Relu(a)",
    "c = Mul(b, 0.5)",
    "d = Pad(c, [0, 0, 1, 1, 0, 0, 1, 1])  # block/pad",
    "e = AveragePool(d, kernel_shape=[3, 3])  # block/pool",
    "f = Add(e, a)",
    "g = Softmax(f, axis=1)",
]
NEWER = [
    "opset(23)",
    "w = ConstantOfShape([2, 5], value=f32([1.5]))",
    "a = Gelu(x, approximate='tanh')",
    "b = LayerNormalization(a, w, axis=1)",
    "c = RMSNormalization(b, w)",
]
NO_NETWORK = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        open(os.environ["TOLD"], "w").write(event)
        raise OSError("no network")

sys.addaudithook(watch)
"""


def graph(nodes, name="g", **inputs):
    return {"name": name, "op": "graph", "inputs": inputs, "attrs": {"nodes": nodes}}


def block():
    return graph(BLOCK, x=[2, 3, 6, 6], w=[4, 3, 3, 3])


def test_a_wrong_fusion_is_caught_and_cut_to_its_nodes(opdiff):
    (opdiff.folder / "fuser.py").write_text(WRONG_FUSION)
    case = block() | {"backward": True}
    case["inputs"]["grad_output"] = {"fill": "uniform"}  # It cannot stay once a cut makes m the first output.
    run = opdiff("shrink", opdiff.write([case]), "--backend=fuser.py", "--out=small.json")
    assert run.status == 0, run.stdout + run.stderr
    (small,) = json.loads((opdiff.folder / "small.json").read_text())["cases"]
    assert small["attrs"]["nodes"] == ["opset(21)", *BLOCK[6:8], "return e"]
    assert small["inputs"] == {"c": [1, 1, 1, 1]}
    assert "drift on fuser.py" in run.stdout
    assert "its 2 nodes together" in run.stdout


def test_right_fusions_pass_and_openvino_reports_to_nobody(opdiff):
    site = opdiff.folder / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(NO_NETWORK)
    (site / "openvino_telemetry.py").write_text("import os\nopen(os.environ['TOLD'], 'w').write('imported')")
    env = {"PYTHONPATH": str(site), "TOLD": str(opdiff.folder / "told")}
    single = {"name": "sum", "op": "sum", "inputs": {"input": {"shape": [3, 50], "layout": "transposed"}}}
    cases = [block(), graph(["y = aten.relu(x)"], "aten", x=[3]), single, single | {"name": "f64", "dtype": "f64"}]
    cases.append(graph(NEWER, "newer", x=[3, 2, 5]))
    backends = "onnxruntime", "onnxruntime:unoptimized", "openvino"
    run = opdiff.run(cases, *(f"--backend={each}" for each in backends), env=env)
    results = {(each["case"], each["backend"]): each for each in run.results}
    for backend in backends:
        assert [results[case, backend]["verdict"] for case in ("g", "aten", "sum")] == ["pass", "skip", "pass"]
    assert results["newer", "onnxruntime"]["verdict"] == "pass"
    assert results["f64", "openvino"]["verdict"] == "skip"
    assert "Pad" not in results["g", "onnxruntime"]["algorithm"]
    assert "Pad" in results["g", "onnxruntime:unoptimized"]["algorithm"]
    assert not (opdiff.folder / "told").exists()


def test_chains_are_drawn_and_pass_where_nothing_is_fused(opdiff):
    run = opdiff("fuzz", "--op=graph", "--cases=25", "--backend=onnxruntime:unoptimized", "--out=found")
    assert run.status == 0, run.stdout + run.stderr
    assert "25 cases" in run.stdout


def test_a_compiler_that_is_turned_off_has_not_run(opdiff):
    run = opdiff("run", "--op=relu", "--backend=torch:compile", env={"TORCHDYNAMO_DISABLE": "1"})
    assert run.status == 3
    assert "torch:compile cannot run here: torch.compile ran it uncompiled" in run.stdout


def test_a_graph_that_cannot_be_read_is_bad_input(opdiff):
    run = opdiff.run(graph(["y = Relu(x)", "z = Relu(Neg(y))"], x=[3]), "--backend=onnxruntime")
    assert run.status == 2
    assert 'case "g": line 2 of its nodes: Neg(y) is no name' in run.stderr


def test_a_large_input_stays_in_its_file_until_it_is_resized(opdiff):
    np.save(opdiff.folder / "large.npy", np.ones([1 << 17, 9], np.float32))
    case = {"name": "m", "op": "matmul", "inputs": {"input": {"file": "large.npy"}, "other": [9, 1]}}
    run = opdiff("shrink", opdiff.write([case]), "--backend=faulty:last-term", "--out=small.json")
    assert run.status == 0, run.stdout + run.stderr
    assert "Shrunk in" in run.stdout
    assert (opdiff.folder / "small.json").stat().st_size < 1000
