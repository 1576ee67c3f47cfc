#!/usr/bin/env python3
"""Counts the false alarms and the misses of `opdiff.check` and of `assert_close` on fused functions.

Each check covers the results and the gradients of all inputs. docs/evidence.md has the method.
"""

import argparse
import functools
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator

import torch
from built import PACKAGES
from fused_functions import FUNCTIONS, Function, Fused, in_one_kernel
from torch import Tensor

sys.path.append(str(PACKAGES))
import opdiff

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
TOLERANCES = {"`assert_close`": None, "at 1e-2": 1e-2, "at 5e-2": 5e-2}
DATA: dict[str, Callable[[Tensor], Tensor]] = {
    "normal": lambda x: x,
    "positive": torch.abs,
    "offset": lambda x: x / 8 + 3 * x.std(),
    "constant": lambda x: torch.full_like(x, 0.7 * x.std().item()),
}


def results(function: Function, inputs: list[Tensor]) -> list[Tensor]:
    outputs = function(*inputs)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    torch.manual_seed(1)
    upstreams = [torch.randn_like(each) for each in outputs]
    leaves = [each for each in inputs if each.requires_grad]
    return [*outputs, *torch.autograd.grad(outputs, leaves, upstreams, materialize_grads=True)]


def flagged_by(kernel: Function, reference: Function, inputs: list[Tensor]) -> set[str]:
    """The judges that fail it, and "skip" if opdiff would not judge it."""
    judges = set()
    actual, expected = results(kernel, inputs), results(reference, inputs)
    for label, tolerance in TOLERANCES.items():
        try:
            torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)
        except AssertionError:
            judges.add(label)
    with tempfile.TemporaryDirectory() as folder:
        try:
            opdiff.check(kernel, reference=reference, args=inputs, keep=folder)
        except opdiff.CheckFailed as failure:
            verdict = failure.report.results[0]["verdict"]
            if verdict not in ("drift", "skip"):
                print(failure)
            judges.add("skip" if verdict == "skip" else "opdiff")
    return judges


def trials(fused: Fused, dtype: torch.dtype, kinds: list[str]) -> Iterator[tuple[str, str, set[str]]]:
    """For each kernel: its row, its name, and the judges that count in that row."""
    reference = functools.partial(fused.function, slip="")

    def judged(kernel: Function, data: str) -> set[str]:
        torch.manual_seed(0)
        inputs = [DATA[data](x).to(dtype).requires_grad_() if x.is_floating_point() else x for x in fused.inputs()]
        return flagged_by(kernel, reference, inputs)

    if "right" in kinds:
        yield "eager code fails", "", judged(reference, "normal")
        for data in DATA:
            yield "fused code fails", data, judged(in_one_kernel(fused.function, ""), data)
    if "compiled" in kinds:
        torch.compiler.reset()  # Or after a few functions it would give up, and run them eagerly.
        yield "compiled code fails", "", judged(torch.compile(reference), "normal")
    for slip in fused.slips if "slips" in kinds else ():
        yield "a slip passes", slip, {"opdiff", *TOLERANCES} - judged(in_one_kernel(fused.function, slip), "normal")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FUNCTION", help=f"the default is all: {', '.join(FUNCTIONS)}")
    parser.add_argument("--kernels", nargs="+", choices=["right", "compiled", "slips"], default=["right", "slips"])
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=list(DTYPES))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows: dict[str, Counter[str]] = {}
    for dtype in arguments.dtypes:
        for name in arguments.names or FUNCTIONS:
            for row, kernel, judges in trials(FUNCTIONS[name], DTYPES[dtype], arguments.kernels):
                rows.setdefault(f"{dtype}: {row}", Counter()).update(["of", *judges])
                if judges & {"opdiff", "skip"}:
                    print(f"{name}, {dtype}, {kernel}: {'skip' if 'skip' in judges else row}", flush=True)
    columns = ["of", "opdiff", "skip", *TOLERANCES]
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row, counts in rows.items():
        print(f"| {row} | {' | '.join(str(counts[each]) for each in columns)} |")


if __name__ == "__main__":
    main()
