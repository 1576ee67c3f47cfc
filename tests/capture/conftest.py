"""The `package` fixture, which is the built Python package, imported into the test's own process."""

import importlib
import json

import pytest


@pytest.fixture
def package(opdiff, monkeypatch):
    monkeypatch.syspath_prepend(opdiff.package_path)
    monkeypatch.chdir(opdiff.folder)
    return importlib.import_module("opdiff")


@pytest.fixture
def command(package, capsys):
    """`opdiff capture` without the cost of a new Python. It gives the exit status, and what was printed."""

    def run(*words):
        capsys.readouterr()
        status = importlib.import_module("opdiff.capturing.command").run([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def cases(opdiff):
    """Those of a suite, by name."""
    return lambda suite="suite": {
        case["name"]: case for case in json.loads((opdiff.folder / suite / "cases.json").read_text())["cases"]
    }
