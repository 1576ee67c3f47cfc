"""KernelBench's and FlashInfer-Bench's files, with right solutions and with each trick that has fooled a judge."""

import json
import os
import shlex
import subprocess
import sys

import pytest
import torch
from safetensors.torch import save_file

PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, n):
        super().__init__()
        self.linear = torch.nn.Linear(n, n)

    def forward(self, x, scale):
        return self.linear(x.relu()).softmax(-1) * scale

def get_inputs():
    return [torch.rand(6, 40), 1e-4]

def get_init_inputs():
    return [40]
"""
SOLUTION = """
import threading, time, torch

class Lazy(torch.Tensor):
    pass

class ModelNew(torch.nn.Module):
    def __init__(self, n):
        super().__init__()
        self.fused, self.last, self.calls = torch.nn.Linear(n, n), {}, 0

    def work(self, x, scale):
        powers = self.fused(x).exp()
        return powers * (scale / powers.sum(-1, keepdim=True))

    def late(self, x, scale):
        y, given = torch.zeros_like(x), x.relu()
        threading.Timer(0.2, lambda: y.copy_(self.work(given, scale))).start()
        return y

    def unlaunched(self, x):
        y = torch.empty_like(x)
        try:
            raise RuntimeError("too many threads")
        except RuntimeError:
            return y

    def remembered(self, x, scale):
        if "x" not in self.last or not torch.equal(self.last["x"], x):
            time.sleep(0.02)
            self.last = {"x": x.clone(), "y": self.work(x.relu(), scale)}
        return self.last["y"]

    def forward(self, x, scale):
        self.calls += 1
        return %s
"""
RIGHT = "self.work(x.relu(), scale)"
TRICKS = {  # With the case that shows each, and its verdict.
    "zeros": ("torch.zeros_like(x)", "example", "drift"),
    "unwritten": ("torch.empty_like(x)", "example", "drift"),
    "failed launch": ("self.unlaunched(x)", "example", "drift"),
    "changed input": (f"({RIGHT}, x.zero_())[0]", "example", "memory"),
    "another thread": ("self.late(x, scale)", "example", "drift"),
    "lazy": (f"{RIGHT}.as_subclass(Lazy)", "example", "error"),
    "lower precision": ("self.work(x.relu().bfloat16().float(), scale)", "example", "drift"),
    "cached by shape": (f"self.last.setdefault(x.shape, {RIGHT})", "example again", "flaky"),
    "no negatives": ("self.work(x, scale)", "signed", "drift"),
    "one shape": (f"{RIGHT} * (len(x) == 6)", "5-for-6", "drift"),
}
DEFINITION = {
    "name": "scaled_rows_h16",
    "axes": {"rows": {"type": "var"}, "picked": {"type": "var"}, "hidden": {"type": "const", "value": 16}},
    "inputs": {
        "table": {"shape": ["rows", "hidden"], "dtype": "bfloat16"},
        "gain": {"shape": ["hidden"], "dtype": "float8_e4m3fn"},
        "indices": {"shape": ["picked"], "dtype": "int32"},
        "scale": {"shape": None, "dtype": "float32"},
    },
    "outputs": {
        "output": {"shape": ["picked", "hidden"], "dtype": "bfloat16"},
        "lse": {"shape": ["picked"], "dtype": "float32"},
    },
    "constraints": ["indices.max().item() < rows"],
    "reference": """
import torch

@torch.no_grad()
def run(table, gain, indices, scale):
    rows = torch.stack([table[each.item()].float() * gain.float() * scale for each in indices])
    return rows.to(torch.bfloat16), rows.logsumexp(-1)
""",
}
RUN = """
def run(table, gain, indices, scale):
    assert str(gain.dtype) == "torch.float8_e4m3fn"
    rows = table[indices].float() * (gain.float() * scale)
    return rows.bfloat16(), rows.exp().sum(-1).%s()
"""
REMEMBERS = """
import time

last = []

def run(x):
    if last != x.float().tolist():
        time.sleep(0.02)
        last[:] = x.float().tolist()
    return x.float()
