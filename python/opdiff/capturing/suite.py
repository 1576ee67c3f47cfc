"""Collects a model's calls, and writes them as a suite."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import Invalid
from ..loan import FLOATS, dense_strides, dtype_name, overlaps
from .coverage import Coverage, counted
from .step import NO_SUCH_DTYPE, Array, NotExpressed, applies_if, without_infinities
from .store import FOLDER, Store
from .validity import refusals

Json = dict[str, Any]

ACCOUNT = "capture.txt"
CASE_FILE = re.compile(r"cases(_\d{3})?\.json")
CASES_IN_A_FILE = 25_000  # Far within the limit on a file's size.


@dataclass
class Entry:
    """One call, which has a case or a reason for having none."""

    call: str
    """The name that its own library gives it."""
    layer: Any
    is_arithmetic: bool
    case: Json | None = None
    reason: str = ""
    recorded: dict[str, str] = field(default_factory=dict)


def layout(dtype: Any, shape: Sequence[int], strides: Sequence[int] = (), offset: int = 0) -> Json:
    """An input without its values. One whose elements overlap becomes contiguous."""
    applies_if(dtype_name(dtype), NO_SUCH_DTYPE)
    described: Json = {"shape": list(shape), "dtype": dtype_name(dtype)}
    axes = zip(shape, strides, dense_strides(shape), strict=False)
    if 0 not in shape and any(size > 1 and own != dense for size, own, dense in axes) and not overlaps(shape, strides):
        described["strides"] = list(strides)
    if offset:
        described["offset"] = offset
    return described


def constant(dtype: Any, number: float) -> Json:
    """A number of the model's code, which is kept where only shapes are."""
    return layout(dtype, ()) | {"values": float(number)}


def form_of(case: Json) -> str:
    """The case without its tensors' values. Calls that have one form are repeats."""
    inputs = {name: {key: each[key] for key in each if key != "file"} for name, each in case["inputs"].items()}
    return json.dumps(without_infinities(case | {"inputs": inputs}))


