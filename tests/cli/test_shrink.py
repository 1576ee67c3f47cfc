"""`opdiff shrink` on planted bugs, whose smallest failing cases are known."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.usefixtures("warm")

MATMUL = {"name": "m", "op": "matmul", "dtype": "f64", "inputs": {"input": [3, 21, 75], "other": [75, 9]}, "seed": 7}
LRN = {"name": "l", "op": "local_response_norm", "inputs": {"input": [3, 7, 5, 6]}, "attrs": {"size": 4, "alpha": 1}}
DECONV = {
    "name": "d",
    "op": "conv_transpose",
    "dtype": "f16",
    "inputs": {"input": {"shape": [2, 6, 5, 4], "layout": "channels_last"}, "weight": [6, 4, 3, 3], "bias": [8]},
    "attrs": {"groups": 2, "stride": 3, "padding": 1, "output_padding": 2},
    "backward": True,
}


def shrink(opdiff, case, backend, *arguments):
    run = opdiff("shrink", opdiff.write([case]), "--backend", backend, "--out", "small.json", *arguments)
    assert run.status == 0, run.stdout + run.stderr
    return json.loads((opdiff.folder / "small.json").read_text())["cases"][-1], run.stdout


def test_tied_sizes_fall_together_to_the_threshold(opdiff):
    small, text = shrink(opdiff, MATMUL, "faulty:unrolled-tail")
    assert (small["inputs"], small["dtype"]) == ({"input": [65], "other": [65]}, "f32")
    assert "Fails only with axis 0 of input at 65 (not 64)." in text
    assert opdiff.run("small.json", "--backend", "faulty:unrolled-tail").result["verdict"] == "drift"
    assert opdiff.run("small.json", "--backend", "cpu").result["verdict"] == "pass"


def test_only_the_arguments_that_matter_stay(opdiff):
    small, text = shrink(opdiff, DECONV, "faulty:no-output-padding")
    assert small["inputs"] == {"input": [1, 1, 1], "weight": [1, 1, 1]}
    assert small["attrs"] == {"stride": 2, "output_padding": 1}
    assert "backward" not in small
    assert "Fails only with output_padding 1." in text


def test_a_crash_keeps_the_least_of_its_layout(opdiff):
    case = LRN | {"inputs": {"input": {"shape": [3, 7, 5, 6], "layout": "channels_last", "offset": 3}}}
    small, text = shrink(opdiff, case, "faulty:lrn-abort")
    assert small["inputs"] == {"input": {"shape": [1, 1, 2], "strides": [4, 4, 2]}}
    assert "Fails only with input with the strides [4, 4, 2]" in text


def test_it_tells_a_size_that_is_large_enough_to_pass(opdiff):
    small, text = shrink(opdiff, LRN, "faulty:vector-overrun")
    assert small["inputs"] == {"input": [1, 1, 1]}
    assert "axis 1 of input at 1 (not 4)" in text


def test_a_timeout_shrinks_and_is_kept_in_the_file(opdiff):
    small, _ = shrink(opdiff, MATMUL | {"inputs": {"input": [9], "other": [9]}}, "faulty:hang", "--timeout", 0.3)
    assert (small["inputs"], small["timeout_s"]) == ({"input": [1], "other": [1]}, 0.3)


def test_given_values_are_cut_down_to_the_trigger(opdiff):
    values = [0.5] * 23 + ["nan"] + [0.25] * 16
    case = {"name": "m", "op": "maximum", "inputs": {"input": {"values": values}, "other": [40]}}
    small, _ = shrink(opdiff, case, "faulty:maximum-drops-nan")
    assert small["inputs"] == {"input": {"shape": [], "values": ["nan"]}, "other": []}


def test_an_invalid_case_stays_invalid(opdiff):
    case = MATMUL | {"inputs": {"input": [4, 7], "other": [9, 5]}, "expect": "reject"}
    small, _ = shrink(opdiff, case, "faulty:no-validation")
    assert (small["inputs"], small["expect"]) == ({"input": [2], "other": [1]}, "reject")


@pytest.mark.parametrize("arguments", [["--backend", "cpu"], ["--backend", "faulty:last-term", "--filter", "none"]])
def test_nothing_to_shrink_is_not_a_success(opdiff, arguments):
    assert opdiff("shrink", opdiff.write([MATMUL]), "--out", "small.json", *arguments).status == 3
    assert [path.name for path in opdiff.folder.iterdir()] == ["cases.json"]


def test_it_will_not_overwrite_its_input(opdiff):
    before = opdiff.write([MATMUL]).read_text()
    run = opdiff("shrink", "cases.json", "--backend", "faulty:last-term", "--out", "./cases.json")
    assert (run.status, (opdiff.folder / "cases.json").read_text()) == (2, before)


def test_a_pytorch_failure_gets_a_script_that_fails_alone(opdiff):
    # PyTorch is made wrong from outside, so that the test outlives any real bug.
    patch = "import torch\ntorch.nn.functional.silu = torch.nn.functional.relu\n"
    (opdiff.folder / "patch").mkdir()
    (opdiff.folder / "patch" / "sitecustomize.py").write_text(patch)
    case = {"name": "s", "op": "silu", "inputs": {"input": [3, 5]}, "backward": True}
    arguments = "shrink", opdiff.write([case]), "--backend", "torch:cpu", "--out", "small.json"
    patched = {**os.environ, "PYTHONPATH": str(opdiff.folder / "patch")}
    (opdiff.folder / "small.py").write_text("# The user's own.")
    run = opdiff(*arguments, env=patched)
    assert "Without opdiff: small-2.py" in run.stdout
    assert (opdiff.folder / "small.py").read_text() == "# The user's own."
    script = opdiff.folder / "small-2.py"
    assert "opdiff" not in script.read_text()
    done = subprocess.run([sys.executable, script], env=patched, capture_output=True, text=True, check=False)
    assert "AssertionError: Scalars are not close" in done.stderr
