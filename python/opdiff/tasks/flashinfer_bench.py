"""A FlashInfer-Bench definition, whose workloads are its cases. Its solution has `run`."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..arrays import imported
from ..errors import Invalid
from ..kernel import Function, listed
from ..loan import FLOATS, NARROW_FLOATS, dtype_name
from ..naming import input_name
from ..side import Forms, Input, Side
from ..variations import Json, save_values
from .kernelbench import member


def parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise Invalid(f"{place} is no JSON: {error}") from error


def entry(mapping: Any, key: str, place: str) -> Any:
    if not isinstance(mapping, Mapping) or key not in mapping:
        raise Invalid(f'{place} has no "{key}"')
    return mapping[key]


def carrier(dtype: torch.dtype) -> torch.dtype:
    """One of opdiff's dtypes that holds all its values."""
    return dtype if dtype_name(dtype) else torch.float32 if dtype.is_floating_point else torch.int32


def stored_tensor(source: Json, workloads: Path, place: str) -> Tensor:
    """A path is from the top of the data set, which is some folder above the workloads."""
    path, key = entry(source, "path", place), entry(source, "tensor_key", place)
    file = next((each / path for each in workloads.parents if (each / path).is_file()), None)
    if file is None:
        raise Invalid(f"{place}: {path} is in no folder from {workloads.parent} up")
    library = imported("safetensors")
    try:
        with library.safe_open(file, "pt") as tensors:
            return torch.as_tensor(tensors.get_tensor(key))
    except library.SafetensorError as error:
        raise Invalid(f"{place}: {file}: {error}") from error


