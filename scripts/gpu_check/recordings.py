"""Saves what a backend computes for kernels.json, as a case file for the `recorded` backend."""

import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

from .checks import Action
from .installation import HERE
from .outcome import Outcome, Result, State, judged
from .slot import Slot

KERNELS = HERE / "kernels.json"
PREFIX = "recorded_"


def kept(file: Path, folder: Path) -> str:
    """Under a name from its contents, so that folders of recordings can be poured together."""
    contents = file.read_bytes()
    name = f"data/{hashlib.sha256(contents).hexdigest()[:10]}.npy"
    (folder / "data").mkdir(exist_ok=True)
    (folder / name).write_bytes(contents)
    return name


def recorded_case(result: Result, outputs: dict[str, str], device: str) -> dict[str, Any]:
    """Its inputs need no files, since a fill has the same bits everywhere."""
    stem = result["case"].partition("[")[0]
    (case,) = (each for each in json.loads(KERNELS.read_text())["cases"] if each["name"] == stem)
    return {key: value for key, value in case.items() if key != "sweep"} | {
        "name": f"{result['backend']}-{stem}-{result['dtype']}",
        "note": f"{device}; {result['algorithm']}".removesuffix("; "),
        "dtype": result["dtype"],
        "allow": result["allowed"],
        "recorded": outputs,
    }


def recordings(backend: str) -> Action:
    def action(slot: Slot) -> Outcome:
        report = slot.run(KERNELS, "--backend", backend)
        if (live := judged(report)).state is State.NOT_RUN:
            return live
        device = report["environment"]["backends"][backend]["device"]
        cases = []
        with tempfile.TemporaryDirectory() as dumped:
            if slot.execute(slot.installation.program, "dump", KERNELS, "--backend", backend, "--out", dumped) != 0:
                return Outcome(State.FAILED, slot.last_words(), report)
            for result in report["results"]:
                files = sorted(Path(dumped, result["case"]).glob(f"{PREFIX}*.npy"))
                if outputs := {file.stem.removeprefix(PREFIX): kept(file, slot.folder) for file in files}:
                    cases.append(recorded_case(result, outputs, device))
        lines = ",\n".join(map(json.dumps, cases))
        (file := slot.folder / f"{backend}.json").write_text(f'{{"version": 1, "cases": [\n{lines}\n]}}\n')
        if not live.is_good:
            return live
        replayed = judged(slot.run(file, "--backend", "recorded", name="replayed"))
        if replayed.is_good and len(cases) == report["summary"]["pass"]:
            return Outcome(State.PASSED, f"{len(cases)} cases saved, which pass again on `recorded`", report)
        return Outcome(State.FAILED, f"{live.detail}, but from the saved outputs {replayed.detail}", report)

    return action
