"""`smoke` catches slips that show only past a kernel's first tile, in kernels that take one form and only 16 bits."""

import pytest

pytestmark = pytest.mark.usefixtures("warm")

# Each with one of the cases that show it.
SLIPS = {
    "finite-infinity": "attention-flash-low-scores[dtype=bf16,mask=causal]",
    "mask-never-advances": "attention-flash-masks[dtype=bf16,mask=bias]",
    "masked-first-tile": "attention-flash-masks[dtype=bf16,mask=left-padded]",
    "masked-first-block": "softmax-logits[dtype=bf16,form=long,op=softmax]",
    "gradient-of-one-block": "softmax-rows[dtype=bf16,op=softmax,size=3x8200]",
    "last-group-is-whole": "matmul-tiled[dtype=bf16,form=taller]",
    "16-bit-row": "embedding-tokens[dtype=bf16,form=far]",
}


def run_smoke(opdiff, slip, *filters):
    backend = opdiff.root / "tests/support/tiled_kernels.py"
    filters = [f"--filter={each}" for each in filters]
    return opdiff.run(opdiff.root / "cases/smoke", *filters, "--backend", backend, env={"BUG": slip})


def test_the_right_kernels_pass(opdiff):
    run = run_smoke(opdiff, "", "*dtype=bf16*")
    assert run.status == 0, run.stdout
    checked = {each["case"] for each in run.results if each["outputs"] and each["outputs"][0]["checked"] > 0}
    assert set(SLIPS.values()) <= checked


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_caught(opdiff, slip):
    assert run_smoke(opdiff, slip, SLIPS[slip]).result["verdict"] in ("drift", "memory")
