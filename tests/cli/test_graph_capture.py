"""Graphs from models, and what their text and their operators mean. All but the runs are in this process."""

# ruff: noqa: E402

import json
import os
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.reference
import pytest
import torch

pytestmark = pytest.mark.usefixtures("warm")

# Other tests import the package from there too, and a process has only one.
PROGRAM = Path(os.environ.get("OPDIFF_PROGRAM", Path(__file__).parents[2] / "build/opdiff")).resolve()
sys.path.append(str(PROGRAM.parents[1] / "lib/opdiff/python"))

from opdiff import capture
from opdiff.capturing.step import NotExpressed
from opdiff.errors import Invalid
from opdiff.graphs import edits
from opdiff.graphs.evaluation import Evaluation
from opdiff.graphs.operators import OPERATORS
from opdiff.graphs.stretches import Stretch, chosen_nodes
from opdiff.graphs.text import parse

VECTORS = Path("/usr/share/libonnx-testdata/data/node")


def stored_values(model, folder):
    values = {}
    for kind, infos in (("input", model.graph.input), ("output", model.graph.output)):
        for place, info in enumerate(infos):
            values[info.name] = onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{place}.pb"))
    return values


def test_each_operator_gives_what_the_vectors_of_onnx_say():
    agreed = set()
    for path in VECTORS.glob("*/model.onnx"):
        model = onnx.load(path)
        kinds = {each.type.tensor_type.elem_type for each in (*model.graph.input, *model.graph.output)}
        if not {node.op_type for node in model.graph.node} <= {*OPERATORS, "Constant"} or kinds - {1, 6, 7, 9, 10, 11}:
            continue
        values = stored_values(model, path.parent / "test_data_set_0")
        for node in (each for each in model.graph.node if each.op_type == "Constant"):
            values[node.output[0]] = np.asarray(onnx.reference.ReferenceEvaluator(node).run(None, {})[0])
        try:
            stretch = Stretch(model, values, range(len(model.graph.node)))
            results = stretch.computed()
        except NotExpressed:
            continue
        for each in model.graph.output:
            actual, right = results[stretch.names[each.name]].numpy(), values[each.name]
            np.testing.assert_allclose(actual, right, 1e-3, 1e-5, err_msg=path.parent.name, strict=True)
        assert parse("\n".join(stretch.graph.lines())).nodes == stretch.graph.nodes
        agreed.update(node.operator for node in stretch.graph.nodes)
    # test_graphs.py compares the others with ONNX Runtime.
    assert OPERATORS.keys() - agreed <= {"ConstantOfShape", "Gelu", "LayerNormalization", "RMSNormalization"}


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("y = Relu(Neg(x))", "line 1 of its nodes: Neg\\(x\\) is no name"),
        ("y = Relu(x", "line 1 of its nodes"),
        ("import os", "write a node as in"),
        ("y = Relu(z)\nz = Neg(x)", "z is used before"),
        ("y = Relu(x)\ny = Neg(x)", "y is made twice"),
        ("y = Relu(x)\nreturn z", "no node makes"),
        ("# nothing", "no node"),
        ("y = Rellu(x)", "no reference for Rellu"),
        ("y = os.system('ls')", "no reference for os.system"),
        ("y = aten.relu.op.__class__(x)", "PyTorch has no"),
        ("y = aten.from_file('x')", "uses a file"),
        ("y = aten.to(x, torch.load)", "no dtype"),
    ],
)
def test_a_line_that_is_no_node_is_refused(nodes, words):
    with pytest.raises(Invalid, match=words):
        Evaluation(parse(nodes), "f32")


def test_a_cut_makes_inputs_and_outputs_of_what_crosses_it():
    graph = parse("constant(w)\ns = Shape(x)\nv = Neg(w)\na = Reshape(v, s)\nb = Add(a, x)\nc = Relu(b)")
    values = Evaluation(graph, "f32").values({"x": torch.ones(2, 3), "w": torch.ones(6)})
    part = edits.part_of(graph, graph.nodes[2:4], values)
    assert list(part.lines())[1:] == ["constant(v)", "a = Reshape(v, [2, 3])", "b = Add(a, x)", "return b"]
    assert list(edits.bypassed(graph, graph.nodes[3]).lines())[-2:] == ["c = Relu(a)", "return c"]


def two_blocks():
    text = """<ir_version: 8, opset_import: ["" : 17]> m (float[2, 8] x) => (float[2, 8] y)
        <float[8] w = {1, 2, 3, 4, 5, 6, 7, 8}, float k = {0.5}> {
        ["/a/Mul"] a = Mul(x, w)  ["/b/Mul"] b = Mul(a, k)  ["/b/Add"] c = Add(b, w)  ["/c/Det"] y = Hardmax(c) }"""
    return onnx.parser.parse_model(text)


def test_nodes_are_chosen_by_a_pattern_or_a_range():
    graph = two_blocks().graph
    assert [chosen_nodes(graph, each) for each in ("/b/*", "*/Mul", "a/Mul../b/*")] == [[1, 2], [0, 1], [0, 1, 2]]
    for choice, words in (("d", "no node is named"), ("b/Add..a/Mul", "comes before")):
        with pytest.raises(Invalid, match=words):
            chosen_nodes(graph, choice)


def test_a_stretch_of_a_model_becomes_one_case(opdiff):
    onnx.save(two_blocks(), opdiff.folder / "m.onnx")
    run = opdiff("capture", "m.onnx", "--out=suite", "--whole=/b/*", "--whole=*")
    assert "no reference for Hardmax in a graph, which c/Det is" in run.stdout, run.stderr
    (case,) = json.loads((opdiff.folder / "suite/cases.json").read_text())["cases"]
    nodes = ["opset(17)", "constant(w)", "mul = Mul(a, 0.5)  # b/Mul", "add = Add(mul, w)  # b/Add", "return add"]
    assert (case["layer"], case["attrs"]["nodes"], [*case["inputs"]]) == ("b", nodes, ["a", "w"])


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.act = torch.nn.Parameter(torch.randn(5)), torch.nn.Tanh()

    def forward(self, x):
        y = x.t() * self.weight
        y[0].zero_()
        return self.act(y)


def test_a_module_is_compiled_whole_with_its_gradients(opdiff):
    model = torch.nn.Sequential(torch.nn.Linear(3, 7), Gate())
    with capture(opdiff.folder / "suite", whole=Gate):
        model(torch.randn(5, 3))
    (case,) = json.loads((opdiff.folder / "suite/cases.json").read_text())["cases"]
    graph = parse("\n".join(case["attrs"]["nodes"]))
    assert [(node.operator.split(".")[1], node.origin) for node in graph.nodes][-2:] == [("zero_", ""), ("tanh", "act")]
    # Inductor would otherwise probe the processor and compile its vector headers, which takes far longer than the case.
    env = {"TORCHINDUCTOR_VEC_ISA_OK": "0", "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": "0"}
    result = opdiff.run("suite", "--backend=torch:compile", env=env).result
    assert (result["layer"], result["verdict"], result["algorithm"]) == ("1", "pass", "generated code")
    checked = {each["name"]: each["checked"] for each in result["outputs"]}
    assert checked == {"tanh": 35, "grad_x": 35, "grad_weight": 5}
