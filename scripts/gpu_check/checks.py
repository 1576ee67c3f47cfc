"""The kinds of check, but for recordings."""

import json
from collections.abc import Callable

from .outcome import NOT_RUN_STATUS, Outcome, State, judged
from .slot import Slot

Action = Callable[[Slot], Outcome]


def cases(arguments: str, side_by_side: bool = True, expects_findings: bool = False) -> Action:
    """`opdiff run`. The arguments may name the installation's places."""

    def action(slot: Slot) -> Outcome:
        jobs = slot.installation.jobs if side_by_side else 1
        return judged(slot.run(*slot.installation.words(arguments), "--jobs", jobs), expects_findings)

    return action


def detector(fault: str, verdicts: list[str], words: str) -> Action:
    """A plug-in with a planted fault, on a case of 140 elements and then one of 42."""

    def action(slot: Slot) -> Outcome:
        fill = {"kind": "uniform", "low": 1, "high": 2}
        relus = [
            {"name": f"relu-{rows}", "op": "relu", "inputs": {"input": {"shape": [rows, 7], "fill": fill}}}
            for rows in (20, 6)
        ]
        (file := slot.folder / "cases.json").write_text(json.dumps({"version": 1, "cases": relus}))
        report = slot.run(file, "--backend", f"{slot.installation.places['plugins']}/unruly_gpu.so:{fault}")
        if (outcome := judged(report)).state is State.NOT_RUN:
            return outcome
        found, message = [result["verdict"] for result in report["results"]], report["results"][0]["message"]
        if found == verdicts and words in message:
            return Outcome(State.PASSED, f"{', then '.join(found)}, as planted")
        return Outcome(State.FAILED, f"expected {verdicts} and {words!r}, but got {found} and {message!r}")

    return action


def benchmark(table: str) -> Action:
    """A table of benchmarks/speed.py, which is left in the log. A missed target is a figure, and no failure."""

    def action(slot: Slot) -> Outcome:
        script = slot.installation.places["benchmarks"] / "speed.py"
        status = slot.execute(slot.installation.python, script, "--device", "cuda", "--table", table)
        if status != 0:
            return Outcome(State.NOT_RUN if status == NOT_RUN_STATUS else State.FAILED, slot.last_words())
        log = slot.log.read_text(errors="replace").rpartition("\n$ ")[2]
        met, missed = log.count(": met"), log.count(": MISSED")
        return Outcome(State.RECORDED, f"{met} of {met + missed} targets met" if met + missed else "measured")

    return action