class Definition:
    def __init__(self, path: Path, workloads: list[Path], folder: Path) -> None:
        self.path, self.workloads, self.folder = path, workloads, folder
        self.json = parsed(path.read_text(encoding="utf-8-sig"), str(path))
        self.name, self.axes, self.inputs, self.outputs, self.source = (
            entry(self.json, key, str(path)) for key in ("name", "axes", "inputs", "outputs", "reference")
        )
        self.op = "task_" + input_name(self.name)

    def dtype_of(self, name: str, spec: Json) -> torch.dtype:
        given = entry(spec, "dtype", f"{self.path}: {name}")
        dtype = getattr(torch, str(given), None)
        if not isinstance(dtype, torch.dtype) or dtype.is_complex or "float4" in given:
            raise Invalid(f"{self.path}: {name} has the dtype {given}, which opdiff cannot carry")
        return dtype

    def schema(self) -> str:
        def declared(name: str, spec: Json) -> str:
            dtype = self.dtype_of(name, spec)
            kinds = ("float", "bool", "int") if spec.get("shape") is None else ("Tensor", "Mask", "Index")
            return f"{kinds[0 if dtype.is_floating_point else 1 if dtype == torch.bool else 2]} {input_name(name)}"

        return f"{self.op}({', '.join(declared(*each) for each in self.inputs.items())})"

    def side(self, run: Function, overwrites: Sequence[str] | None = None) -> Side:
        def call(*values: Any) -> dict[str, Any]:
            returned = run(*values)
            if not isinstance(returned, Mapping) and len(listed(returned)) != len(self.outputs):
                raise TypeError(f"it returned {len(listed(returned))} results for {', '.join(self.outputs)}")
            named = (
                returned if isinstance(returned, Mapping) else dict(zip(self.outputs, listed(returned), strict=True))
            )
            return {name: torch.as_tensor(named[name]) for name in self.outputs}

        outputs = {name: self.dtype_of(name, spec) for name, spec in self.outputs.items()}
        tensors = {
            name: self.dtype_of(name, spec) for name, spec in self.inputs.items() if spec.get("shape") is not None
        }
        carried = {input_name(name): dtype for name, dtype in tensors.items() if dtype_name(dtype) is None}
        return Side(
            call, ([Input(input_name(name)) for name in self.inputs], {}), [], Forms(outputs, carried), overwrites
        )

    def reference(self) -> Side:
        module = ModuleType("reference")
        module.__file__ = f"the reference of {self.path}"
        exec(compile(self.source, module.__file__, "exec"), vars(module))
        return self.side(member(module, "run"))

    def solution(self, module: ModuleType, _: str, wrap: Callable[[Function], Function]) -> Side:
        return self.side(wrap(member(module, "run")), overwrites=())

    def lines(self) -> Iterator[tuple[Path, int, Json]]:
        for path in self.workloads:
            for number, text in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
                if text.strip():
                    line = parsed(text, f"{path}, line {number},")
                    workload = entry(line, "workload", f"{path}, line {number},")
                    if line.get("definition", self.name) == self.name:
                        yield path, number, workload

    def input_of(
        self, name: str, shape: list[int], source: Json, path: Path, place: str, file: str
    ) -> tuple[Json, Any]:
        """The case's input, and its values unless they are random."""
        dtype = self.dtype_of(name, self.inputs[name])
        given: Json = {"shape": shape, "dtype": dtype_name(carrier(dtype))}
        if source["type"] == "safetensors":
            values = stored_tensor(source, path, place)
            if list(values.shape) != shape or values.dtype != dtype:
                raise Invalid(f"{place} is {values.dtype} {list(values.shape)}, but should be {dtype} {shape}")
            save_values(values.to(carrier(dtype)), self.folder / file)
            return given | {"file": file}, values
        if source["type"] != "random":
            raise Invalid(f"{place} is a tensor, so its type must be random or safetensors, not {source['type']}")
        if dtype.is_floating_point or dtype == torch.bool:
            return given, None
        return given | {"fill": {"kind": "integers", "low": -127 if dtype == torch.int8 else 0, "high": 127}}, None

    def draw_one(self, case: Json, seed: int) -> None:
        """Gives a case a float input from a file, which is the kind that `bench` changes between repeats."""
        wide, narrow = (
            {name: each for name, each in case["inputs"].items() if each["dtype"] in dtypes}
            for dtypes in (FLOATS, NARROW_FLOATS)
        )
        floats = wide or narrow
        if floats and not any("file" in each for each in floats.values()):
            name, given = next(iter(floats.items()))
            given["file"] = f"{case['name']}.{name}.npy"
            values = torch.randn(given["shape"], generator=torch.Generator().manual_seed(seed))
            save_values(values, self.folder / given["file"])

    def case_of(self, label: str, workload: Json, path: Path, place: str, seed: int) -> Json:
        known = {name: axis["value"] for name, axis in self.axes.items() if entry(axis, "type", name) == "const"}
        known |= entry(workload, "axes", place)
        case: Json = {"name": label, "op": self.op, "seed": seed, "inputs": {}, "attrs": {}}
        sizes = dict(known)
        for name, spec in self.inputs.items():
            source, where = entry(entry(workload, "inputs", place), name, f"{place} in its inputs,"), f"{place} {name}"
            entry(source, "type", where)
            if spec.get("shape") is None:
                known[name] = case["attrs"][input_name(name)] = entry(source, "value", where)
                continue
            shape = [
                axis if isinstance(axis, int) else entry(sizes, axis, f"{place} in its axes,") for axis in spec["shape"]
            ]
            case["inputs"][input_name(name)], values = self.input_of(
                name, shape, source, path, where, f"{label}.{input_name(name)}.npy"
            )
            known |= {} if values is None else {name: values}
        for constraint in self.json.get("constraints") or ():
            try:
                holds = eval(constraint, {"torch": torch, **known})
            except NameError:  # It is about a random input.
                continue
            if not holds:
                raise Invalid(f"{place} breaks the constraint {constraint}")
        self.draw_one(case, seed)
        floats = [each["dtype"] for each in case["inputs"].values()]
        return case | {"dtype": next((each for each in reversed(FLOATS) if each in floats), "f32")}

    def write_cases(self) -> list[Json]:
        self.schema()
        cases = []
        for count, (path, number, workload) in enumerate(self.lines(), 1):
            cases.append(self.case_of(f"workload-{count}", workload, path, f"{path}, line {number},", 0))
            if count == 1:  # Other values in the same memory show a solution that keeps its last result.
                cases.append(self.case_of("workload-1-again", workload, path, f"{path}, line {number},", 1))
        if not cases:
            raise Invalid(f"no workload is one of {self.name}")
        return cases
