"""The oldest releases that have all that opdiff calls. An older one would show as failures of the kernel."""

import re
import sys
from collections.abc import Mapping

from .errors import Unsupported

# NumPy's from_dlpack gives writable arrays from then on, and PyTorch's autograd.grad takes materialize_grads.
FOR_ARRAYS = {"numpy": "2.2.5", "torch": "2.1"}
# rms_norm and grouped attention; jax.nn.dot_product_attention's masks; ONNX's opset 23.
FOR_FRAMEWORKS = {"torch": "2.5", "jax": "0.4.32", "onnx": "1.18", "onnxruntime": "1.23"}


def numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def require_recent(module: str, oldest: Mapping[str, str]) -> None:
    """Of a module that has been imported."""
    version = str(getattr(sys.modules.get(module), "__version__", ""))
    if module in oldest and version and numbers(version) < numbers(oldest[module]):
        raise Unsupported(f"{sys.executable} has {module} {version}, and opdiff needs {oldest[module]} or later")
