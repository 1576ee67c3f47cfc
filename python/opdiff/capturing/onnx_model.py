"""Loads an ONNX model, and runs it once for the value of every tensor."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.inliner
import onnxruntime
from google.protobuf.message import DecodeError

from ..errors import Invalid
from .onnx_node import opset_of
from .step import Array


@dataclass(frozen=True)
class Model:
    proto: onnx.ModelProto
    """Its local functions are inlined, and its external data is not loaded."""
    folder: Path

    @property
    def opset(self) -> int:
        return opset_of(self.proto)


def load_model(path: Path) -> Model:
    try:
        proto = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        raise Invalid(f"{path}: it is not an ONNX model, or is truncated") from None
    if not proto.graph.node:
        raise Invalid(f"{path}: it is not an ONNX model, or has no node")
    return Model(onnx.inliner.inline_local_functions(proto) if proto.functions else proto, path.parent)


def every_value(model: Model, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The initializers, the inputs, and what ONNX Runtime gives for each node with its optimizations off."""
    graph = model.proto.graph
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model.proto)
    known = {each.name for each in graph.output}
    made = [name for node in graph.node for name in node.output if name]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made if name not in known)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4  # Its errors come as exceptions too.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(model.folder))
    try:
        session = onnxruntime.InferenceSession(exposed.SerializeToString(), options, ["CPUExecutionProvider"])
        results = session.run(made, dict(inputs))
    except Exception as error:  # Its exceptions have no base of their own.
        raise Invalid(f"ONNX Runtime cannot run the model: {error}") from None
    stored = {each.name: onnx.numpy_helper.to_array(each, str(model.folder)) for each in graph.initializer}
    return {**stored, **inputs, **dict(zip(made, results, strict=True))}
