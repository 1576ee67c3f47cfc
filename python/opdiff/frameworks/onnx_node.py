"""One ONNX operator, run by ONNX Runtime on the CPU."""

from typing import Any

import numpy
import onnxruntime
from numpy.typing import NDArray
from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from ..call import current_call
from ..errors import Unsupported, supported_if

Array = NDArray[Any]
OPSET = helper.make_opsetid("", 23)


def run_node(operator: str, *inputs: Array | None, outputs: int = 1, **attributes: Any) -> list[Array]:
    """An input or an attribute of None is left out."""
    current_call().algorithm(operator)
    feed = {f"in{i}": numpy.asarray(each) for i, each in enumerate(inputs) if each is not None}
    supported_if(all(each.dtype.name != "bfloat16" for each in feed.values()), "its Python interface takes no bf16")
    names = ["" if each is None else f"in{i}" for i, each in enumerate(inputs)]
    results = [f"out{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names[: names.index([*feed][-1]) + 1], results, **attributes)],
        operator,
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feed.items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[OPSET])
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # The reference needs the cores next.
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return list(session.run(None, feed))
    except errors.NotImplemented as error:
        raise Unsupported(f"ONNX Runtime has no {operator} for this dtype or these arguments") from error
    except errors.RuntimeException as error:
        supported_if("data type is not supported" not in str(error), f"ONNX Runtime has no {operator} for this dtype")
        raise


def node(operator: str, *inputs: Array | None, **attributes: Any) -> Array:
    return run_node(operator, *inputs, **attributes)[0]


def integers(values: Any) -> Array:
    return numpy.array(values, numpy.int64)


def constant(value: float, like: Array) -> Array:
    return numpy.array(value, like.dtype)
