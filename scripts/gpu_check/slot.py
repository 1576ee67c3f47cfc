"""A check's share of the run: a folder for what it leaves, and the time by which it must end."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .installation import Installation
from .outcome import Report, State, Stopped, totals

GRACE_SECONDS = 10
"""For opdiff to write the results that it has."""


def stop(process: subprocess.Popen[bytes]) -> None:
    """With all that it started."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS)


@dataclass(frozen=True)
class Slot:
    installation: Installation
    folder: Path
    deadline: float

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    def last_words(self) -> str:
        return self.log.read_text(errors="replace").strip().splitlines()[-1]

    def execute(self, *command: object) -> int:
        """Its exit status. Its output goes to the log."""
        words = list(map(str, command))
        if time.monotonic() >= self.deadline:
            raise Stopped(State.CUT_SHORT, "its time was used up")
        with self.log.open("ab", buffering=0) as log:
            log.write(os.fsencode(f"$ {shlex.join(words)}\n"))
            try:
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=self.installation.environment,
                    start_new_session=True,
                )
            except OSError as error:
                raise Stopped(State.NOT_RUN, str(error)) from error
        try:
            return process.wait(self.deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise Stopped(State.CUT_SHORT, "its time was used up") from None
        finally:
            if process.returncode is None:
                stop(process)

    def run(self, *arguments: object, name: str = "report") -> Report:
        """`opdiff run`, to its end, from where an earlier turn left it."""
        folder = self.folder / name
        try:
            status = self.execute(self.installation.program, "run", *arguments, "--report", folder, "--resume")
        except Stopped as stopped:
            if report := report_in(folder):
                raise Stopped(State.CUT_SHORT, totals(report), report) from stopped
            raise
        report = report_in(folder)
        if report is None or status != report["conclusion"]["status"]:
            raise Stopped(State.FAILED, f"opdiff ended with status {status}: {self.last_words()}", report)
        return report


def report_in(folder: Path) -> Report | None:
    if not (folder / "report.json").exists():
        return None
    report: Report = json.loads((folder / "report.json").read_bytes())
    return report