class SuiteWriter:
    """An earlier capture in the folder stays whole until `finish` replaces it."""

    def __init__(self, folder: Path, shapes_only: bool = False, outputs: bool = False) -> None:
        if shapes_only and outputs:
            raise Invalid("outputs cannot be judged without the inputs' values, so ask for them or for shapes only")
        in_the_way = [each.name for each in folder.glob("*") if each.name == FOLDER or CASE_FILE.fullmatch(each.name)]
        if in_the_way and not (folder / ACCOUNT).exists():
            raise Invalid(f"{folder / in_the_way[0]} is not from a capture, and would be lost; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ACCOUNT).touch()
        self.folder, self.shapes_only, self.outputs = folder, shapes_only, outputs
        self.store = Store(folder)
        self.entries: list[Entry] = []
        self.coverage = Coverage()

    def tensor(self, array: Array, described: Json | None = None) -> Json:
        """An input with these values, laid out as `described` says or else contiguously."""
        described = described or layout(array.dtype, array.shape)
        return described if self.shapes_only else described | {"file": self.store.save(array)}

    def record(self, entry: Entry, output: str, array: Array) -> None:
        entry.recorded[output] = self.store.save(array, keep_dtype=True)

    def add(self, call: str, layer: Any, is_arithmetic: bool, op: str, inputs: dict[str, Json], attrs: Json) -> Entry:
        # A number takes its dtype from the tensor beside it.
        floats = [each["dtype"] for each in sorted(inputs.values(), key=lambda each: not each["shape"])]
        dtype = next((each for each in floats if each in FLOATS), "f32")
        attrs = {name: value for name, value in attrs.items() if value is not None}
        case = {"op": op, "dtype": dtype, "inputs": inputs, "attrs": attrs}
        self.entries.append(Entry(call, layer, is_arithmetic, case))
        return self.entries[-1]

    def leave_out(self, call: str, layer: Any, is_arithmetic: bool, why: NotExpressed) -> None:
        if is_arithmetic:
            self.entries.append(Entry(call, layer, True, reason=str(why)))
        else:
            self.coverage.ignored[call] += 1

    def abandon(self) -> None:
        self.store.discard_added()
        if not (self.folder / ACCOUNT).read_bytes() and not any((self.folder / FOLDER).glob("*")):
            (self.folder / ACCOUNT).unlink()
            shutil.rmtree(self.folder / FOLDER, ignore_errors=True)

    def finish(self, layer_name: Callable[[Any], str] = str, names_end_in_op: bool = True) -> str:
        """Writes the suite, and returns an account of it. Raises Invalid if it would have no case."""
        cases = self.named_cases(layer_name, names_end_in_op)
        lines = self.coverage.lines()
        if not cases:
            self.abandon()
            raise Invalid("\n".join(["there is no case to write.", *lines]))
        self.write_cases(cases)
        # The files of other cases in the folder, such as shrunk ones, may name tensors too.
        texts = (path.read_bytes() for path in self.folder.rglob("*.json") if path.is_file())
        self.store.keep_only({name.decode() for text in texts for name in re.findall(rb"tensors/\w+\.npy", text)})

        if backward := sum("backward" in case for case in cases):
            lines.insert(1, f"Gradients are checked in {counted(backward, 'case')}.")
        lines.insert(0, f"Wrote {counted(len(cases), 'case')} to {self.folder}.")
        ignored = ", ".join(f"{count} {call}" for call, count in self.coverage.ignored.most_common())
        whole = [*lines[1:], f"Calls with no arithmetic and no case: {ignored or 'none'}.", ""]
        (self.folder / ACCOUNT).write_text("\n".join(whole), errors="replace")
        return "\n".join(lines)

    def named_cases(self, layer_name: Callable[[Any], str], names_end_in_op: bool) -> list[Json]:
        forms = [entry.case and form_of(entry.case) for entry in self.entries]
        refused = refusals(form for form in forms if form)
        cases: dict[object, Json] = {}
        names: Counter[str] = Counter()
        repeats: Counter[object] = Counter()
        for step, (entry, form) in enumerate(zip(self.entries, forms, strict=True)):
            layer = layer_name(entry.layer)
            if not entry.case or form in refused:
                self.count_missed(entry, layer, entry.reason or refused[str(form)])
                continue
            self.coverage.expressed += entry.is_arithmetic
            self.coverage.moved += not entry.is_arithmetic
            key = form if self.shapes_only else step
            repeats[key] += 1
            if key in cases:
                cases[key]["note"] = f"It stands for {repeats[key]} calls."
                continue
            name = stem = f"{layer}/{entry.case['op']}" if names_end_in_op else layer
            while names[name]:
                names[stem] += 1
                name = f"{stem}#{names[stem]}"
            names[name] = 1
            cases[key] = {"name": name, "layer": layer, "step": step, **entry.case}
            if entry.recorded:
                cases[key]["recorded"] = entry.recorded
        return list(cases.values())

    def count_missed(self, entry: Entry, layer: str, reason: str) -> None:
        if entry.is_arithmetic:
            self.coverage.missed.setdefault((entry.call, reason), []).append(layer)
        else:
            self.coverage.ignored[entry.call] += 1

    def write_cases(self, cases: list[Json]) -> None:
        staged = {}
        for part, first in enumerate(range(0, len(cases), CASES_IN_A_FILE), 1):
            path = self.folder / ("cases.json" if part == 1 else f"cases_{part:03}.json")
            lines = ",\n".join(json.dumps(without_infinities(case)) for case in cases[first : first + CASES_IN_A_FILE])
            staged[path] = path.with_suffix(".partial")
            staged[path].write_text(f'{{"version": 1, "cases": [\n{lines}\n]}}\n')
        for path in self.folder.iterdir():
            if CASE_FILE.fullmatch(path.name) and path not in staged:
                path.unlink()
        for path, partial in staged.items():
            partial.rename(path)
