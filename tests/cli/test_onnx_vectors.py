"""ONNX's own node test vectors, as an outside check of the references and the judge."""

import json
import os
import subprocess
import sys
from collections import Counter

VECTORS = "/usr/share/libonnx-testdata/data/node"


def passing_vectors(opdiff, vectors):
    command = [sys.executable, opdiff.root / "scripts/onnx_cases.py", vectors, opdiff.folder]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(opdiff.root / "python")}, check=True)
    run = opdiff.run(opdiff.folder / "cases.json", "--backend", "recorded")
    assert set(run.verdicts.values()) == {"pass"}, run.stdout
    assert len(run.results) == len(json.loads((opdiff.folder / "cases.json").read_text())["cases"])
    return Counter(result["op"] for result in run.results)


def test_every_vector_that_applies_passes(opdiff):
    ops = passing_vectors(opdiff, VECTORS)
    assert ops.total() > 250
    assert ops >= Counter(sin=2, cos=2, neg=2, int_matmul=1, int_conv=3)


def test_the_generated_vectors_of_newer_ops_pass(opdiff):
    ops = passing_vectors(opdiff, "generated")
    assert ops >= Counter(rms_norm=19, rotary_embedding=8, swiglu=3, cast=44, quantize=8, dequantize=10)
    assert ops["scaled_dot_product_attention"] >= 93
