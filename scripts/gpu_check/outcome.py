"""What came of a check."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum
from typing import Any

Report = dict[str, Any]
"""A report.json."""
Result = dict[str, Any]

NOT_RUN_STATUS = 3


class State(Enum):
    PASSED = "passed"
    RECORDED = "recorded"
    """It ran whole, and its findings are another project's."""
    FAILED = "FAILED"
    CUT_SHORT = "CUT SHORT"
    INCOMPLETE = "INCOMPLETE"
    NOT_RUN = "NOT RUN"


@dataclass(frozen=True)
class Outcome:
    state: State
    detail: str
    report: Report | None = None

    @property
    def is_good(self) -> bool:
        return self.state in (State.PASSED, State.RECORDED)


class Stopped(Exception):
    """Ends a check early."""

    def __init__(self, state: State, detail: str, report: Report | None = None) -> None:
        self.outcome = Outcome(state, detail, report)


def exit_status(outcomes: list[Outcome]) -> int:
    """As opdiff's own."""
    if any(each.state is State.FAILED for each in outcomes):
        return 1
    return 0 if all(each.is_good for each in outcomes) else NOT_RUN_STATUS


def findings(report: Report) -> list[Result]:
    return [result for result in report["results"] if result["verdict"] not in ("pass", "skip")]


def lacked_memory(result: Result) -> bool:
    """The worker's skip, or a Python backend's."""
    said = result.get("cause") == "too little memory" or "ran out of memory" in result["message"]
    return result["verdict"] == "skip" and said


def totals(report: Report) -> str:
    counts = Counter(result["verdict"] for result in report["results"])
    parts = [f"{count:,} {verdict}" for verdict, count in counts.most_common()]
    return ", ".join(parts + ([f"{report['not_run']:,} not run"] if report["not_run"] else []))


def judged(report: Report, expects_findings: bool = False) -> Outcome:
    """Of a run that came to its end."""
    for backend in report["environment"]["backends"].values():
        if reason := backend.get("unavailable"):
            return Outcome(State.NOT_RUN, reason, report)
    if findings(report) and not expects_findings:
        return Outcome(State.FAILED, totals(report), report)
    if shortfall := report["conclusion"]["shortfall"]:
        return Outcome(State.NOT_RUN, f"{shortfall}{': ' if report['results'] else ''}{totals(report)}", report)
    if lacking := sum(map(lacked_memory, report["results"])):
        return Outcome(State.INCOMPLETE, f"{totals(report)}; too little memory for {lacking}", report)
    return Outcome(State.RECORDED if findings(report) else State.PASSED, totals(report), report)
