"""Shows ONNX Runtime's bugs in docs/findings.md on small models."""

import math

import numpy as np
import onnxruntime
from confirming import confirm
from onnx import TensorProto, helper, parser


def run(op, *inputs, then=None, **attrs):
    feed = {f"x{number}": array for number, array in enumerate(inputs)}
    types = [
        helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feed.items()
    ]
    result = helper.make_empty_tensor_value_info("y")
    nodes = [helper.make_node(op, feed, ["y" if then is None else "codes"], **attrs)]
    if then is not None:  # NumPy cannot be given FP8.
        nodes.append(helper.make_node("Cast", ["codes"], ["y"], to=then))
    graph = helper.make_graph(nodes, op, types, [result])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[0]


def col2im_dilated_1d():
    columns = np.float32([[[1, 2, 3], [10, 20, 30]] * 2])  # The second tap lies two places after the first.
    return run("Col2Im", columns, np.int64([5]), np.int64([2]), dilations=[2]), [[1, 2, 13, 20, 30]] * 2


def group_norm_offset():
    x = np.random.default_rng(0).normal(1000, 1, [1, 2, 16]).astype(np.float32)
    return run("GroupNormalization", x, np.float32([1, 1]), np.float32([0, 0]), num_groups=1).std(), 1


def gelu_tanh_f64():
    right = (1 + math.tanh(math.sqrt(2 / math.pi) * 1.044715)) / 2
    return run("Gelu", np.float64([1]), approximate="tanh") - right + 1e-12, 1e-12, 0.1


def cos_f64():
    angles = np.float64([math.pi / 2, 11])
    return run("Cos", angles), np.cos(angles)


def rotary_odd_head():
    head = np.float32([1, 2, 3, 4, 5]).reshape(1, 1, 1, 5)  # An angle of 0 should leave it as it is.
    return run("RotaryEmbedding", head, np.ones([1, 1, 2], np.float32), np.zeros([1, 1, 2], np.float32)), head


def sigmoid_tail():
    return run("Sigmoid", np.float32([-15, -20])), 1 / (1 + np.exp([15, 20]))


def reduce_max_loses_nan():
    return run("ReduceMax", np.float32([[np.nan, 1, 2], [1, np.nan, 2]]), np.int64([1])), np.nan


def lrn_running_sum():
    return run("LRN", np.float32([1e5, 1]).reshape(1, 2, 1, 1), size=1, alpha=1.0)[0, 1], 2**-0.75


def max_pool_of_minus_infinity():
    return run("MaxPool", np.float32([[[-np.inf]]]), kernel_shape=[1]), -np.inf


def group_norm_empty_batch():
    empty = np.zeros([0, 1], np.float32)
    return run("GroupNormalization", empty, np.float32([1]), np.float32([0]), num_groups=1).shape, empty.shape


def e4m3_overflow():
    codes = run("Cast", np.float32([470, 480, 500]), to=TensorProto.FLOAT8E4M3FN, saturate=0, then=TensorProto.FLOAT)
    return codes, np.nan


def e5m2_overflow():
    codes = run("Cast", np.float32([62000, 70000]), to=TensorProto.FLOAT8E5M2, saturate=0, then=TensorProto.FLOAT)
    return codes, np.inf


def fp8_minus_zero_is_true():
    return run("Cast", np.float32([0.0, -0.0]), to=TensorProto.FLOAT8E4M3FN, then=TensorProto.BOOL), False


def int_matmul_empty_sum():
    a, b = np.ones([3, 4], np.int8), np.ones([4, 5], np.int8)
    run("MatMulInteger", a, b)  # It leaves memory that is not zero.
    return run("MatMulInteger", a[:, :0], b[:0]), 0


def int_conv_saturates():
    """It needs an x86 CPU without VNNI."""
    return run("ConvInteger", np.full([1, 2, 1], 127, np.int8), np.full([1, 2, 1], 255, np.uint8)), 2 * 127 * 255


def layer_norm_of_any_power():
    text = """<ir_version: 8, opset_import: ["" : 17]> norm (float[2] x) => (float[2] y)
        <float power = {4}, float eps = {0.25}, float[2] w = {1, 1}, float[2] b = {0, 0}> {
        m = ReduceMean<axes = [-1]>(x)  d = Sub(x, m)  p = Pow(d, power)  v = ReduceMean<axes = [-1]>(p)
        e = Add(v, eps)  s = Sqrt(e)  n = Div(d, s)  z = Mul(n, w)  y = Add(z, b) }"""
    session = onnxruntime.InferenceSession(parser.parse_model(text).SerializeToString())
    return session.run(None, {"x": np.float32([-2, 2])})[0], np.float32([-2, 2]) / math.sqrt(16.25)


def transposed_matrix_times_vector():
    text = """<ir_version: 8, opset_import: ["" : 14]> product (float16[1, 1, 1] x) => (float16[1, 1] y)
        <float16[1] w = {0}> { t = Transpose<perm = [1, 0, 2]>(x)  y = MatMul(t, w) }"""
    session = onnxruntime.InferenceSession(parser.parse_model(text).SerializeToString())
    return session.run(None, {"x": np.ones([1, 1, 1], np.float16)})[0], 0


if __name__ == "__main__":
    print("ONNX Runtime", onnxruntime.__version__, flush=True)
    confirm(col2im_dilated_1d, group_norm_offset, gelu_tanh_f64, sigmoid_tail, reduce_max_loses_nan)
    confirm(cos_f64, rotary_odd_head)
    confirm(lrn_running_sum, max_pool_of_minus_infinity, group_norm_empty_batch, int_matmul_empty_sum)
    confirm(int_conv_saturates, e4m3_overflow, e5m2_overflow, fp8_minus_zero_is_true)
    confirm(layer_norm_of_any_power, transposed_matrix_times_vector)
