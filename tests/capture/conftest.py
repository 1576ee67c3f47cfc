"""The `package` fixture, which is the built Python package, imported into the test's own process."""

import importlib
import json
import sys

import pytest


@pytest.fixture
def package(opdiff, monkeypatch):
    monkeypatch.syspath_prepend(opdiff.build / "lib/opdiff/python")
    monkeypatch.chdir(opdiff.folder)
    yield importlib.import_module("opdiff")
    # Another test may import it from elsewhere.
    for name in [name for name in sys.modules if name.partition(".")[0] == "opdiff"]:
        del sys.modules[name]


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
