"""Shows OpenVINO's bugs in docs/findings.md on small ONNX models."""

import sys

import numpy as np
from confirming import confirm
from onnx import parser

# The converter would report its own import over the network.
sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None

import openvino  # noqa: E402


def run(graph, *inputs):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> graph {graph}')
    core = openvino.Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    return core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)(inputs)[0]


def scale_after_reduction():
    graph = """(float[2, 2, 1] x) => (float[2, 2] y) <int64[1] axes = {2}, float[2] w = {1, 10}> {
        s = ReduceSum<keepdims = 0>(x, axes)  y = Mul(s, w) }"""
    return run(graph, np.ones([2, 2, 1], np.float32)), [[1, 10], [1, 10]]


def prelu_after_matmul():
    graph = """(float[1, 2, 1, 1] x) => (float[1, 2, 1, 1] y) <float[1, 1] w = {1}, float[2, 1, 1] slope = {2, 3}> {
        p = MatMul(x, w)  y = PRelu(p, slope) }"""
    return run(graph, -np.ones([1, 2, 1, 1], np.float32)).ravel(), [-2, -3]


def rms_norm_without_keepdims():
    graph = """(float[2, 2] x) => (float[2, 2] y) <int64[1] axes = {-1}, float eps = {0.25}> {
        s = Mul(x, x)  m = ReduceMean<keepdims = 0>(s, axes)  e = Add(m, eps)  r = Sqrt(e)  y = Div(x, r) }"""
    x = np.float32([[1, 1], [3, 3]])
    return run(graph, x), x / np.sqrt((x * x).mean(-1) + 0.25)


def attention_then_where():
    graph = """(float[4, 1] q, float[1, 1] k, float[1, 1] v, bool m) => (float[4, 1] y) <float zero = {0}> {
        s = MatMul(q, k)  p = Softmax(s)  a = MatMul(p, v)  n = Not(m)  w = Where(n, a, zero)  y = Add(w, a) }"""
    return run(graph, *(np.ones([rows, 1], np.float32) for rows in (4, 1, 1)), np.array(False)), 2


def lrn_fractional_bias():
    graph = """(float[1, 1, 1, 1] x) => (float[1, 1, 1, 1] y) {
        y = LRN<size = 1, alpha = 1.0, beta = 1.0, bias = 1.5>(x) }"""
    return run(graph, np.ones([1, 1, 1, 1], np.float32)), 1 / 2.5


def affine_grid_f16():
    graph = """(float16[1, 2, 3] x) => (float16[1, 2, 2, 2] y) <int64[4] size = {1, 1, 2, 2}> {
        y = AffineGrid(x, size) }"""
    return run(graph, np.zeros([1, 2, 3], np.float16)), 0


def gather_with_a_smaller_index():
    graph = "(float[2, 3] x, int64[1, 1] i) => (float[1, 1] y) { y = GatherElements<axis = 1>(x, i) }"
    return run(graph, np.float32([[1, 2, 3], [4, 5, 6]]), np.int64([[2]])), 3


if __name__ == "__main__":
    print("OpenVINO", openvino.__version__, flush=True)
    confirm(scale_after_reduction, prelu_after_matmul, rms_norm_without_keepdims, attention_then_where)
    confirm(lrn_fractional_bias, affine_grid_f16, gather_with_a_smaller_index)
