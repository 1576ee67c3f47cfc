"""PyTorch as a backend: its switches, the shortcuts that it takes, and what it declines."""

import functools
import os
import re
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch

from ..call import Call, current_call
from ..errors import supported_if
from ..graphs.evaluation import Evaluation
from ..graphs.text import parse_given
from ..kernel import Backend, Device, Function, Kernel
from ..loan import NARROW
from . import attention, torch_attention
from .indices import has_bad_index
from .torch_compile import compiled, start_compiler
from .torch_ops import OPS
from .torch_script import scripted
from .torch_shortcuts import shortcuts, turn_off_shortcuts

# How PyTorch says that it has no kernel for a dtype, or for a shape that other frameworks take. Its
# NotImplementedError is no guide, since that also stands for bad arguments.
NO_KERNEL = re.compile(
    r"not implemented for '\w+'|expected target dtype to be Long|Expected HxW to be greater than 0"
    r"|smaller than kernel size \(kT|No available kernel|No viable backend"
)
FEATURES = ("mixed_dtypes", "out_dtype", "saturate", *NARROW, *attention.FEATURES)
GRAPHS: WeakKeyDictionary[Call, Function] = WeakKeyDictionary()


def adapted(function: Function, device: Device, compiles: bool) -> Function:
    ready = compiled(function) if compiles else function

    @functools.wraps(function)
    def call(**arguments: Any) -> Any:
        case = current_call()
        case.declare(*shortcuts(case, device))
        try:
            with torch_attention.only_kernel(case.variant):
                if script := os.environ.get("OPDIFF_TORCH_SCRIPT"):  # Set for a case that has been shrunk.
                    return scripted(function, arguments, case, device, Path(script), compiles)
                return ready(**arguments)
        except RuntimeError as error:
            supported_if(not NO_KERNEL.search(str(error)), str(error))
            raise

    return call


def run_graph(nodes: str | None = None, **inputs: Any) -> Any:
    case = current_call()
    if case not in GRAPHS:  # `bench` repeats a case.
        GRAPHS[case] = adapted(Evaluation(parse_given(nodes), case.dtype).results, "cpu", compiles=True)
    return GRAPHS[case](**inputs)


def spare_the_device(op: str, arguments: dict[str, Any]) -> None:
    """The assert is PyTorch's way to refuse, so it is no crash. But it would leave the GPU unusable for this worker."""
    supported_if(not has_bad_index(op, arguments), "on a GPU, PyTorch answers an index out of range by a device assert")


def load(option: str, strict: bool) -> Backend:
    device: Device = "cuda" if option.startswith("cuda") else "cpu"
    if option == "cuda-no-cudnn":
        torch.backends.cudnn.enabled = False
        torch.backends.cuda.enable_cudnn_sdp(False)
    if option == "cpu-no-onednn":
        torch.backends.mkldnn.set_flags(False)
    if option == "compile":
        start_compiler()
    if strict:
        turn_off_shortcuts()
    facts = {"device": f"CPU ({torch.backends.cpu.get_cpu_capability()})"} if device == "cpu" else {}
    if device == "cuda" and torch.cuda.is_available():
        facts["cuda"] = str(torch.version.cuda)
    if option == "cuda" and torch.cuda.is_available():
        facts["cudnn"] = str(torch.backends.cudnn.version())
    admit = spare_the_device if device == "cuda" else None
    variants = torch_attention.variants if device == "cuda" else None
    kernels = [
        Kernel(
            op,
            adapted(each, device, option == "compile"),
            "torch",
            device,
            "auto",
            admit=admit,
            features=FEATURES,
            variants=variants,
        )
        for op, each in OPS.items()
    ]
    if option == "compile":
        kernels.append(Kernel("graph", run_graph, "torch", device, "auto"))
    return Backend(kernels, facts)
