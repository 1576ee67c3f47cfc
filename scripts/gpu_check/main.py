"""The command line, and the archive."""

import argparse
import json
import math
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

from . import machine, table
from .installation import Installation, framework_python, own_program
from .outcome import exit_status
from .schedule import Schedule
from .steps import STEPS, Step

DEFAULT_MINUTES = 7.5
MOST_JOBS = 4  # Workers share a GPU by turns, so a few are enough to keep it busy.
VERDICTS = {0: "PASSED", 1: "FAILED", 3: "INCOMPLETE"}


def make_parser() -> argparse.ArgumentParser:
    lines = [
        f"  {step.name:11}{'' if step.by_default else '(only if named) '}"
        + "; ".join(f"{check.subject}: {check.work}" for check in step.checks).replace("`", "")
        for step in STEPS
    ]
    parser = argparse.ArgumentParser(
        description="Runs everything that needs a GPU, and leaves one archive of the results.",
        epilog="\n".join(["steps:", *lines]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("steps", nargs="*", metavar="STEP", help="these, in this order, in place of the default ones")
    parser.add_argument("--minutes", type=float, default=DEFAULT_MINUTES, help="for all the steps (%(default)s)")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="gets the archive (the current folder)")
    parser.add_argument("--jobs", type=int, help="cases side by side (the cores, up to 4)")
    parser.add_argument("--program", type=Path, help="an opdiff to use as it is (the bundle's, or a fresh build)")
    return parser


def chosen_steps(names: list[str]) -> list[Step]:
    by_name = {step.name: step for step in STEPS}
    if unknown := [name for name in names if name not in by_name]:
        raise ValueError(f"there is no step {unknown[0]!r}; there are {', '.join(by_name)}")
    return [by_name[name] for name in dict.fromkeys(names)] or [step for step in STEPS if step.by_default]


def prepare(arguments: argparse.Namespace) -> Installation:
    """Whatever is wrong with the arguments shows now, and not after the work."""
    if not 0 < arguments.minutes < math.inf:
        raise ValueError("--minutes must be above 0")
    if arguments.jobs is not None and arguments.jobs < 1:
        raise ValueError("--jobs must be at least 1")
    arguments.out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=arguments.out).close()
    program = (arguments.program or own_program()).resolve(strict=True)
    return Installation(program, framework_python(), arguments.jobs or min(MOST_JOBS, len(os.sched_getaffinity(0))))


def check_into(folder: Path, steps: list[Step], installation: Installation, seconds: float) -> int:
    facts = machine.facts(installation.program, installation.python)
    (folder / "machine.json").write_text(json.dumps(facts, indent=1))
    print(f"Device: {facts['device']}", flush=True)
    done = Schedule(steps, installation, folder, seconds).run()

    when = ", ".join(filter(None, [time.strftime("%Y-%m-%d", time.gmtime()), facts["revision"]]))
    rows = "\n".join([table.HEADING, *(table.row(check, outcome, facts["device"], when) for check, outcome in done)])
    (folder / "rows.md").write_text(rows + "\n")
    status = exit_status([outcome for _, outcome in done])
    good = sum(outcome.is_good for _, outcome in done)
    print(f"\n{rows}\n\n{VERDICTS[status]}: {good} of {len(done)} checks ran whole and passed, or were recorded.")
    return status


def pack(folder: Path) -> str:
    """Without the files that repeat a report.json."""
    for file in [file for name in ("index.html", "junit.xml") for file in folder.rglob(name)]:
        file.unlink()
    for journal in list(folder.rglob("journal.jsonl")):
        if journal.with_name("report.json").exists():
            journal.unlink()
    archive = shutil.make_archive(str(folder), "gztar", folder.parent, folder.name)
    shutil.rmtree(folder)
    return archive


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_intermixed_args()
    try:
        steps = chosen_steps(arguments.steps)
        installation = prepare(arguments)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Beside the archive, so that a run that is killed still leaves what it had.
    folder = Path(
        tempfile.mkdtemp(prefix=time.strftime("gpu-check-%Y%m%d-%H%M-", time.gmtime()), dir=arguments.out)
    ).absolute()
    status = check_into(folder, steps, installation, 60 * arguments.minutes)
    print(f"Wrote {pack(folder)}")
    return status
