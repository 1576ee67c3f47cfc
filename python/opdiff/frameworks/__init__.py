"""Frameworks as backends. Each is imported only when it is asked for."""

import importlib
import importlib.util
import sys

from ..errors import Invalid, supported_if
from ..kernel import Backend

# What may follow the colon. The first is the default.
OPTIONS = {
    "torch": ("cpu", "cpu-no-onednn", "cuda", "cuda-no-cudnn", "compile"),
    "jax": ("cpu", "gpu"),
    "onnxruntime": ("cpu", "unoptimized"),
    "openvino": ("cpu",),
}


def modules_of(framework: str) -> tuple[str, ...]:
    return (framework, "onnx") if framework in ("onnxruntime", "openvino") else (framework,)


def load(framework: str, option: str, strict: bool) -> Backend:
    options = OPTIONS[framework]
    if option and option not in options:
        raise Invalid(f"there is no such option; there are {', '.join(f'{framework}:{each}' for each in options)}")
    for module in modules_of(framework):
        supported_if(importlib.util.find_spec(module), f"{module} is not installed for {sys.executable}")
    adapter = importlib.import_module(f".{framework}_backend", __name__)
    backend: Backend = adapter.load(option or options[0], strict)
    return backend
