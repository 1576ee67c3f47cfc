"""`check`: a function's cases, run from a test or a notebook by the program and a worker."""

import importlib.machinery
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from .host import Host
from .kernel import Function, Kernel, implements, listed, registered
from .program import program

Case = Mapping[str, Any]
Source = str | os.PathLike[str] | Case
BACKEND_FILE = (
    '"""The function that opdiff.check was given."""\nfrom opdiff.checking import restore\n\nrestore(__file__)\n'
)


class Result(TypedDict):
    """The main keys of a result in report.json."""

    case: str
    op: str
    dtype: str
    verdict: str
    message: str
    reproduce: str


@dataclass(frozen=True)
class Report:
    summary: dict[str, int] = field(default_factory=dict)
    """How many results have each verdict."""
    results: list[Result] = field(default_factory=list, repr=False)


class CheckFailed(AssertionError):
    """There was a finding, or no case passed."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report or Report()


def kernels_of(function: Function, op: str | None, options: Mapping[str, Any]) -> list[Kernel]:
    marked = {each.op: each for each in registered if each.function is function and op in (None, each.op)}
    if marked and not options:
        return list(marked.values())
    if marked or op is None:
        raise TypeError("give the op and its options either to check() or to @opdiff.implements")
    implements(op, **options)(function)
    return [registered.pop()]


def save(kernels: list[Kernel], folder: Path) -> Path:
    """A function that a worker can import goes by name, so that the reproduce line runs its latest code."""
    import cloudpickle

    module = sys.modules.get(getattr(kernels[0].function, "__module__", None) or "")
    package = module.__name__.partition(".")[0] if module else ""
    # One that pytest loaded by its path, for instance.
    hidden = hasattr(module, "__file__") and importlib.machinery.PathFinder.find_spec(package) is None
    if hidden:
        cloudpickle.register_pickle_by_value(module)
    try:
        saved = ([os.path.abspath(entry) for entry in sys.path], cloudpickle.dumps(kernels))
    finally:
        if hidden:
            cloudpickle.unregister_pickle_by_value(module)
    (folder / "kernel.pickle").write_bytes(pickle.dumps(saved))
    backend = folder / "checked_kernel.py"
    backend.write_text(BACKEND_FILE)
    return backend


def restore(backend: str) -> None:
    sys.path[:], kernels = pickle.loads(Path(backend).with_name("kernel.pickle").read_bytes())
    registered[:] = pickle.loads(kernels)  # Their modules may register others as they are imported.


def anchored(value: Any) -> Any:
    """A case's files are relative to the caller's folder, not to the one that the case is written to."""
    if isinstance(value, Mapping):
        return {key: os.path.abspath(each) if key == "file" else anchored(each) for key, each in value.items()}
    return value


def case_paths(sources: Sequence[Source], op: str, folder: Path) -> list[Path]:
    paths = []
    inline: list[Case] = []
    for source in sources:
        if isinstance(source, Mapping):
            inline.append({"name": f"{op}-{len(inline) + 1}", "op": op, **anchored(source)})
        else:
            shipped = program().parents[1] / "share/opdiff/cases" / source
            paths.append(shipped if isinstance(source, str) and source.isalpha() and shipped.is_dir() else Path(source))
    if inline:
        paths.append(folder / "cases.json")
        paths[-1].write_text(json.dumps({"version": 1, "cases": inline}, indent=1))
    return [path.absolute() for path in paths]


def run(arguments: list[Any], folder: Path) -> Report:
    __tracebackhide__ = True
    done = subprocess.run(
        [program(), "run", "--report", folder / "report", *arguments],
        env={**os.environ, "OPDIFF_PYTHON": sys.executable},
        capture_output=True,
        text=True,
        errors="replace",
    )
    text = (done.stdout + done.stderr).strip()
    if done.returncode == 2:
        raise ValueError(text)
    written = folder / "report/report.json"
    facts = json.loads(written.read_bytes()) if written.exists() else {"summary": {}, "results": []}
    report = Report(facts["summary"], facts["results"])
    if done.returncode != 0:
        raise CheckFailed(text or f"opdiff ended with status {done.returncode}", report)
    return report


def check(
    function: Function,
    op: str | None = None,
    cases: Source | Sequence[Source] = "smoke",
    *,
    flags: Sequence[str] = (),
    **options: Any,
) -> Report:
    """Runs a function's cases in a worker, and raises CheckFailed on a finding or if none passed.

    op, options: as for `implements`, unless the function has that decorator.
    cases: a shipped suite's name, a path, a case as a dict, or a list of these. Only the op's cases are run.
    flags: more for `opdiff run`, such as ["--allow", "tf32"].
    """
    __tracebackhide__ = True
    if Host.loading:  # A worker that imports a module with a check at its top level must not start another.
        return Report()
    kernels = kernels_of(function, op, options)
    if not listed(cases):
        raise CheckFailed("no cases were given")
    folder = Path(tempfile.mkdtemp(prefix="opdiff-check-"))
    is_needed = False
    try:
        selection = [f"--op={kernel.op}" for kernel in kernels]
        paths = case_paths(listed(cases), kernels[0].op, folder)
        return run([*paths, "--backend", save(kernels, folder), *selection, *flags], folder)
    except CheckFailed:
        is_needed = True  # By the reproduce line.
        raise
    finally:
        if not is_needed:
            shutil.rmtree(folder)