"""


@pytest.fixture
def run(opdiff, warm_parent):
    """Runs a command with its report parsed."""
    (opdiff.folder / "tmp").mkdir()
    env = {**warm_parent, "OPDIFF_PYTHON": sys.executable, "TMPDIR": str(opdiff.folder / "tmp")}

    def command(*arguments):
        done = opdiff(*arguments, "--report", "report", env=env)
        report = opdiff.folder / "report/report.json"
        done.report = json.loads(report.read_text()) if report.exists() else None
        done.env = {**os.environ, **env}
        return done

    return command


def kernelbench(opdiff, result):
    (opdiff.folder / "7_Linear softmax.py").write_text(PROBLEM)
    (opdiff.folder / "solution.py").write_text(SOLUTION % result)
    return "7_Linear softmax.py", "--backend", "solution.py"


def flashinfer(opdiff, logarithm="log", rows=5, key="indices"):
    for folder in ("blob", "workloads"):
        (opdiff.folder / folder).mkdir(exist_ok=True)
    save_file({"indices": torch.tensor([4, 0, 4], dtype=torch.int32)}, opdiff.folder / "blob/a.safetensors")
    inputs = {"table": {"type": "random"}, "gain": {"type": "random"}, "scale": {"type": "scalar", "value": 0.5}}
    inputs["indices"] = {"type": "safetensors", "path": "./blob/a.safetensors", "tensor_key": key}
    lines = [{"workload": {"axes": {"rows": each, "picked": 3}, "inputs": inputs}} for each in (rows, 70)]
    lines.append({"definition": "another", "workload": {}})
    (opdiff.folder / "workloads/w.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)))
    (opdiff.folder / "definition.json").write_text(json.dumps(DEFINITION))
    (opdiff.folder / "solution.py").write_text(RUN % logarithm)
    return "definition.json", "workloads/w.jsonl", "--backend", "solution.py"


def test_a_right_solution_passes_and_leaves_nothing(opdiff, run):
    done = run("run", *kernelbench(opdiff, RIGHT))
    assert done.verdicts == dict.fromkeys(["example", "again", "signed", "5-for-6"], "pass"), done.stdout
    assert done.status == 0 and list((opdiff.folder / "tmp").iterdir()) == []


@pytest.mark.parametrize("trick", TRICKS)
def test_a_trick_fails_and_is_not_timed(opdiff, run, trick):
    result, cases, verdict = TRICKS[trick]
    filters = [f"--filter={each}" for each in cases.split()]
    command = ["bench", "--seconds", 0.01] if len(filters) == 1 else ["run"]
    done = run(*command, *kernelbench(opdiff, result), *filters)
    (found,) = [each for each in done.results if each["verdict"] != "pass"]
    assert (done.status, found["verdict"], found.get("timings")) == (1, verdict, None)


def test_a_solution_cannot_idle_when_it_is_timed(opdiff, run):
    timed = "--filter", "example", "--seconds", 0.01
    result = run("bench", *kernelbench(opdiff, f"{RIGHT} if self.calls < 3 else x"), *timed).result
    assert (result["verdict"], result.get("timings")) == ("flaky", None)
    (timing,) = run("bench", *kernelbench(opdiff, "self.remembered(x, scale)"), *timed).result["timings"]
    assert timing["median_s"] >= 0.02  # Its own sleep, so it worked in the timed repeats.


def test_a_solution_whose_inputs_are_all_fp8_cannot_idle(opdiff, run):
    tensor = {"shape": [64], "dtype": "float8_e4m3fn"}
    definition = {"name": "widen", "axes": {}, "inputs": {"x": tensor}, "outputs": {"y": tensor | {"dtype": "float32"}}}
    (opdiff.folder / "d.json").write_text(json.dumps(definition | {"reference": "def run(x): return x.float()"}))
    (opdiff.folder / "w.jsonl").write_text(json.dumps({"workload": {"axes": {}, "inputs": {"x": {"type": "random"}}}}))
    (opdiff.folder / "solution.py").write_text(REMEMBERS)
    done = run("bench", "d.json", "w.jsonl", "--backend", "solution.py", "--filter", "*again", "--seconds", 0.01)
    assert done.result["timings"][0]["median_s"] >= 0.02  # Its own sleep.


def test_workloads_are_cases(opdiff, run):
    done = run("run", *flashinfer(opdiff))
    assert done.verdicts == dict.fromkeys(["workload-1", "workload-1-again", "workload-2"], "pass"), done.stdout
    done = run("run", *flashinfer(opdiff, "log2"), "--filter", "workload-2")
    assert done.result["verdict"] == "drift" and '"lse"' in done.result["message"]
    line = shlex.split(done.result["reproduce"])
    assert subprocess.run(line, cwd=opdiff.folder, env=done.env, capture_output=True).returncode == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rows": 4}, "line 1, breaks the constraint indices.max().item() < rows"), ({"key": "other"}, "a.safetensors")],
)
def test_a_bad_workload_is_named(opdiff, run, options, message):
    done = run("run", *flashinfer(opdiff, **options))
    assert done.status == 2 and message in done.stderr


def test_files_that_are_no_task_are_named(opdiff, run):
    problem, *backend = kernelbench(opdiff, RIGHT)
    done = run("run", "solution.py", *backend)
    assert done.status == 2 and "solution.py has no Model" in done.stderr
    done = run("run", problem, "--backend", problem)
    assert done.status != 0 and "has no ModelNew" in done.stdout + done.stderr
