"""Measures the memory of a run of 100,000 cases, and the time that a report of 50,000 results takes to open.

usage: python benchmarks/scale.py

It needs playwright and chromium. The page is set beside a peer, in the same browser: a page that only parses the same
data. The reports of 50,000 repeat one real result: a pass, or a finding with a full heat map.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from built import PROGRAM
from playwright.sync_api import Browser, sync_playwright

# Resolves once the browser has drawn a frame.
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def measure(label: str, *arguments: str) -> None:
    """Runs opdiff, and prints the peak memory of the largest of its processes."""
    process = subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{label}: opdiff could not finish")
    print(f"{label}: {usage.ru_maxrss / 1024:.0f} MiB, {usage.ru_utime + usage.ru_stime:.0f} CPU s", flush=True)


def write_passing_cases(count: int) -> None:
    with open("passing.json", "w") as file:
        file.write('{"version": 1, "cases": [')
        for index in range(count):
            case = {
                "name": f"case-{index}",
                "op": "matmul",
                "inputs": {"input": [2, 3], "other": [3, 2]},
                "seed": index,
            }
            file.write(("," if index else "") + json.dumps(case) + "\n")
        file.write("]}")


def write_repeated_result(backend: str, count: int) -> None:
    case = {"name": "one", "op": "matmul", "inputs": {"input": [32, 3], "other": [3, 32]}}
    Path("one.json").write_text(json.dumps({"version": 1, "cases": [case]}))
    subprocess.run([PROGRAM, "run", "one.json", "--backend", backend, "--report", "one"], capture_output=True)
    report = json.loads(Path("one/report.json").read_text())
    (result,) = report.pop("results")
    del result["case"]
    members = json.dumps(result).removeprefix("{")
    with open("repeated.json", "w") as file:
        file.write(json.dumps(report).removesuffix("}") + ', "results": [')
        file.writelines(f'{"," if index else ""}{{"case": "case-{index}", {members}' for index in range(count))
        file.write("]}")


def seconds_to_open(browser: Browser, path: Path) -> float:
    """The processor time of all the renderer's threads until the first frame, which other load changes little."""
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")
    page.goto(path.resolve().as_uri(), timeout=0)
    page.evaluate(DRAWN)
    metrics = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
    page.close()
    return float(metrics["ProcessTime"])


def time_page(browser: Browser, folder: Path) -> None:
    page, peer = folder / "index.html", folder / "peer.html"
    data = page.read_text().rpartition("<script>")[0]
    peer.write_text(data + '<script>JSON.parse(document.getElementById("report").textContent)</script>')
    times = [[seconds_to_open(browser, path) for path in (page, peer)] for _ in range(3)]
    ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"open 50,000 {folder} ({len(data) >> 20} MiB): {ours:.2f} CPU s, {ours / theirs:.2f} times the parse alone")


def main() -> None:
    write_passing_cases(100_000)
    measure("run 100,000 cases", "run", "passing.json", "--backend", "cpu", "--report", "whole")
    measure("diff two reports of 100,000 results", "diff", "whole", "whole")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for folder, backend in (("passes", "cpu"), ("findings", "faulty:last-term")):
            write_repeated_result(backend, 50_000)
            measure(f"merge 50,000 {folder}", "merge", "repeated.json", "--report", folder)
            time_page(browser, Path(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
