"""Other people's task files as ops and cases: KernelBench's problems, and FlashInfer-Bench's definitions.

The runner makes a folder with task.json, which names the user's files, and with an ops file that calls `define`.
"""

import json
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from ..definition import defined, defines
from ..errors import Invalid
from ..kernel import Device, Function, Kernel
from ..loan import NARROW
from ..naming import nested
from .flashinfer_bench import Definition
from .kernelbench import Problem

CASES = "cases.json"


def task_in(folder: Path) -> Problem | Definition:
    paths = [Path(each) for each in json.loads((folder / "task.json").read_bytes())]
    by_suffix = {suffix: [each for each in paths if each.suffix == suffix] for suffix in (".py", ".json", ".jsonl")}
    if len(paths) == 1 and by_suffix[".py"]:
        return Problem(paths[0], folder)
    if len(by_suffix[".json"]) == 1 and len(by_suffix[".jsonl"]) == len(paths) - 1:
        return Definition(by_suffix[".json"][0], by_suffix[".jsonl"], folder)
    raise Invalid("give one KernelBench problem alone, or one FlashInfer-Bench definition with its .jsonl workloads")


def define(ops_file: str) -> None:
    """The first call also writes the cases."""
    folder = Path(ops_file).parent
    task = task_in(folder)
    if not (folder / CASES).exists():
        (folder / CASES).write_text(json.dumps({"version": 1, "cases": task.write_cases()}, indent=1))
    reference = task.reference()
    defined.clear()
    defines(task.schema())(reference.results)


def plainly(function: Function, device: Device) -> Function:
    """All of a solution's work must be done by the time that it returns, since only that much is timed."""

    def call(*args: Any) -> Any:
        with torch.no_grad():
            returned = function(*args)
        for _, each in nested(returned):
            if isinstance(each, torch.Tensor) and type(each) not in (torch.Tensor, torch.nn.Parameter):
                raise TypeError(f"it returned a {type(each).__name__}, which could put off its work; return a Tensor")
        if device == "cuda":
            torch.cuda.synchronize()  # It may have used another stream.
        return returned

    return call


def kernel_of(solution: ModuleType, op: str, ops_file: str) -> Kernel:
    device: Device = "cuda" if torch.cuda.is_available() else "cpu"
    side = task_in(Path(ops_file).parent).solution(solution, device, lambda function: plainly(function, device))
    return Kernel(op, side.results, "torch", device, features=("mixed_dtypes", *NARROW))
