#!/usr/bin/env python3
"""Reproduces the tables of docs/performance.md, each beside PyTorch in the same run. Use an otherwise idle machine."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import large
from built import CASES, HERE, PROGRAM

CANNOT_RUN = 3
try:
    import torch_peer
except ModuleNotFoundError as error:
    print(f"{sys.executable} has no module {error.name}", file=sys.stderr)
    sys.exit(CANNOT_RUN)

Case = torch_peer.Case
MODELS = ("alexnet", "gpt2", "llama", "resnet50")  # Each in its own dtype and layout, with no sweep.
CONTRACTIONS = ("conv", "linear", "matmul", "scaled_dot_product_attention")
Result = dict[str, Any]
failures: list[str] = []


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *cells: str) -> None:
    print(f"\n## {title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def cases_in(*files: Path) -> list[Case]:
    return [case for file in files for case in json.loads(file.read_text())["cases"]]


def opdiff(verb: str, cases: list[Case], *options: str) -> tuple[list[Result], float]:
    """Its results, and its time from start to exit, the reports included. A finding costs only its own figures."""
    torch_peer.spare_gpu()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cases.json")
        file.write_text(json.dumps({"version": 1, "cases": cases}))
        start = time.perf_counter()
        done = subprocess.run([PROGRAM, verb, file, "--report", folder, *options], capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            print(done.stdout + done.stderr, file=sys.stderr)
            failures.append(f"`opdiff {verb}` ended with status {done.returncode}")
        if not Path(folder, "report.json").exists():
            raise SystemExit(failures[-1])
        return json.loads(Path(folder, "report.json").read_text())["results"], seconds


def small_cases(device: str, scale: float) -> None:
    heading(
        "Small cases, a second", "cases", "opdiff", f"with `--jobs {(jobs := len(os.sched_getaffinity(0)))}`", "PyTorch"
    )
    unfolds = [
        {
            "name": str(i),
            "op": "im2col",
            "inputs": {"input": [2, 3, 8 + i % 7, 9]},
            "attrs": {"kernel_size": 3},
            "seed": i,
        }
        for i in range(round(20_000 * scale))
    ]
    with tempfile.TemporaryDirectory() as folder:
        drawn = Path(folder, "drawn.json")
        command = [str(PROGRAM), "generate", "--cases", str(round(12_000 * scale)), "--out", str(drawn)]
        subprocess.run(command, check=True, capture_output=True)
        random = cases_in(drawn)
    for title, cases in (("im2col of [2, 3, 8 to 14, 9]", unfolds), ("random, of every op", random)):
        rates = [len(cases) / opdiff("run", cases, "--backend", device, f"--jobs={each}")[1] for each in (1, jobs)]
        peer = f"{len(cases) / torch_peer.loop_seconds(cases, device):,.0f}" if cases is unfolds else ""
        row(title, *(f"{rate:,.0f}" for rate in rates), peer)


def models(device: str, scale: float) -> None:
    cases = cases_in(*(CASES / f"models/{model}.json" for model in MODELS))
    cases = cases[:: round(1 / scale)]
    runs = [opdiff("run", cases, "--backend", device, "--full")[0] for _ in range(2)]
    heading("Layers, to a verdict", "case", "opdiff, ms", "PyTorch, ms", "ratio")
    groups: dict[str, list[tuple[float, float, float]]] = {}
    for case, *results in zip(cases, *runs, strict=True):
        if any(output["checked"] != output["elements"] for output in results[0]["outputs"]):
            failures.append(f"{case['name']} was not checked whole")
            continue
        ours = min(result["seconds"] for result in results)
        theirs, making = torch_peer.verdict_seconds(case, device)
        kind = "contractions" if case["op"] in CONTRACTIONS else "memory-bound"
        groups.setdefault(kind, []).append((ours, theirs, making))
        row(case["name"], f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{ours / theirs:.2f}")
    columns = "opdiff", "PyTorch", "ratio", "median layer", "target", "layers that meet it", "ratio with its inputs"
    heading("Layers, by kind", "layers", *columns)
    for kind, times in groups.items():
        target = 1.5 if kind == "contractions" else 0.5
        ratios = [ours / theirs for ours, theirs, _ in times]
        ours, theirs, making = map(sum, zip(*times, strict=True))
        totals = f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"
        met = f"{sum(ratio <= target for ratio in ratios)} of {len(ratios)}"
        row(kind, *totals, f"{statistics.median(ratios):.2f}", target, met, f"{ours / (theirs + making):.2f}")


def huge_case(device: str, scale: float) -> None:
    """A host seldom has room for both sides of 2^32, so `cpu` takes an eighth."""
    elements = round(2 ** (32 if device == "cuda" else 29) * scale) + 5
    heading("tanh, with every element checked", "elements", "opdiff", "its runner's memory", "PyTorch", "sooner by")
    torch_peer.spare_gpu()
    ours = large.measure(
        {"name": "tanh", "op": "tanh", "inputs": {"input": [elements]}}, ["--backend", device, "--full"]
    )
    if (ours.verdict, ours.checked) != ("pass", elements):
        raise SystemExit(f"the verdict is {ours.verdict}, with {ours.checked} elements checked")
    theirs = torch_peer.tanh_seconds(elements, device)
    times = f"{ours.seconds:.1f} s", f"{ours.runner_peak_mib:.0f} MiB", f"{theirs:.1f} s"
    row(f"{elements:,}", *times, f"{theirs / ours.seconds:.1f}x")


def gpu_targets(case: Case, own: Result, library: Result | None, peer: float) -> dict[str, bool]:
    if case["op"] == "conv":
        return {"cudnn within 5%": library is not None and library["median_s"] <= 1.05 * peer}
    if case["op"] in CONTRACTIONS:
        return {"within 5%": own["median_s"] <= 1.05 * peer} if case["op"] in ("matmul", "linear") else {}
    targets = {"0.9x PyTorch": 0.9 * own["median_s"] <= peer}
    if "share" not in own:
        return targets  # The peaks could not be measured.
    if "memory-bound" in case.get("tags", []):
        targets["80% of copy"] = own["share"] >= 0.8
    if own["limit"] == "copy" and own["bytes"] / peer < own["peak"] / 2:
        targets["2x PyTorch"] = 2 * own["median_s"] <= peer
    return targets


def kernels(device: str, scale: float) -> None:
    cases = cases_in(HERE / "kernels.json")[:: round(1 / scale)]
    for case in cases:
        case["sizes"] = {name: size * (8 if device == "cuda" else 1) for name, size in case["sizes"].items()}
    library = "cudnn" if device == "cuda" else "onednn"
    results, _ = opdiff("bench", cases, "--backend", device, "--backend", library, "--strict")
    torch_peer.use_full_precision()
    columns = f"`{device}`, ms", "of its peak", f"`{library}`, ms", "PyTorch, ms", f"`{device}` over PyTorch"
    heading("Kernels", "case", "pass", *columns, *(["targets"] if device == "cuda" else []))
    for case in cases:
        try:
            peers = torch_peer.Peer(case, device).kernel_seconds()
        except RuntimeError as error:
            failures.append(f"PyTorch failed on {case['name']}: {str(error).splitlines()[0]}")
            continue
        for name, peer in peers.items():
            own, other = (quickest(results, case["name"], backend, name) for backend in (device, library))
            if own is None:
                failures.append(f"{device} has no time for the {name} pass of {case['name']}")
            else:
                row(case["name"], name, *kernel_cells(case, own, other, peer, device))


def kernel_cells(case: Case, own: Result, library: Result | None, peer: float, device: str) -> list[str]:
    cells = [
        f"{own['median_s'] * 1e3:.3g}",
        f"{own['share']:.0%} of {own['limit']}" if "share" in own else "not measured",
        f"{library['median_s'] * 1e3:.3g}" if library else "",
        f"{peer * 1e3:.3g}",
        f"{own['median_s'] / peer:.2f}",
    ]
    if device == "cuda":
        targets = gpu_targets(case, own, library, peer).items()
        cells.append(", ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets))
    return cells


def quickest(results: list[Result], case: str, backend: str, name: str) -> Result | None:
    """Among the backend's variants."""
    own = (result for result in results if (result["case"], result["backend"]) == (case, backend))
    timings = (timing for result in own for timing in result.get("timings", []) if timing["pass"] == name)
    return min(timings, key=lambda timing: timing["median_s"], default=None)


def main() -> None:
    tables = {"small": small_cases, "models": models, "huge": huge_case, "kernels": kernels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--table", choices=tables, action="append", help="may be repeated; the default is all")
    parser.add_argument("--scale", type=float, default=1, help="a share of the work, for a quick trial")
    arguments = parser.parse_args()
    if not 0 < arguments.scale <= 1:
        parser.error("--scale must be above 0, and at most 1")
    if arguments.device == "cuda" and not torch_peer.has_gpu():
        parser.exit(CANNOT_RUN, "PyTorch finds no GPU\n")
    for name in arguments.table or tables:
        tables[name](arguments.device, arguments.scale)
    if failures:
        raise SystemExit("; ".join(failures))


if __name__ == "__main__":
    main()
