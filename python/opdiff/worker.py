"""The Python side of opdiff-worker, which starts this for a .py file or a framework."""

import faulthandler
import importlib.util
import os
import signal
import sys
from pathlib import Path
from types import ModuleType

from . import frameworks, loaded
from .collector import kept_for_good
from .definition import defined
from .errors import Invalid, Unsupported
from .host import Host
from .kernel import Backend, Kernel, registered
from .program import signatures
from .versions import FOR_FRAMEWORKS, require_recent


def import_file(file: str) -> ModuleType:
    """Its folder is searched first, as a script's is. Its name is not __main__, so its own test code stays idle."""
    loaded.watch()
    path = Path(file).absolute()
    sys.path.insert(0, str(path.parent))
    name = path.stem if path.stem not in sys.modules else f"_opdiff_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.argv = [str(path)]
    try:
        spec.loader.exec_module(module)
    except ModuleNotFoundError as error:
        raise Unsupported(f"{sys.executable} has no module {error.name}; OPDIFF_PYTHON chooses the Python") from error
    return module


def task_solution(module: ModuleType) -> Kernel | None:
    """The file as the solution of the run's task, if the run has one."""
    for op, signature in signatures().items():
        if Path(signature.file).name == "opdiff_task.py":
            from .tasks import kernel_of

            return kernel_of(module, op, signature.file)
    return None


def is_for_a_namesake(kernel: Kernel) -> bool:
    """Whether its file defines an op of its own by a name that means a built-in op in this run."""
    is_own = any(each.schema.partition("(")[0].strip() == kernel.op for each in defined)
    return is_own and kernel.op in signatures() and signatures()[kernel.op].is_built_in


def load_file(file: str, option: str) -> Backend:
    """An option chooses one function, by name."""
    module = import_file(file)
    if not registered and (solution := task_solution(module)):
        return Backend([solution])
    kernels = [each for each in registered if option in ("", getattr(each.function, "__name__", ""))]
    if not kernels:
        raise Invalid(f"it has no function {option + ' ' if option else ''}with @opdiff.implements")
    ops = [kernel.op for kernel in kernels]
    if twice := next((op for op in ops if ops.count(op) > 1), None):
        raise Invalid(f"several of its functions implement {twice}; choose one, as in {file}:FUNCTION")
    if all(map(is_for_a_namesake, kernels)):
        raise Unsupported(f"it defines its own {', '.join(ops)}; add --ops with the file that has the definition")
    return Backend([each for each in kernels if not is_for_a_namesake(each)])


def load_framework(name: str, option: str, strict: bool) -> Backend:
    loaded.watch()
    try:
        with kept_for_good():
            return frameworks.load(name, option, strict)
    finally:  # Also where it failed to load, as its age is then the likely cause.
        for module in frameworks.modules_of(name):
            require_recent(module, FOR_FRAMEWORKS)


def main() -> None:
    library_folder, library, option, mode = sys.argv[1:]
    try:
        from . import _harness
    except ImportError as error:
        sys.exit(f"{sys.executable} cannot load opdiff's module; set OPDIFF_PYTHON to a CPython from 3.10 on ({error})")

    # The worker's own handlers come first, and then pass the signal on to these. SIGQUIT ends a case that hangs.
    faulthandler.enable()
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    faulthandler.register(signal.SIGQUIT, chain=True)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX would leave no room for the case's buffers.

    strict = mode == "strict"

    def load() -> Backend:
        return load_file(library, option) if library.endswith(".py") else load_framework(library, option, strict)

    _harness.serve(Host(load, strict), os.fsencode(library_folder))
