#!/usr/bin/env python3
"""Times large cases to a verdict, and at a tenth of their size, with the runner's share of time and memory."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from built import CASES, PROGRAM


@dataclass
class Measurement:
    verdict: str
    checked: int
    seconds: float
    runner_cpu_seconds: float
    runner_peak_mib: float


def measure(case: dict[str, Any], options: list[str]) -> Measurement:
    """The runner does nothing but the reference and the comparison, so its own processor time is theirs."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "case.json")
        file.write_text(json.dumps({"version": 1, "cases": [case]}))
        command = [str(PROGRAM), "run", str(file), "--report", folder, *options]
        start = time.monotonic()
        peak_kib = 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as runner:
            process = Path("/proc", str(runner.pid))
            # Left unreaped, since the figures that wait() gives include the workers'.
            while os.waitid(os.P_PID, runner.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
                for line in (process / "status").read_text().splitlines():
                    if line.startswith("VmHWM"):
                        peak_kib = int(line.split()[1])
                time.sleep(0.01)
            seconds = time.monotonic() - start
            user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        results = json.loads(Path(folder, "report.json").read_text())["results"]
    if not results:
        raise SystemExit("the backend cannot run here")
    checked = sum(output["checked"] for output in results[0]["outputs"])
    cpu_seconds = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return Measurement(results[0]["verdict"], checked, seconds, cpu_seconds, peak_kib / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--case", default="spatial-transformer-past-2^32", help="one of cases/large/founding.json")
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    cases = {case["name"]: case for case in json.loads((CASES / "large/founding.json").read_text())["cases"]}
    if arguments.case not in cases:
        parser.error(f"--case is one of {', '.join(cases)}")
    case = cases[arguments.case]
    channels = case["inputs"]["input"][1]

    print("| size | verdict | elements checked | to a verdict | runner's CPU time | runner's peak memory |")
    print("|---|---|---|---|---|---|")
    for divisor in (10, 1):
        case["inputs"]["input"][1] = f"({channels})/{divisor}"
        found = measure(case, ["--backend", arguments.backend, *(["--full"] if arguments.full else [])])
        print(
            f"| {'whole' if divisor == 1 else 'a tenth'} | {found.verdict} | {found.checked:,} | {found.seconds:.1f} s "
            f"| {found.runner_cpu_seconds:.1f} s | {found.runner_peak_mib:.0f} MiB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
