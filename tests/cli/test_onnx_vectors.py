"""ONNX's own node test vectors, as an outside check of the references and the judge."""

import json
import os
import subprocess
import sys

VECTORS = "/usr/share/libonnx-testdata/data/node"


def test_every_vector_that_applies_passes(opdiff):
    command = [sys.executable, opdiff.root / "scripts/onnx_cases.py", VECTORS, opdiff.folder]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(opdiff.root / "python")}, check=True)
    run = opdiff.run(opdiff.folder / "cases.json", "--backend", "recorded")
    assert set(run.verdicts.values()) == {"pass"}, run.stdout
    assert len(run.results) == len(json.loads((opdiff.folder / "cases.json").read_text())["cases"]) > 250
