"""The bound of a PyTorch reference, from both sides, on the functions of benchmarks/fused_functions.py.

It calls the ensemble here and not in a worker, which is ten times quicker.
"""

import os
import sys
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.usefixtures("warm")

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("OPDIFF_PROGRAM", ROOT / "build/opdiff")).resolve()
sys.path += [str(PROGRAM.parents[1] / "lib/opdiff/python"), str(ROOT / "benchmarks")]

from fused_functions import FUNCTIONS, in_one_kernel  # noqa: E402

from opdiff.recording.ensemble import Ensemble  # noqa: E402
from opdiff.recording.model import Model  # noqa: E402

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
HIDDEN_IN_BF16 = ("n-1", "unbiased", "eps")

torch.set_num_threads(1)  # On a busy machine, threads that spin for each other make these a hundred times slower.


def judge(fused, dtype, change=lambda x: x):
    """A function that says whether a kernel passes, forward and backward."""
    torch.manual_seed(0)
    inputs = [change(x).to(DTYPES[dtype]) if x.is_floating_point() else x for x in fused.inputs()]
    upstreams = [torch.randn_like(y) for y in in_one_kernel(fused.function, "")(*inputs)]

    def results(function):
        leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
        outputs = function(*leaves)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        wanted = [x for x in leaves if x.requires_grad]
        return [*outputs, *torch.autograd.grad(outputs, wanted, upstreams, materialize_grads=True)]

    def eager():
        return dict(enumerate(results(lambda *args: fused.function(*args, ""))))

    found = Ensemble(eager, Model(dtype, False, 0, False)).estimate(16)
    assert not found.defaulted and all(each.bounds.isfinite().all() for each in found.outputs.values())

    def passes(kernel):
        for y, exact in zip(results(kernel), found.outputs.values(), strict=True):
            half_ulp = (exact.values.abs() + exact.bounds).log2().floor().exp2() * torch.finfo(y.dtype).eps / 2
            if not ((y - exact.values).abs() <= exact.bounds + half_ulp).all():
                return False
        return True

    return passes, found


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_right_code_passes_and_slips_do_not(name, dtype):
    fused = FUNCTIONS[name]
    passes, found = judge(fused, dtype)
    assert passes(in_one_kernel(fused.function, ""))
    # On a CPU, PyTorch's own layer_norm and log_softmax round inside.
    assert not found.eager or (dtype == "bf16" and name in ("add_layer_norm", "divergence"))
    missed = [slip for slip in fused.slips if passes(in_one_kernel(fused.function, slip))]
    assert [slip for slip in missed if dtype == "f32" or slip not in HIDDEN_IN_BF16] == []


@pytest.mark.parametrize("change", [torch.abs, lambda x: x / 8 + 3, lambda x: torch.full_like(x, 0.03)])
@pytest.mark.parametrize("name", ["add_rms_norm", "gated_mlp", "attention"])
def test_errors_that_lean_one_way_are_allowed_for(name, change):
    for dtype in DTYPES:
        passes, found = judge(FUNCTIONS[name], dtype, change)
        assert passes(in_one_kernel(FUNCTIONS[name].function, "")) and not found.eager
