"""A KernelBench problem: `Model`, `get_inputs` and `get_init_inputs`. Its solution has `ModelNew`."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..errors import Invalid
from ..example import Example
from ..kernel import Function
from ..naming import as_word
from ..side import Side
from ..variations import Cases, Json, Variation, save_values
from ..worker import import_file

SEED = 42
"""KernelBench's own. A solution has the reference's weights because it draws them after the same seed."""


def member(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        raise Invalid(f"{module.__file__} has no {name}")
    return getattr(module, name)


def with_signs(x: Tensor) -> Tensor:
    """Negates about half the values. Equal ones stay equal, so a symmetric or triangular input stays so."""
    return torch.where((x.double().abs() * 1021).frac() < 0.5, x, -x) if x.is_floating_point() else x


def shortened(x: Tensor, size: int, to: int) -> Tensor:
    return x[tuple(slice(to if each == size else None) for each in x.shape)]


class Problem:
    def __init__(self, path: Path, folder: Path) -> None:
        self.module, self.folder = import_file(str(path)), folder
        self.op = "task_" + as_word(path.stem)
        self.notes = folder / "arguments.pickle"

    def model(self, kind: Any) -> Any:
        torch.manual_seed(SEED)
        arguments = member(self.module, "get_init_inputs")()
        torch.manual_seed(SEED)
        return kind(*arguments).requires_grad_(False)

    def example(self, model: Any, seed: int) -> Example:
        torch.manual_seed(seed)
        arguments = member(self.module, "get_inputs")()
        return Example(None, model, [each.detach().cpu() if torch.is_tensor(each) else each for each in arguments], {})

    def draws(self, model: Any, first: Example) -> Iterator[tuple[str, dict[str, Tensor]]]:
        """Other values in the same memory, values of both signs, and other sizes."""
        again = self.example(model, SEED + 1).inputs
        if again.keys() == first.inputs.keys():
            yield "again", again
        yield "signed", {name: with_signs(each) for name, each in first.inputs.items()}
        for size in dict.fromkeys(size for each in first.inputs.values() for size in each.shape if size > 1):
            fewer = min(size - 1, 33)
            yield f"{fewer}-for-{size}", {name: shortened(each, size, fewer) for name, each in first.inputs.items()}

    def write_cases(self) -> list[Json]:
        model = self.model(member(self.module, "Model"))
        first = self.example(model, SEED)
        cases = Cases(first, self.op, None, self.folder)
        self.notes.write_bytes(pickle.dumps((cases.schema(with_axes=False), first.arguments, cases.trial.forms)))
        written = cases.write()
        for label, inputs in self.draws(model, first):
            if first.refusal(inputs, cases.trial) is not None:
                continue
            case = cases.case_of(Variation(label))
            for name, each in inputs.items():
                case["inputs"][name] = {"dtype": case["inputs"][name]["dtype"], "file": f"{label}.{name}.npy"}
                save_values(each, self.folder / f"{label}.{name}.npy")
            written.append(case)
        return written

    def schema(self) -> str:
        return str(pickle.loads(self.notes.read_bytes())[0])

    def side(self, function: Function, overwrites: Sequence[str] | None = None) -> Side:
        _, arguments, forms = pickle.loads(self.notes.read_bytes())
        return Side(function, arguments, [], forms, overwrites)

    def reference(self) -> Side:
        return self.side(self.model(member(self.module, "Model")))

    def solution(self, module: ModuleType, device: str, wrap: Callable[[Function], Function]) -> Side:
        return self.side(wrap(self.model(member(module, "ModelNew")).to(device)), overwrites=())
