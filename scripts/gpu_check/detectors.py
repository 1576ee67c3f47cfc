"""Whether the memory checks catch each fault that tests/plugins/unruly_gpu.cu plants, at the cost of just one case."""

import json

from .outcome import Outcome, State, judged
from .slot import Slot

# The plug-in spares a case of up to 100 elements.
SIZES = {"before": 98, "spoilt": 147, "after": 42}
# By fault: the verdict on the middle case, and words of its message.
FAULTS = {
    "overrun": ("memory", '1 element past the end of "output"'),
    "underrun": ("memory", '3001 elements before the start of "output"'),
    "lazy": ("memory", "was never written"),
    "scribble": ("memory", 'changed 1 element of the input "input"'),
    "fault": ("crash", "cudaErrorIllegalAddress"),
    "late-fault": ("crash", "the device faulted in `release`"),
    "stale": ("flaky", "memory that an earlier case was lent"),
}


def detectors(slot: Slot) -> Outcome:
    fill = {"kind": "uniform", "low": 1, "high": 2}
    cases = [
        {"name": name, "op": "relu", "inputs": {"input": {"shape": [size], "fill": fill}}}
        for name, size in SIZES.items()
    ]
    missed = []
    for fault, (verdict, words) in FAULTS.items():
        # This fault spoils every case but a worker's first, whatever its size.
        chosen = [cases[2], cases[2] | {"name": "later"}] if fault == "stale" else cases
        (file := slot.folder / f"{fault}.json").write_text(json.dumps({"version": 1, "cases": chosen}))
        report = slot.run(file, "--backend", f"{slot.installation.places['plugins']}/unruly_gpu.so:{fault}", name=fault)
        if (outcome := judged(report)).state is State.NOT_RUN:
            return outcome
        found = [result["verdict"] for result in report["results"]]
        if found != ["pass", verdict, "pass"][: len(chosen)] or words not in report["results"][1]["message"]:
            missed.append(f"{fault} gave {', '.join(found)}")
    if missed:
        return Outcome(State.FAILED, "; ".join(missed))
    return Outcome(State.PASSED, f"all {len(FAULTS)} planted faults were caught")
