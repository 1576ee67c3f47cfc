"""A node of an ONNX graph, with the values that it took and gave."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import onnx

from .step import Array, Step


@dataclass
class Node:
    op: str
    inputs: dict[int, Array]
    """By position; an optional one may be absent."""
    outputs: list[Array]
    attrs: dict[str, Any]
    opset: int

    @classmethod
    def of(cls, proto: onnx.NodeProto, values: Mapping[str, Array], opset: int) -> "Node":
        attrs = {attr.name: onnx.helper.get_attribute_value(attr) for attr in proto.attribute}
        return cls(
            proto.op_type if proto.domain in ("", "ai.onnx") else f"{proto.domain}.{proto.op_type}",
            {position: values[name] for position, name in enumerate(proto.input) if name},
            [values[name] for name in proto.output if name],
            {name: each.decode(errors="replace") if isinstance(each, bytes) else each for name, each in attrs.items()},
            opset,
        )

    def step(self, op: str, names: str = "input", **attrs: Any) -> Step:
        """The step whose inputs are the first of these, under `names`, and whose output is the first."""
        inputs = {name: self.inputs[i] for i, name in enumerate(names.split()) if i in self.inputs}
        return Step(op, inputs, {"output": self.outputs[0]}, attrs)


def opset_of(model: onnx.ModelProto) -> int:
    return next((int(each.version) for each in model.opset_import if each.domain in ("", "ai.onnx")), 1)
