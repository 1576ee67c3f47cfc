"""opdiff.check, from a script that stands in for a notebook, and from pytest."""

import os
import re
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def python(opdiff):
    package = opdiff.package_path

    def run(*arguments):
        env = {**os.environ, "PYTHONPATH": str(package), "TMPDIR": str(opdiff.folder)}
        return subprocess.run([sys.executable, *arguments], cwd=opdiff.folder, env=env, capture_output=True, text=True)

    return run


def cell(source):
    return "-c", "import numpy as np, opdiff, os\n" + textwrap.dedent(source)


def reproduce(output):
    line = re.search(r"reproduce: (.*)", output)[1]
    return subprocess.run(line, shell=True, cwd="/", capture_output=True, text=True)


def test_a_closure_runs_in_a_worker_and_leaves_nothing(python, opdiff):
    done = python(
        *cell("""
        def make(floor, caller):
            def relu(x):
                assert os.getpid() != caller
                return np.maximum(x, x.dtype.type(floor))
            return relu
        print(opdiff.check(make(0, os.getpid()), "relu").summary["pass"])
    """)
    )
    assert int(done.stdout) > 0, done.stderr
    assert list(opdiff.folder.iterdir()) == []


def test_a_failure_has_the_diagnosis_and_a_line_that_reproduces_it(python):
    done = python(*cell("opdiff.check(lambda x: np.abs(x), 'relu', {'inputs': {'input': [40]}})"))
    assert "CheckFailed" in done.stderr
    assert "drift" in done.stderr
    again = reproduce(done.stderr)
    assert again.returncode == 1
    assert "drift" in again.stdout


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("check(np.exp, 'exp', dtypes='i32')", "CheckFailed"),
        ("check(np.exp, 'exp', [])", "CheckFailed"),
        ("check(np.exp, 'exp', flags=['--filter', 'no such case'])", "CheckFailed"),
        ("check(lambda x: os.abort(), 'exp', {'inputs': {'input': [4]}})", "CheckFailed"),
        ("check(np.exp, 'epx')", "ValueError"),
        ("check(np.exp)", "TypeError"),
    ],
)
def test_it_never_passes_when_nothing_did(python, call, error):
    assert f"{error}: " in python(*cell(f"opdiff.{call}")).stderr


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_inside_pytest(python, opdiff, mode):
    (opdiff.folder / "suite").mkdir()
    source = opdiff.folder / "suite/test_kernel.py"
    source.write_text(
        textwrap.dedent("""
        import numpy as np, opdiff

        @opdiff.implements("exp")
        def exp(x):
            return np.exp(x)

        @opdiff.implements("relu")
        def relu(x):
            return np.maximum(x, 0.25)

        def test_exp():
            opdiff.check(exp, cases={"inputs": {"input": [40]}})

        def test_relu():
            opdiff.check(relu, cases={"inputs": {"input": [40]}})
    """)
    )
    done = python("-m", "pytest", "-q", f"--import-mode={mode}", source)
    assert "1 failed, 1 passed" in done.stdout
    assert reproduce(done.stdout).returncode == 1
    if mode == "prepend":
        source.write_text(source.read_text().replace("0.25", "0"))
        assert reproduce(done.stdout).returncode == 0


def test_a_module_that_checks_as_it_is_imported_starts_one_worker(python, opdiff):
    source = "import numpy, opdiff\nopen('imports', 'a').write('x')\ndef exp(x): return numpy.exp(x)\n"
    (opdiff.folder / "eager.py").write_text(source + "opdiff.check(exp, 'exp', {'inputs': {'input': [4]}})")
    assert python("-c", "import eager").returncode == 0
    assert (opdiff.folder / "imports").read_text() == "xx"
