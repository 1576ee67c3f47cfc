"""The `opdiff` fixture, which drives the built program in a test's own folder."""

import importlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("OPDIFF_PROGRAM", ROOT / "build" / "opdiff"))


def start_up_variables(environment):
    """Those that Python or a library may read as it starts, which a forked worker would be too late for."""
    prefixes = ("PYTHON", "OPDIFF_PYTHON", "VIRTUAL_ENV", "LD_", "OMP_", "CUDA_", "TORCH", "ATEN_", "TRITON_")
    return {name: value for name, value in environment.items() if name.startswith(prefixes)}


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict | None

    @property
    def results(self):
        return self.report["results"]

    @property
    def result(self):
        (only,) = self.results
        return only

    @property
    def verdicts(self):
        return {result["case"]: result["verdict"] for result in self.results}


class Opdiff:
    root = ROOT
    program = PROGRAM
    build = PROGRAM.resolve().parents[1]
    package_path = build / "lib/opdiff/python"

    def __init__(self, folder):
        self.folder = folder
        self.warm_parent = {}
        self.first_variables = start_up_variables(os.environ)

    def __call__(self, *arguments, env=None):
        """Runs any command."""
        env = {**os.environ, **(env or {})}
        can_fork = start_up_variables(env) == self.first_variables
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=env | self.warm_parent if can_fork else env,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr, None)

    def use_copy(self, **modules):
        """From now on runs a copy of the program that has just these modules, each given as its file."""
        for part in ("bin/opdiff", "lib/opdiff/opdiff-worker"):
            (self.folder / part).parent.mkdir(parents=True)
            shutil.copy(self.build / part, self.folder / part)
        for name, file in modules.items():
            shutil.copy(file, self.folder / f"lib/opdiff/{name}.so")
        self.program = self.folder / "bin/opdiff"

    def unruly(self, fault):
        """The name of a backend from tests/plugins, which has that fault."""
        return f"{self.build}/tests/plugins/unruly.so:{fault}"

    def write(self, cases, name="cases.json"):
        path = self.folder / name
        path.write_text(json.dumps({"version": 1, "cases": cases}, indent=1))
        return path

    def compile(self, source, headers="include"):
        """A shared library from C source, by its name in the test's folder."""
        command = ["cc", "-std=c99", "-shared", "-fPIC", "-I", ROOT / headers, "-o", "library.so", "-x", "c", "-"]
        subprocess.run(command, cwd=self.folder, input=source, text=True, check=True)
        return "library.so"

    def run(self, cases, *arguments, env=None):
        """`opdiff run` on a path, a case or a list of cases, with its report parsed."""
        if not isinstance(cases, (str, Path)):
            cases = self.write(cases if isinstance(cases, list) else [cases])
        report = self.folder / "report" / "report.json"
        report.unlink(missing_ok=True)
        run = self("run", cases, "--report", report.parent, *arguments, env=env)
        run.report = json.loads(report.read_text()) if report.exists() else None
        return run

    def bench(self, cases, *arguments):
        """A brief `opdiff bench`, with its report parsed and held to the schema."""
        run = self("bench", self.write(cases), "--seconds", 0.01, "--report", "report", *arguments)
        run.report = json.loads((self.folder / "report/report.json").read_text())
        jsonschema.validate(run.report, json.loads((ROOT / "schemas/report.schema.json").read_text()))
        return run


@pytest.fixture
def opdiff(tmp_path):
    return Opdiff(tmp_path)


@pytest.fixture(scope="session")
def warm_parent():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Opdiff.package_path)
        module = importlib.import_module("opdiff.warm")
    return {module.VARIABLE: module.Parent((dict(os.environ), ["ml_dtypes", "torch._dynamo"])).address}


@pytest.fixture
def warm(opdiff, warm_parent):
    """Python workers are forked from a process that has imported the libraries, which saves up to 4 s for each.

    The tests of how a worker starts do without it, and so does a command that sets one of `start_up_variables`.
    """
    opdiff.warm_parent = warm_parent
