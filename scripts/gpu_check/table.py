"""The rows for the table in docs/gpu.md."""

from .outcome import Outcome, State
from .steps import Check

HEADING = "| what | work | result | device and libraries | when |\n|---|---|---|---|---|"


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def ran_on(outcome: Outcome, machine_device: str) -> str:
    """A backend that does not name its device runs on the machine's."""
    if outcome.state is State.NOT_RUN:
        return ""
    (backend,) = outcome.report["environment"]["backends"].values() if outcome.report else [{}]
    libraries = [f"{name} {version}" for name, version in backend.get("libraries", {}).items()]
    return ", ".join([backend.get("device") or machine_device, *libraries])


def row(check: Check, outcome: Outcome, machine_device: str, when: str) -> str:
    result = f"{outcome.state.value}: {outcome.detail}"
    return f"| {' | '.join(map(cell, (check.subject, check.work, result, ran_on(outcome, machine_device), when)))} |"
