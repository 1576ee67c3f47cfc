"""Makes a case of each node of an ONNX model."""

from collections.abc import Iterable, Mapping

import numpy as np

from .onnx_conversions import convert, is_real
from .onnx_model import Model
from .onnx_node import Node
from .step import Array, NotExpressed, applies_if
from .suite import Json, SuiteWriter, constant, layout

MOVING = """Compress Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Pad Reshape
    ReverseSequence Slice SpaceToDepth Split SplitToSequence Squeeze Tile Transpose Trilu Unsqueeze Where"""
MAKING = "Bernoulli EyeLike OneHot RandomNormalLike RandomUniformLike"
ASKING = "Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual NonZero Shape Size"
NO_ARITHMETIC = frozenset(f"{MOVING} {MAKING} {ASKING}".split())
HOLDING_GRAPHS = ("If", "Loop", "Scan")


def has_floats(values: Iterable[object]) -> bool:
    return any(isinstance(each, np.ndarray) and is_real(each) for each in values)


def does_arithmetic(node: Node) -> bool:
    if node.op in ("Cast", "CastLike"):
        return is_real(node.inputs[0]) and is_real(node.outputs[0]) and node.inputs[0].dtype != node.outputs[0].dtype
    if node.op.startswith("Scatter"):
        return has_floats(node.outputs) and node.attrs.get("reduction", "none") != "none"
    if node.op == "Dropout":
        return 2 in node.inputs and bool(node.inputs[2])
    is_quantized = node.op.startswith("QLinear") or node.op.endswith("Integer")
    return (
        is_quantized or node.op in HOLDING_GRAPHS or (node.op not in NO_ARITHMETIC and has_floats(node.inputs.values()))
    )


def capture_nodes(model: Model, values: Mapping[str, Array], writer: SuiteWriter, dtype: str | None = None) -> None:
    """`dtype` replaces that of every float."""
    graph = model.proto.graph
    fixed = {each.name for each in graph.initializer} | {n.output[0] for n in graph.node if n.op_type == "Constant"}
    changing = {id(value) for name, value in values.items() if name not in fixed}

    def described(array: Array) -> Json:
        own = dtype if dtype and is_real(array) else array.dtype
        if array.ndim == 0 and is_real(array) and id(array) not in changing:
            return constant(own, array.item())
        # ONNX has no strides, but a Gemm reads a transposed matrix where it lies.
        is_transposed = array.ndim == 2 and array.flags.f_contiguous
        return writer.tensor(array, layout(own, array.shape, (1, len(array)) if is_transposed else ()))

    for number, proto in enumerate(graph.node):
        node = Node.of(proto, values, model.opset)
        layer = proto.name.strip("/") or f"{proto.op_type}_{number}"
        is_arithmetic = does_arithmetic(node)
        try:
            applies_if(node.op not in HOLDING_GRAPHS, "a graph inside a node")
            applies_if(node.op != "Cast" or is_arithmetic, "a copy")
            step = convert(node)
            inputs = {name: described(array) for name, array in step.inputs.items()}
        except NotExpressed as why:
            writer.leave_out(node.op, layer, is_arithmetic, why)
            continue
        entry = writer.add(node.op, layer, is_arithmetic, step.op, inputs, step.attrs)
        for name, array in step.outputs.items() if writer.outputs else ():
            writer.record(entry, name, array)
