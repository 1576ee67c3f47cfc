"""A function as `torch.compile` makes it. Dynamo has many ways to fall back to eager, and none may count as a run."""

import functools
import os
from typing import Any
from weakref import WeakKeyDictionary

import torch

from ..call import Call, current_call
from ..errors import Unsupported, supported_if
from ..host import gist
from ..kernel import Function


class Compiled:
    """One compilation. It is `torch.compile`'s backend, which passes the graph to Inductor and counts its runs."""

    def __init__(self, function: Function) -> None:
        torch.compiler.reset()  # Past a few compilations of one function, Dynamo gives up on it.
        self.function = function
        self.compiled = torch.compile(function, backend=self.lower, fullgraph=True, dynamic=False)
        self.runs = 0
        self.algorithm = ""

    def lower(self, graph: Any, inputs: Any) -> Function:
        from torch._inductor import metrics

        before = metrics.generated_kernel_count
        lowered = torch._dynamo.lookup_backend("inductor")(graph, inputs)
        self.algorithm = "generated code" if metrics.generated_kernel_count > before else "calls of ATen alone"

        def counted(*arguments: Any) -> Any:
            self.runs += 1
            return lowered(*arguments)

        return counted

    def __call__(self, **arguments: Any) -> Any:
        before = self.runs
        try:
            result = self.compiled(**arguments)
        except (torch._dynamo.exc.Unsupported, torch._dynamo.exc.UserError) as error:
            if "Observed exception" in str(error):  # Dynamo has traced as far as a `raise`, and does not pass that on.
                self.function(**arguments)
            raise Unsupported(f"Dynamo cannot compile it whole: {gist(error)}") from error
        except torch._dynamo.exc.BackendCompilerFailed as error:  # Its own first line is the same for every failure.
            raise error.inner_exception from None
        except RuntimeError as error:
            supported_if("no compiled frames" not in str(error), "torch.compile ran it uncompiled")
            raise
        supported_if(self.runs > before, "torch.compile ran it uncompiled")
        return result


def start_compiler() -> None:
    """Finds out now whether it works, and spares the first case the time that it takes to start."""
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # A case has too few kernels for a pool.
    try:
        Compiled(lambda x: x + 1)(x=torch.ones(2))
    except Exception as error:
        raise Unsupported(
            str(error) if isinstance(error, Unsupported) else f"it cannot compile: {gist(error)}"
        ) from error


def compiled(function: Function) -> Function:
    by_case: WeakKeyDictionary[Call, Compiled] = WeakKeyDictionary()  # `bench` repeats a case.

    @functools.wraps(function)
    def call(**arguments: Any) -> Any:
        case = current_call()
        if case not in by_case:
            by_case[case] = Compiled(function)
        result = by_case[case](**arguments)
        case.algorithm(by_case[case].algorithm)
        return result

    return call
