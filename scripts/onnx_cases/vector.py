"""An ONNX test vector, and the opdiff case that it becomes."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

DTYPES = {"float64": "f64", "float32": "f32", "float16": "f16", "int64": "i64", "int32": "i32", "bool": "bool"}


class DoesNotApply(Exception):
    """The vector tests something that no opdiff case can say."""


def applies_if(holds: object, otherwise: str) -> None:
    if not holds:
        raise DoesNotApply(otherwise)


@dataclass
class Case:
    op: str
    inputs: dict[str, Array]
    outputs: dict[str, Array]
    attrs: dict[str, Any] = field(default_factory=dict)


@dataclass
class Vector:
    op: str
    inputs: dict[int, Array]
    """By position; an optional one may be absent."""
    outputs: list[Array]
    attrs: dict[str, Any]

    def case(self, op: str, names: str = "input", **attrs: Any) -> Case:
        """The case whose inputs are the first of these, under `names`, and whose output is the first."""
        inputs = {name: self.inputs[i] for i, name in enumerate(names.split()) if i in self.inputs}
        return Case(op, inputs, {"output": self.outputs[0]}, attrs)
