"""An installation of the build, outside the checkout."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Moved after it is installed, and to a path with a space, since nothing may depend on where it is."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "my tools")


@pytest.fixture
def shell(tmp_path):
    """Runs a script in the test's folder, with an installation's programs first on the PATH."""

    def run(script, prefix, status=0):
        environment = {name: value for name, value in os.environ.items() if name not in ("OPDIFF_PYTHON", "PYTHONPATH")}
        environment["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    return run
