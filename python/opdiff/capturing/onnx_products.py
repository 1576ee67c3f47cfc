"""The conversions of the integer products."""

from .onnx_node import Node
from .onnx_spatial import convolution_attrs
from .step import Step, applies_if


def with_plain_zero_points(step: Step) -> Step:
    """ONNX also writes one zero point as a list of one."""
    for name in [name for name in step.inputs if name.endswith("_zero_point")]:
        applies_if(step.inputs[name].ndim <= 1, "zero points that differ between batches")
        if step.inputs[name].size == 1:
            step.inputs[name] = step.inputs[name].reshape(())
    return step


def matmul_integer(node: Node) -> Step:
    applies_if(min(node.inputs[0].ndim, node.inputs[1].ndim) >= 2, "an integer product of a vector")
    return with_plain_zero_points(node.step("int_matmul", "input other input_zero_point other_zero_point"))


def conv_integer(node: Node) -> Step:
    names = "input weight input_zero_point weight_zero_point"
    return with_plain_zero_points(node.step("int_conv", names, **convolution_attrs(node)))
