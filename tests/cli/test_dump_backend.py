"""`opdiff dump --backend`."""

import numpy as np
import pytest

MATMUL = {"name": "m", "op": "matmul", "dtype": "bf16", "inputs": {"input": [3, 4], "other": [4, 5]}, "backward": True}


@pytest.mark.parametrize(("backend", "verdict"), [("cpu", "pass"), ("faulty:last-term", "drift")])
def test_what_is_saved_gets_the_backends_own_verdict(opdiff, backend, verdict):
    assert opdiff("dump", opdiff.write([MATMUL]), "--backend", backend, "--out", "out").status == 0
    recorded = {name: f"out/m/recorded_{name}.npy" for name in ("output", "grad_input", "grad_other")}
    assert np.load(opdiff.folder / recorded["output"]).shape == (3, 5)
    live, replayed = (
        opdiff.run(MATMUL | {"recorded": recorded}, "--backend", each).result for each in (backend, "recorded")
    )
    assert (replayed["verdict"], replayed["outputs"]) == (verdict, live["outputs"])


def test_what_did_not_run_is_not_saved(opdiff):
    cases = opdiff.write([MATMUL])
    assert opdiff("dump", cases, "--backend", "no-such.so", "--out", "out").status == 3
    assert "m is not recorded" in opdiff("dump", cases, "--backend", "recorded", "--out", "out").stdout
    assert list(opdiff.folder.glob("out/m/recorded_*")) == []
