"""The kinds of check, but for the detectors and the recordings."""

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
