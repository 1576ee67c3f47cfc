"""The inputs that an ONNX model is run on: given in files, or drawn."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from ..errors import Invalid
from .onnx_model import Model
from .step import Array

FREE_SIZE = 16
RELABELLING = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")


def tensors_in(path: str) -> dict[str, Array]:
    """By name. That of a .npy file is empty."""
    if path.lower().endswith(".safetensors"):
        import safetensors.numpy

        try:
            return safetensors.numpy.load_file(path)
        except safetensors.SafetensorError as error:
            raise Invalid(f"{path}: {error}") from None
    try:
        loaded = np.load(path, allow_pickle=False)
        tensors = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        if all(isinstance(each, np.ndarray) for each in tensors.values()):
            return tensors
    except (ValueError, EOFError, zipfile.BadZipFile):
        pass
    raise Invalid(f"{path}: it is not a whole .npy, .npz or .safetensors file of numbers, and no pickle is loaded")


def given_inputs(words: Sequence[str], names: Sequence[str]) -> dict[str, Array]:
    """Each word is NAME=FILE, NAME=FILE:TENSOR, or a FILE whose tensors have the inputs' names."""
    given: dict[str, Array] = {}
    for word in words:
        name, _, source = ("", "", word) if Path(word).exists() or "=" not in word else word.partition("=")
        parts = re.fullmatch(r"(.*?\.(?:npz|safetensors)):(.*)", source, re.IGNORECASE)
        tensors = tensors_in(parts[1] if parts else source)
        if not name and not parts and "" not in tensors:
            given |= tensors
            continue
        if not name and len(names) != 1:
            raise Invalid(f"--input {word}: say which input it is, as NAME={word}. They are {', '.join(names)}")
        wanted = parts[2] if parts else next(iter(tensors)) if len(tensors) == 1 else name
        if wanted not in tensors:
            raise Invalid(f'{source}: it has no tensor "{wanted}", but has {", ".join(tensors)}')
        given[name or names[0]] = tensors[wanted]
    return given


def rows_looked_up(graph: onnx.GraphProto, name: str) -> int | None:
    """The length of the shortest table that the input is an index into."""
    tables = {each.name: each.dims for each in graph.initializer}
    aliases, lengths = {name}, []
    for node in graph.node:
        if node.op_type in RELABELLING and node.input[0] in aliases:
            aliases.add(node.output[0])
        elif node.op_type == "Gather" and node.input[1] in aliases and node.input[0] in tables:
            lengths.append(tables[node.input[0]][next((each.i for each in node.attribute), 0)])
    return min(lengths, default=None)


def fitted(name: str, array: Array, dtype: np.dtype[np.generic]) -> Array:
    """NumPy saves float64 and int64 unless it is told otherwise."""
    with np.errstate(all="ignore"):
        converted = array.astype(dtype) if array.dtype.kind in "fiub" else None
    if converted is None or (dtype.kind != "f" and not np.array_equal(converted, array)):
        raise Invalid(f"the input {name} is {dtype}, which cannot hold the {array.dtype} values that were given")
    return converted


def model_inputs(model: Model, files: Sequence[str], sizes: Mapping[str, int], seed: int) -> dict[str, Array]:
    """A free size is that of a given input, or of `sizes`, or else 1 on the first axis and FREE_SIZE on others."""
    graph = model.proto.graph
    types = {each.name: each.type.tensor_type for each in graph.input}
    stored = {each.name for each in graph.initializer}
    required = [name for name in types if name not in stored]
    given = given_inputs(files, required)
    free = sorted({axis.dim_param for name in required for axis in types[name].shape.dim} - {""})
    for kind, named, known in (("input", given, list(types)), ("free size", sizes, free)):
        if unknown := [name for name in named if name not in known]:
            raise Invalid(f'the model has no {kind} "{unknown[0]}"; it has {", ".join(known) or "none"}')

    settled = dict(sizes)
    for name, array in given.items():
        for axis, size in zip(types[name].shape.dim, array.shape, strict=False):
            if axis.dim_param and settled.setdefault(axis.dim_param, size) != size:
                raise Invalid(f"{axis.dim_param} is {settled[axis.dim_param]}, but is {size} in the input {name}")
    random = np.random.default_rng(seed)
    inputs = {}
    for name in dict.fromkeys([*required, *given]):
        if not types[name].elem_type or (name not in given and not types[name].HasField("shape")):
            raise Invalid(f"the input {name} is not a tensor of a known rank, so it cannot be drawn; give --input")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(types[name].elem_type)
        if name in given:
            inputs[name] = fitted(name, given[name], dtype)
            continue
        shape = []
        for place, axis in enumerate(types[name].shape.dim):
            default = FREE_SIZE if place else 1
            chosen = settled.setdefault(axis.dim_param, default) if axis.dim_param else default
            shape.append(axis.dim_value if axis.dim_value > 0 else chosen)
        if "float" in dtype.name:
            inputs[name] = random.standard_normal(shape).astype(dtype)
        elif rows := rows_looked_up(graph, name):
            inputs[name] = random.integers(rows, size=shape).astype(dtype)
        else:
            inputs[name] = np.ones(shape, dtype)  # As a mask with no padding is.
    return inputs
