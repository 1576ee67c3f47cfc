"""One ONNX operator, run on the CPU by the backend's engine."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, OperatorSetIdProto, helper, numpy_helper

from ..arrays import imported
from ..call import current_call
from ..errors import supported_if
from ..loan import NARROW
from ..tables import LONG_NAMES

Array = NDArray[Any]
OPSET = helper.make_opsetid("", 23)
FP8 = ("e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz")


@dataclass(frozen=True)
class Engine:
    """What runs ONNX models in this worker."""

    run: Callable[[ModelProto, dict[str, Array]], list[Array]]
    compiles: bool = False
    """It must know an operator's axes, sizes and limits when it loads the model."""
    current: ClassVar["Engine"]


class Argument(NDArray[Any]):
    """An input that stands for an op's attr."""


def model_of(
    nodes: Sequence[NodeProto],
    inputs: Mapping[str, Array],
    constants: Collection[str],
    outputs: Sequence[str],
    opsets: Sequence[OperatorSetIdProto] = (OPSET,),
) -> tuple[ModelProto, dict[str, Array]]:
    """The model, with the constants in it, and the inputs that are left to feed."""
    supported_if(all(each.dtype.name != "bfloat16" for each in inputs.values()), "its Python interface takes no bf16")
    feed = {name: each for name, each in inputs.items() if name not in constants}
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feed.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(each, name) for name, each in inputs.items() if name in constants],
    )
    version = max(helper.find_min_ir_version_for(opsets, ignore_unknown=True), 4)  # From 4, constants are no inputs.
    return helper.make_model(graph, opset_imports=opsets, ir_version=version), feed


def run_node(
    operator: str, *inputs: Array | None, outputs: int = 1, opset: OperatorSetIdProto = OPSET, **attributes: Any
) -> list[Array]:
    """An input or an attribute of None is left out."""
    current_call().algorithm(operator)
    given = {f"in{i}": numpy.asarray(each) for i, each in enumerate(inputs) if each is not None}
    constants = [f"in{i}" for i, each in enumerate(inputs) if Engine.current.compiles and isinstance(each, Argument)]
    names = ["" if each is None else f"in{i}" for i, each in enumerate(inputs)]
    results = [f"out{i}" for i in range(outputs)]
    only = helper.make_node(
        operator, names[: names.index([*given][-1]) + 1], results, domain=opset.domain, **attributes
    )
    return Engine.current.run(*model_of([only], given, constants, results, [opset]))


def node(operator: str, *inputs: Array | None, **attributes: Any) -> Array:
    return run_node(operator, *inputs, **attributes)[0]


def numpy_dtype(name: str) -> Any:
    supported_if(name != "bf16", "its Python interface takes no bf16")
    if name in NARROW:
        imported("ml_dtypes")  # NumPy then knows their names.
    return numpy.dtype(LONG_NAMES[name])


def integers(values: Any) -> Array:
    return numpy.array(values, numpy.int64).view(Argument)


def constant(value: float, like: Array) -> Array:
    return numpy.array(value, like.dtype).view(Argument)
