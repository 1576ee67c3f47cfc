"""Converts ONNX's node test vectors into cases for the `recorded` backend.

usage: python scripts/onnx_cases VECTORS OUT

VECTORS is ONNX's `data/node` folder. OUT gets cases.json, its .npy files, and left_out.json: why each of the others
does not apply.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from conversions import CONVERSIONS
from vector import DTYPES, Array, Case, DoesNotApply, Vector, applies_if


def read_tensors(folder: Path, kind: str, count: int) -> list[Array]:
    return [onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)]


def read_vector(folder: Path) -> Vector:
    graph = onnx.load(folder / "model.onnx").graph
    applies_if(len(graph.node) == 1, "a graph of several nodes")
    (node,) = graph.node
    applies_if(node.op_type in CONVERSIONS, "an op that opdiff does not have")
    data = folder / "test_data_set_0"
    given = dict(zip([value.name for value in graph.input], read_tensors(data, "input", len(graph.input)), strict=True))
    attrs = {attr.name: onnx.helper.get_attribute_value(attr) for attr in node.attribute}
    return Vector(
        node.op_type,
        {position: given[name] for position, name in enumerate(node.input) if name},
        read_tensors(data, "output", len(graph.output)),
        {name: value.decode() if isinstance(value, bytes) else value for name, value in attrs.items()},
    )


def write_case(name: str, case: Case, out: Path) -> dict[str, Any]:
    arrays = [*case.inputs.values(), *case.outputs.values()]
    reals = {DTYPES[a.dtype.name] for a in case.inputs.values() if a.dtype.kind == "f"}
    applies_if(all(array.dtype.name in DTYPES for array in arrays), "a dtype that opdiff does not have")
    numbers = [array for role, array in case.inputs.items() if role not in ("index", "target", "condition")]
    applies_if(len(reals) == 1 and all(a.dtype.kind == "f" for a in numbers), "integer or mixed arithmetic")

    def save(role: str, array: Array) -> str:
        np.save(out / f"{name}.{role}.npy", array)
        return f"{name}.{role}.npy"

    return {
        "name": name,
        "op": case.op,
        "dtype": reals.pop(),
        "inputs": {role: {"file": save(role, a), "dtype": DTYPES[a.dtype.name]} for role, a in case.inputs.items()},
        "attrs": case.attrs,
        "recorded": {role: save(f"recorded-{role}", array) for role, array in case.outputs.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    folders = sorted(path.parent for path in arguments.vectors.glob("*/model.onnx"))
    if not folders:
        parser.error(f"{arguments.vectors} has no */model.onnx")
    arguments.out.mkdir(parents=True, exist_ok=True)

    cases = []
    left_out: dict[str, list[str]] = {}
    for folder in folders:
        try:
            vector = read_vector(folder)
            cases.append(write_case(folder.name, CONVERSIONS[vector.op](vector), arguments.out))
        except DoesNotApply as reason:
            left_out.setdefault(str(reason), []).append(folder.name)
    (arguments.out / "cases.json").write_text(json.dumps({"version": 1, "cases": cases}, indent=1))
    (arguments.out / "left_out.json").write_text(json.dumps(left_out, indent=1))
    print(f"{len(cases):4} converted, of {len(folders)}")
    for why, names in sorted(left_out.items(), key=lambda item: -len(item[1])):
        print(f"{len(names):4} {why}")


if __name__ == "__main__":
    main()
