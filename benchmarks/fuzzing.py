#!/usr/bin/env python3
"""For each planted bug that needs no large tensor: the cost of finding it from nothing, and how far it shrinks."""

import argparse
import json
import math
import re
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from built import PROGRAM

# No case that shows the bug has fewer input elements, by the op's contract and the defect's code. For a bug that is
# not listed, the bound is 1. A bound that is too low makes the shrinker look worse, and never better.
AT_LEAST = {
    2: """no-output-padding gemm-flag last-term dirty-output silent-tf32 half-accumulator
        float-accumulator skips-zeros hang stale-cache lrn-abort short-workspace max-pool-ties truncated-store
        maximum-drops-nan""",
    3: "corners-in-backward no-bias-gradient ignores-strides zero-stride clobbers-input late-bias half-coordinates",
    4: "reflection-as-border",
    5: "causal-off-by-one colliding-writes",
    6: "column-major",
    7: "theta-gradient-shape",
    18: "tile-count",
    66: "unrolled-tail",
    516: "one-element",
    65536: "grid-limit launch-fails",
}


def opdiff(*arguments: object) -> tuple[str, float]:
    """Its output, and the processor seconds of the runner and its workers."""

    def spent() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    before = spent()
    done = subprocess.run([str(PROGRAM), *map(str, arguments)], capture_output=True, text=True, check=False)
    return done.stdout, spent() - before


def planted_bugs() -> dict[str, list[str]]:
    """With their ops."""
    (faulty,) = json.loads(opdiff("list", "backends", "--backend", "faulty", "--json")[0])
    return {name: bug["ops"] for name, bug in faulty["planted_bugs"].items() if not bug["large"]}


def size_of(case: dict[str, Any]) -> int:
    given = (each for name, each in case["inputs"].items() if name != "grad_output")
    shapes = (each if isinstance(each, list) else each["shape"] for each in given)
    return sum(math.prod(max(size, 1) for size in shape) for shape in shapes)


def measure(bug: str, ops: list[str], search: list[object], folder: Path) -> list[object]:
    backend = ["--backend", f"faulty:{bug}", *(["--timeout", 1] if bug == "hang" else [])]
    chosen = [f"--op={op}" for op in ops]
    text, seconds = opdiff("fuzz", *backend, *chosen, *search, "--findings", 1, "--no-shrink", "--out", folder)
    if not (found := re.search(r"Case (\d+) gives", text)):
        return ["MISSED", f"{seconds:.1f}", "", "", ""]
    text, _ = opdiff("shrink", folder, *backend, "--out", folder / "shrunk")
    runs = re.search(r"Shrunk in (\d+) run", text)
    size = size_of(json.loads((folder / "shrunk").read_text())["cases"][-1])
    bound = next((bound for bound, bugs in AT_LEAST.items() if bug in bugs.split()), 1)
    return [found[1], f"{seconds:.1f}", runs[1] if runs else "NOT SHRUNK", size, bound]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", help="the default is all")
    parser.add_argument("--seed", default=0)
    parser.add_argument("--cases", default=50000, help="after this many, a bug is missed")
    parser.add_argument("--own-ops", action="store_true", help="search only the ops that have the bug")
    arguments = parser.parse_args()
    search = ["--seed", arguments.seed, "--cases", arguments.cases]
    print("| bug | cases to find | CPU seconds | runs to shrink | shrunk size | lower bound |\n" + "|---" * 6 + "|")
    planted = planted_bugs()
    for bug in arguments.bugs or planted:
        with tempfile.TemporaryDirectory() as folder:
            cells = measure(bug, planted[bug] if arguments.own_ops else [], search, Path(folder))
        print("|", " | ".join(map(str, [bug, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
