"""The opdiff under test, and the Python for its frameworks."""

import importlib.util
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@dataclass(frozen=True)
class Installation:
    """A build tree, or an unpacked bundle."""

    program: Path
    python: str
    jobs: int

    @property
    def places(self) -> dict[str, Path]:
        prefix = self.program.parents[1]
        return {
            "cases": prefix / "share/opdiff/cases",
            "examples": prefix / "share/opdiff/examples",
            "plugins": prefix / "lib/opdiff/gpu-check",
            "benchmarks": ROOT / "benchmarks",
            "here": HERE,
        }

    @property
    def environment(self) -> dict[str, str]:
        ours = {"OPDIFF_PROGRAM": str(self.program), "OPDIFF_PYTHON": self.python, "PYTHONUNBUFFERED": "1"}
        return {**os.environ, **ours}

    def words(self, template: str) -> list[str]:
        """Split before its places are filled in, so that a path stays one word."""
        return [word.format(**self.places) for word in template.split()]


def own_program() -> Path:
    """A bundle's, or a checkout's after building it."""
    if not (ROOT / "CMakeLists.txt").exists():
        return ROOT / "bin/opdiff"
    build = "set -euo pipefail; source scripts/setup.sh; install_packages build; build"
    if subprocess.run(["bash", "-c", build], cwd=ROOT, check=False).returncode != 0:
        raise OSError("the build failed. Where nothing can be installed, run this from a bundle: see docs/gpu.md")
    return ROOT / "build/opdiff"


def framework_python() -> str:
    """The user's choice, or else this Python, unless only the one that scripts/test sets up has PyTorch."""
    if chosen := os.environ.get("OPDIFF_PYTHON"):
        return os.path.abspath(chosen) if os.sep in chosen else chosen
    tests = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opdiff/venv")
    if importlib.util.find_spec("torch") is None and any(tests.glob("lib/*/site-packages/torch")):
        return str(tests / "bin/python")
    return sys.executable
