"""The `job` fixture: runs of tests/scripted/backend.cpp, each into a report folder of its own."""

import json
import os
import subprocess
import time
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import jsonschema
import pytest


class Job:
    def __init__(self, opdiff):
        self.opdiff = opdiff
        self.folder = opdiff.folder
        self.backend = opdiff.build / "tests/scripted/scripted.so"
        self.schema = json.loads((opdiff.root / "schemas/report.schema.json").read_text())
        self.started = []
        self.write(1, 2, 3, 4)

    @staticmethod
    def case(size, **more):
        """The backend knows a case by its size: ON_3="wrong" spoils n3."""
        return {"name": f"n{size}", "op": "exp", "inputs": {"input": [size]}, **more}

    def write(self, *cases):
        self.opdiff.write([self.case(case) if isinstance(case, int) else case for case in cases])

    def arguments(self, report, *more):
        return ["run", "cases.json", "--backend", self.backend, "--report", report, *more]

    def __call__(self, report, *more, **script):
        return self.read(self.opdiff(*self.arguments(report, *more), env=script), report)

    def command(self, *arguments):
        """diff or merge, with the report that it wrote."""
        return self.read(self.opdiff(*arguments, "--report", "made"), "made")

    def read(self, run, report):
        """Every report that a test sees is held to the schema, and each of its formats to the exit status."""
        if run.status == 2:
            return run
        folder = self.folder / report
        run.report = json.loads((folder / "report.json").read_text())
        jsonschema.Draft202012Validator(self.schema).validate(run.report)
        run.junit = ElementTree.parse(folder / "junit.xml").getroot()
        run.markdown = (folder / "summary.md").read_text()
        run.page = folder / "index.html"
        failures, errors = (len(run.junit.findall(f".//{tag}")) for tag in ("failure", "error"))
        assert (run.junit.get("failures"), run.junit.get("errors")) == (str(failures), str(errors))
        assert (failures + errors == 0) == ("PASSED" in run.markdown.splitlines()[0]) == (run.status == 0)
        comparison = run.report.get("comparison", {})
        run.changes = {
            change["case"] + (change["variant"] and "/" + change["variant"]): kind
            for kind in ("newly_failing", "lost_coverage", "still_failing", "fixed", "bound_grew", "note")
            for change in comparison.get(kind, [])
        }
        return run

    def start(self, report, *more, finished, **script):
        """Starts a run, and waits until its journal holds that many pairs."""
        command = [self.opdiff.program, *map(str, self.arguments(report, *more))]
        process = subprocess.Popen(command, cwd=self.folder, env={**os.environ, **script}, stdout=subprocess.DEVNULL)
        self.started.append(process)
        journal = self.folder / report / "journal.jsonl"
        while not journal.exists() or journal.read_text().count("\nnull\n") < finished:
            assert process.poll() is None
            time.sleep(0.01)
        return process

    def kill(self, report, *more, finished, **script):
        process = self.start(report, *more, finished=finished, **script)
        process.kill()
        process.wait()

    @staticmethod
    def essence(run):
        """The results, without what may differ between equal runs."""
        kept = [{**result, "seconds": 0, "backtrace": ""} for result in run.results]
        return sorted(kept, key=lambda result: (result["case"], result["variant"]))


@pytest.fixture
def job(opdiff):
    job = Job(opdiff)
    yield job
    for process in job.started:
        process.kill()
        process.wait()


def compile_plugin(source, output, *flags):
    folder = Path(__file__).parent
    command = ["cc", "-shared", "-fPIC", "-I", folder.parents[1] / "include", folder / source, "-o", output, *flags]
    subprocess.run([*command, "-lm", "-lpthread"], check=True)
    return output


@pytest.fixture(scope="session")
def mishaps(tmp_path_factory):
    return compile_plugin("mishaps.c", tmp_path_factory.mktemp("mishaps") / "mishaps.so")


@pytest.fixture
def mishap(job, mishaps):
    """Runs relus of these lengths on mishaps.c."""

    def run(name, lengths, *more, **variables):
        job.write(*(job.case(length, op="relu") for length in lengths))
        job.backend = f"{mishaps}:{name}"
        return job("out", *more, **variables)

    return run
