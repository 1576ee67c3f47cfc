"""Facts about the machine, for the archive and the table."""

import json
import os
import platform
import subprocess
from pathlib import Path
from typing import Any

from .installation import ROOT

PATIENCE_SECONDS = 20
PACKAGES = """
import importlib.metadata, sys
print(sys.version)
for each in importlib.metadata.distributions():
    if (each.metadata["Name"] or "").lower().startswith(("torch", "triton", "jax", "cupy", "numpy", "nvidia")):
        print(each.metadata["Name"], each.version)
"""


def output_of(*command: object) -> str:
    """Or why there is none."""
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, timeout=PATIENCE_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stdout or done.stderr).decode(errors="replace").strip()


def revision() -> str:
    if (file := ROOT / "REVISION").exists():
        return file.read_text().strip()
    return output_of("git", "-C", ROOT, "describe", "--always", "--dirty") if (ROOT / ".git").exists() else ""


def device(program: Path) -> str:
    """As the `cuda` backend names it. So does the emulation, whose name says that it is none."""
    try:
        (cuda,) = json.loads(output_of(program, "list", "backends", "--backend", "cuda", "--json"))
    except ValueError:
        return "unknown"
    return str(cuda["device"]) if cuda["available"] else "unknown"


def facts(program: Path, python: str) -> dict[str, Any]:
    prefixes = ("CUDA", "CUDNN", "NVIDIA_", "LD_", "OPDIFF_", "TRITON_", "XLA_")
    return {
        "device": device(program),
        "revision": revision(),
        "system": platform.platform(),
        "cores": len(os.sched_getaffinity(0)),
        "nvidia-smi": output_of("nvidia-smi").splitlines(),
        "python": [python, *output_of(python, "-c", PACKAGES).splitlines()],
        "variables": {name: value for name, value in os.environ.items() if name.startswith(prefixes)},
    }
