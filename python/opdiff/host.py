"""What the worker's loop calls: it opens a backend, and turns each step's exceptions into a status."""

from __future__ import annotations

import gc
import platform
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

from .arrays import LIBRARIES, Arrays
from .call import Call, Refused
from .errors import Invalid, Unsupported
from .execution import Execution
from .kernel import Backend, Kernel
from .loan import Loan
from .memory import ran_out_of_memory
from .versions import FOR_ARRAYS, require_recent

if TYPE_CHECKING:
    from . import _harness

OK, INVALID, UNSUPPORTED, FAILED = range(4)  # opdiff_status
Answer = tuple[int, str]
LIBRARY_FILE = re.compile(r"/(site|dist)-packages/|/lib/python3|^<frozen ")


def traceback_text(error: BaseException) -> str:
    """With only the user's frames, if there are any; else from the first that is not opdiff's own."""
    told = traceback.TracebackException.from_exception(error)
    outside = [frame for frame in told.stack if Path(frame.filename).parent != Path(__file__).parent]
    users = [frame for frame in outside if not LIBRARY_FILE.search(frame.filename)]
    told.stack[:] = users or outside or told.stack
    return "".join(told.format())


def gist(error: BaseException) -> str:
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])


def answer(action: Callable[[], object], explain: Callable[[BaseException], str]) -> Answer:
    try:
        action()
        return OK, ""
    except Refused:
        return FAILED, ""
    except Unsupported as error:
        status, message = UNSUPPORTED, str(error)
    except Invalid as error:
        status, message = INVALID, str(error)
    except BaseException as error:  # sys.exit, or a failure of pytest's, ends only the case.
        if ran_out_of_memory(error):
            status, message = UNSUPPORTED, f"it ran out of memory: {gist(error)}"
        else:
            status, message = FAILED, explain(error)
    return status, message.encode(errors="backslashreplace").decode()


def logged(error: BaseException) -> str:
    """The traceback goes to the result's log, and its gist is the message."""
    print(traceback_text(error), end="", file=sys.stderr)
    return gist(error)


class Host:
    loading = False

    def __init__(self, load: Callable[[], Backend], strict: bool) -> None:
        self.load, self.strict = load, strict
        self.ops = ""
        self.features = ""
        self.on_gpu = False
        self.facts = {"python": platform.python_version()}
        self.kernels: dict[str, Kernel] = {}
        self.arrays: dict[str, Arrays] = {}
        self.execution: Execution | None = None
        self.kept: WeakSet[Loan] = WeakSet()

    def open(self) -> Answer:
        return answer(self._open, lambda error: traceback_text(error).rstrip())

    def step(self, name: str, call: _harness.Call) -> Answer:
        if name == "release":
            return answer(self._release, logged)
        return answer(lambda: self._begin(call) if name == "query" else getattr(self.execution, name)(), logged)

    def _open(self) -> None:
        Host.loading = True
        backend = self.load()
        Host.loading = False
        self.kernels = {kernel.op: kernel for kernel in backend.kernels}
        self.ops = " ".join(self.kernels)
        self.features = " ".join(sorted({name for kernel in backend.kernels for name in kernel.features}))
        devices = {kernel.device for kernel in backend.kernels}
        if len(devices) > 1:
            raise Invalid("its kernels are on different devices; give each device a file of its own")
        self.on_gpu = "cuda" in devices
        for name in {kernel.arrays for kernel in backend.kernels}:
            self.arrays[name] = LIBRARIES[name](self.on_gpu)
            self.facts |= self.arrays[name].facts
            require_recent("numpy" if name == "jax" else name, FOR_ARRAYS)  # JAX's results are stored by NumPy.
        self.facts |= backend.facts
        gc.freeze()  # A collection need not walk a framework's modules.

    def _begin(self, native: _harness.Call) -> None:
        if names := ", ".join(sorted({loan.name for loan in self.kept})):
            # Holding one does no harm, so this shows only in the log of a finding.
            print(f"opdiff: an earlier case's {names} is still held, but its memory is gone", file=sys.stderr)
        kernel = self.kernels[native.case()[0]]
        arrays = self.arrays[kernel.arrays]
        Call.active = Call(native, arrays, self.on_gpu, self.strict)
        self.execution = Execution(kernel, arrays, Call.active)
        self.execution.query()

    def _release(self) -> None:
        call, Call.active, self.execution = Call.active, None, None
        if call is None:
            return
        call.outputs.clear()
        if call.loans:
            gc.collect()  # A cycle, as through a traceback, would otherwise be undone after the memory is.
        self.kept |= call.loans
        for arrays in self.arrays.values():
            arrays.trim_cache()
