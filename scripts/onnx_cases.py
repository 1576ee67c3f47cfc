"""Converts ONNX's node test vectors into cases for the `recorded` backend.

usage: PYTHONPATH=python python scripts/onnx_cases.py VECTORS OUT

VECTORS is ONNX's `data/node` folder, or `generated` for the vectors of newer ops, which the installed onnx package
makes. OUT gets cases.json, its .npy files, and left_out.json: why each of the others does not apply.
"""

import argparse
import functools
import importlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from opdiff.capturing.onnx_conversions import convert, is_real
from opdiff.capturing.onnx_node import Node, opset_of
from opdiff.capturing.step import Array, NotExpressed, Step, applies_if, without_infinities
from opdiff.loan import NARROW_FLOATS, dtype_name

# The modules of onnx.backend.test.case.node for ops that are newer than Debian's vectors.
GENERATORS = (
    "attention",
    "cast",
    "dequantizelinear",
    "quantizelinear",
    "rmsnormalization",
    "rotaryembedding",
    "swiglu",
)
SAVED_AS: dict[str | None, str] = {**dict.fromkeys(("bf16", *NARROW_FLOATS), "float32"), "i4": "int8", "u4": "uint8"}


def generated_vector(vector: Any) -> Node:
    graph = vector.model.graph
    applies_if(len(graph.node) == 1, "a graph of several nodes")
    ((inputs, outputs),) = vector.data_sets
    arrays = [
        onnx.numpy_helper.to_array(each) if isinstance(each, onnx.TensorProto) else np.asarray(each)
        for each in (*inputs, *outputs)
    ]
    names = [value.name for value in (*graph.input, *graph.output)]
    return Node.of(graph.node[0], dict(zip(names, arrays, strict=True)), opset_of(vector.model))


def generated_vectors() -> dict[str, Callable[[], Node]]:
    """Importing a generator runs it. The package's own way to collect them imports all, which takes far longer."""
    package = importlib.import_module("onnx.backend.test.case.node")
    for name in GENERATORS:
        with np.errstate(all="ignore"):
            importlib.import_module(f"{package.__name__}.{name}")
    return {each.name: functools.partial(generated_vector, each) for each in package._NodeTestCases}


def stored_vectors(folder: Path) -> dict[str, Callable[[], Node]]:
    folders = sorted(path.parent for path in folder.glob("*/model.onnx"))
    return {each.name: functools.partial(read_vector, each) for each in folders}


def read_vector(folder: Path) -> Node:
    model = onnx.load(folder / "model.onnx")
    applies_if(len(model.graph.node) == 1, "a graph of several nodes")
    values = {}
    for kind, listed in (("input", model.graph.input), ("output", model.graph.output)):
        for i, value in enumerate(listed):
            applies_if(value.type.HasField("tensor_type"), "a value that is no tensor")
            # These vectors have bf16's bits as uint16.
            is_bf16 = value.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16
            array = onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb"))
            values[value.name] = array.astype(np.uint16) if is_bf16 else array
    return Node.of(model.graph.node[0], values, opset_of(model))


def write_case(name: str, step: Step, out: Path) -> dict[str, Any]:
    def save(role: str, array: Array) -> str:
        np.save(out / f"{name}.{role}.npy", array.astype(SAVED_AS.get(dtype_name(array.dtype), array.dtype)))
        return f"{name}.{role}.npy"

    return {
        "name": name,
        "op": step.op,
        "dtype": next((dtype_name(each.dtype) for each in step.inputs.values() if is_real(each)), "f32"),
        "inputs": {role: {"file": save(role, a), "dtype": dtype_name(a.dtype)} for role, a in step.inputs.items()},
        # ONNX's own attention stores each step's result. The allowance bears only on 16-bit cases.
        "allow": ["half_intermediates"] if step.op == "scaled_dot_product_attention" else [],
        "attrs": without_infinities(step.attrs),
        "recorded": {role: save(f"recorded-{role}", array) for role, array in step.outputs.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    vectors = generated_vectors() if arguments.vectors == Path("generated") else stored_vectors(arguments.vectors)
    if not vectors:
        parser.error(f"{arguments.vectors} has no */model.onnx")
    arguments.out.mkdir(parents=True, exist_ok=True)

    cases = []
    left_out: dict[str, list[str]] = {}
    for name, read in vectors.items():
        try:
            cases.append(write_case(name, convert(read()), arguments.out))
        except NotExpressed as reason:
            left_out.setdefault(str(reason), []).append(name)
    (arguments.out / "cases.json").write_text(json.dumps({"version": 1, "cases": cases}, indent=1))
    (arguments.out / "left_out.json").write_text(json.dumps(left_out, indent=1))
    print(f"{len(cases):4} converted, of {len(vectors)}")
    for why, names in sorted(left_out.items(), key=lambda item: -len(item[1])):
        print(f"{len(names):4} {why}")


if __name__ == "__main__":
    main()
