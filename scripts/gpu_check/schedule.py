"""Runs the chosen steps within the time that they have."""

import contextlib
import time
import traceback
from pathlib import Path

from .installation import Installation
from .outcome import Outcome, State, Stopped, findings
from .slot import Slot
from .steps import Check, Step

FINDINGS_SHOWN = 2
SHORTEST_TURN_SECONDS = 5


def outcome_of(check: Check, slot: Slot) -> Outcome:
    try:
        return check.action(slot)
    except Stopped as stopped:
        return stopped.outcome
    except Exception as error:  # A fault in one check must not cost the others their turn on the GPU.
        (slot.folder / "traceback.txt").write_text(traceback.format_exc())
        return Outcome(State.FAILED, f"the check itself failed: {error!r}")


def show(outcome: Outcome, seconds: float) -> None:
    print(f"{outcome.state.value} in {seconds:.0f} s: {outcome.detail}", flush=True)
    if outcome.report and not outcome.is_good:
        for result in findings(outcome.report)[:FINDINGS_SHOWN]:
            print(f"    {result['verdict']} {result['case']}: {result['message'][:200]!r}", flush=True)


class Schedule:
    def __init__(self, steps: list[Step], installation: Installation, folder: Path, seconds: float) -> None:
        self.checks = {f"{step.name}-{i}": check for step in steps for i, check in enumerate(step.checks, 1)}
        self.outcomes = dict.fromkeys(self.checks, Outcome(State.NOT_RUN, "the run was interrupted"))
        self.installation, self.folder = installation, folder
        self.end = time.monotonic() + seconds

    def run(self) -> list[tuple[Check, Outcome]]:
        with contextlib.suppress(KeyboardInterrupt):
            self.share_time(list(self.checks))
            # What is over goes to those that were cut short, most important first. A run goes on where it stopped.
            for name, outcome in list(self.outcomes.items()):
                if outcome.state is State.CUT_SHORT and time.monotonic() + SHORTEST_TURN_SECONDS < self.end:
                    self.share_time([name])
        return [(self.checks[name], outcome) for name, outcome in self.outcomes.items()]

    def share_time(self, names: list[str]) -> None:
        """Each check may take its share of the time that is left, so what one spares goes to the rest."""
        weights = [self.checks[name].weight for name in names]
        for place, name in enumerate(names):
            check, start = self.checks[name], time.monotonic()
            deadline = start + (self.end - start) * check.weight / sum(weights[place:])
            (self.folder / name).mkdir(exist_ok=True)
            print(f"{name} ({check.subject}, {check.work}): ".replace("`", ""), end="", flush=True)
            self.outcomes[name] = Outcome(State.CUT_SHORT, "the run was interrupted")
            self.outcomes[name] = outcome_of(check, Slot(self.installation, self.folder / name, deadline))
            show(self.outcomes[name], time.monotonic() - start)
