"""`check`: a function's cases, run from a test or a notebook by the program and a worker."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from . import warm
from .execution import UPSTREAM
from .host import Host
from .kernel import Function, Kernel, implements, listed, registered
from .loan import NARROW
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
    from .shipping import pickled

    saved = [os.path.abspath(entry) for entry in sys.path], pickled(kernels, [kernels[0].function])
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


def run(arguments: list[Any], folder: Path, variables: Mapping[str, str]) -> Report:
    __tracebackhide__ = True
    done = subprocess.run(
        [program(), "run", "--report", folder / "report", *arguments],
        env={**os.environ, "OPDIFF_PYTHON": sys.executable, **variables},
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


def run_cases(
    function: Function, op: str | None, cases: Any, flags: Sequence[str], options: dict[str, Any], folder: Path
) -> Report:
    __tracebackhide__ = True
    kernels = kernels_of(function, op, options)
    if not listed(cases):
        raise CheckFailed("no cases were given")
    variables = warm.Parent.variables() if kernels[0].arrays == "torch" else {}
    selection = [f"--op={kernel.op}" for kernel in kernels]
    paths = case_paths(listed(cases), kernels[0].op, folder)
    return run([*paths, "--backend", save(kernels, folder), *selection, *flags], folder, variables)


def overwritten(names: Sequence[Any], inputs: list[str], results: list[str]) -> list[str]:
    """As the op has them. A result's upstream gradient goes by that name too, or by `grad_` and the result's."""
    upstreams = {f"grad_{name}": f"{UPSTREAM}_{name}" if place else UPSTREAM for place, name in enumerate(results)}
    known = {name: name for name in (*inputs, *upstreams.values())} | upstreams
    if strays := [name for name in names if name not in known]:
        raise ValueError(f"overwrites has {strays[0]!r}, which is none of {', '.join([*inputs, *upstreams])}")
    return [known[name] for name in names]


def advice_on(report: Report) -> str:
    failed = [each for each in report.results if each["verdict"] not in ("pass", "skip")]
    if failed and all(each["verdict"] == "error" and re.match("transposed|padded", each["case"]) for each in failed):
        return "\nIf the kernel takes only contiguous tensors by design, pass contiguous=True."
    if any("does not require grad" in each["message"] for each in failed):
        return "\nNo result of the kernel has a gradient. If it has no backward pass, check it under torch.no_grad()."
    if any("'_OpNamespace'" in each["message"] for each in failed):
        return "\nA worker has only what the function imports. Import the module that registers this op inside it."
    return ""


def run_example(
    function: Function,
    reference: Function,
    arguments: tuple[Sequence[Any], Mapping[str, Any]],
    vary: Mapping[str, int] | None,
    flags: Sequence[str],
    options: dict[str, Any],
    folder: Path,
) -> Report:
    __tracebackhide__ = True
    variables = warm.Parent.variables()
    from . import side
    from .example import Example
    from .variations import Cases

    if unknown := options.keys() - {"dtypes", "declares", "contiguous", "overwrites"}:
        raise TypeError(f"with a reference, check() has no option {min(unknown)}")
    op = "checked_" + re.sub(r"\W", "", getattr(reference, "__name__", type(reference).__name__), flags=re.ASCII)
    example = Example(function, reference, *arguments)
    cases = Cases(example, op, vary, folder)
    results = [*cases.trial.forms.dtypes, *cases.trial.updated]
    overwrites = overwritten(listed(options.pop("overwrites", ())), list(example.inputs), results)
    options |= {"arrays": "torch", "device": example.device, "backward": "auto", "features": ["mixed_dtypes", *NARROW]}
    implements(op, overwrites=[*overwrites, *cases.trial.forms.returned], **options)(function)
    fields = {name: value for name, value in vars(registered.pop()).items() if name != "function"}

    (folder / "cases.json").write_text(json.dumps({"version": 1, "cases": cases.write()}, indent=1))
    ops = side.save(example.packed("reference", cases.trial), folder / "checked_reference.py", cases.schema())
    backend = side.save(example.packed("kernel", cases.trial), folder / "checked_kernel.py", fields)
    try:
        report = run([folder / "cases.json", "--ops", ops, "--backend", backend, *flags], folder, variables)
    except CheckFailed as failure:
        failure.args = (f"{failure}{advice_on(failure.report)}",)
        raise
    for result in report.results:
        if result["case"] == "example" and (result["verdict"] == "skip" or result.get("forward_only")):
            raise CheckFailed(f"the example itself was not checked: {result['message']}", report)
    return report


def check(
    function: Function,
    op: str | None = None,
    cases: Source | Sequence[Source] = "smoke",
    *,
    reference: Function | None = None,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    vary: Mapping[str, int] | None = None,
    flags: Sequence[str] = (),
    keep: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Report:
    """Runs a function in a worker, and raises CheckFailed on a finding or if nothing passed.

    Against a PyTorch function or module, which takes the same arguments and returns the same tensors:
      reference, args, kwargs: the call to check. So are the gradients of the tensors that require them.
      vary: the sizes that may vary, each with its value in `args`, as in {"rows": 32}. It adds cases with odd sizes,
        other layouts and fills, and f32 beside 16 bits.
      options: `declares`, `overwrites`, `dtypes` and `contiguous`, as for `implements`.

    Against one of opdiff's ops:
      op, options: as for `implements`, unless the function has that decorator.
      cases: a shipped suite's name, a path, a case as a dict, or a list of these. Only the op's cases are run.

    flags: more for `opdiff run`, such as ["--allow", "tf32"].
    keep: a new or empty folder, in which to leave the cases, the functions and the report.
    """
    __tracebackhide__ = True
    if Host.loading:  # A worker that imports a module with a check at its top level must not start another.
        return Report()
    if reference is None and (listed(args) or kwargs or vary is not None):
        raise TypeError("args, kwargs and vary need a reference")
    if reference is not None and (op is not None or cases != "smoke"):
        raise TypeError("give either a reference with its args, or an op with its cases")
    folder = Path(tempfile.mkdtemp(prefix="opdiff-check-") if keep is None else keep).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / "checked_kernel.py").exists():
        raise ValueError(f"{keep} has files that check() did not write; give it a folder of its own")
    (folder / "checked_kernel.py").touch()  # It marks the folder as ours, whatever fails next.
    is_needed = keep is not None
    try:
        if reference is None:
            return run_cases(function, op, cases, flags, options, folder)
        return run_example(function, reference, (listed(args), kwargs or {}), vary, flags, options, folder)
    except CheckFailed:
        is_needed = True  # By the reproduce line.
        raise
    finally:
        if not is_needed:
            shutil.rmtree(folder)
