"""Tiles of a few dozen elements take small cases through the code that otherwise only huge ones reach."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_smoke_suite_passes_in_small_tiles(tmp_path):
    small = sorted((ROOT / "cases/smoke").glob("*.json"))  # Those in its folder `tiled` would take a minute.
    command = [ROOT / "build/opdiff", "run", *small, "--backend", "cpu:small-tiles", "--report", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    assert {result["verdict"] for result in results} == {"pass"}
