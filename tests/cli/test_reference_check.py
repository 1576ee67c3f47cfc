"""opdiff.check with a PyTorch reference, called as a user's tests call it."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

PROGRAM = Path(os.environ.get("OPDIFF_PROGRAM", Path(__file__).parents[2] / "build/opdiff")).resolve()
sys.path.append(str(PROGRAM.parents[1] / "lib/opdiff/python"))

from opdiff import CheckFailed, check, warm  # noqa: E402

torch.set_num_threads(1)  # On a busy machine, threads spin for each other.
TABLE = torch.randn(16)


@pytest.fixture(autouse=True)
def seeded_and_tidy(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def randn(*shape, dtype=torch.float32, grad=False):
    return torch.randn(shape).to(dtype).requires_grad_(grad)


def failure(*args, **kwargs):
    with pytest.raises(CheckFailed) as caught:
        check(*args, **kwargs)
    return caught.value


def verdicts(report):
    return {each["case"]: each["verdict"] for each in report.results}


def checked(report):
    return {each["name"]: each["checked"] for each in report.results[0]["outputs"]}


def add_rms_norm(x, residual, weight, eps):
    total = x + residual
    wide = total.float()
    return weight * (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)).to(x.dtype), total


def fused_norm(x, residual, weight, eps):
    total = x.float() + residual.float()
    scale = (total * total).sum(-1, keepdim=True).div(x.shape[-1]).add(eps).sqrt()
    return (total / scale * weight.float()).to(x.dtype), total.to(x.dtype)


def norm_args(dtype=torch.bfloat16):
    return (*(randn(*shape, dtype=dtype, grad=True) for shape in [(6, 64), (6, 64), (64,)]), 1e-6)


def test_a_fused_kernel_passes_forward_and_backward_and_leaves_nothing(tmp_path):
    report = check(fused_norm, reference=add_rms_norm, args=norm_args())
    assert checked(report) == {"output": 384, "output_1": 384, "grad_x": 384, "grad_residual": 384, "grad_weight": 64}
    assert list(tmp_path.iterdir()) == []


def test_a_gradient_that_misses_the_second_output_drifts_and_reproduces():
    def kernel(*args):
        y, total = fused_norm(*args)
        return y, total.detach()

    error = failure(kernel, reference=add_rms_norm, args=norm_args())
    assert "grad_x" in error.report.results[0]["message"]
    again = subprocess.run(
        re.search(r"reproduce: (.*)", str(error))[1],
        shell=True,
        cwd="/",
        env={**os.environ, **warm.Parent.variables()},
        capture_output=True,
    )
    assert again.returncode == 1 and b"drift" in again.stdout


def test_varying_finds_what_the_example_hides():
    def kernel(x, residual, weight, eps):
        y, total = fused_norm(
            x, residual.as_strided(x.shape, (x.shape[1], 1)) if x.stride(1) != 1 else residual, weight, eps
        )
        return (y.index_fill(1, torch.tensor([32]), 0) if x.shape[1] == 129 else y), total

    args = [each.detach() if torch.is_tensor(each) else each for each in norm_args(torch.float32)]
    check(kernel, reference=add_rms_norm, args=args)
    found = verdicts(failure(kernel, reference=add_rms_norm, args=args, vary={"n": 64}).report)
    assert {case for case in found if found[case] != "pass"} == {"n=129", "transposed"}
    assert {"n=1", "n=63", "padded", "misaligned", "constant"} < found.keys()


def test_f32_shows_an_eps_that_bf16_hides():
    def kernel(x, residual, weight, eps):
        return fused_norm(x, residual, weight, 1e-4)

    error = failure(kernel, reference=add_rms_norm, args=norm_args(), vary={}, flags=["--filter", "example*"])
    assert verdicts(error.report) == {"example": "pass", "example-f32": "drift"}


def test_varied_indices_stay_in_range_and_sizes_stay_valid():
    def loss(logits, target):
        a, b = logits.unflatten(-1, (2, -1)).unbind(-2)
        return F.cross_entropy(torch.cat([b, a], -1), target)

    args = randn(5, 40, grad=True), torch.tensor([39, 0, 7, -100, 3])
    found = verdicts(check(loss, reference=loss, args=args, vary={"classes": 40}, flags=["--filter", "classes*"]))
    assert found == dict.fromkeys(["classes=2", "classes=8", "classes=34", "classes=130", "classes=42"], "pass")


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = nn.Linear(16, 8), nn.BatchNorm1d(8)

    def forward(self, x, *, scale=1.0):
        return {"x": self.norm(self.linear(x)).sin() * scale, "sum": x.sum()}


class Frozen(Block):
    def forward(self, x, *, scale=1.0):
        y = F.linear(x, self.linear.weight.detach(), self.linear.bias)
        return {"x": self.norm(y).sin() * scale, "sum": x.sum()}


def test_modules_have_their_weights_gradients_and_buffers_checked():
    reference, kernel, frozen = Block(), Block(), Frozen()
    reference.linear.bias.requires_grad_(False)  # The norm cancels it.
    for each in (kernel, frozen):
        each.load_state_dict(reference.state_dict())
    call = {"reference": reference, "args": randn(12, 16), "kwargs": {"scale": 2.0}}
    assert {"output_x", "sum", "grad_linear_weight", "norm_running_var"} < checked(check(kernel, **call)).keys()
    assert "grad_linear_weight" in failure(frozen, **call).report.results[0]["message"]
    assert reference.norm.num_batches_tracked == 0 and reference.linear.weight.grad is None


def test_a_function_may_hold_a_modules_weights_or_a_global():
    layer = nn.Linear(16, 4)
    report = check(
        lambda x: (x * TABLE) @ layer.weight.T + layer.bias, reference=lambda x: layer(scaled(x)), args=randn(3, 16)
    )
    assert checked(report) == {"output": 12, "grad_weight": 64, "grad_bias": 4}
    with pytest.warns(UserWarning, match="nothing equal to the reference's weight, bias"):
        failure(nn.Linear(16, 4), reference=layer, args=randn(3, 16))


def scaled(x):
    return x * TABLE


def test_layouts_and_dtypes_reach_the_kernel():
    x, rows = randn(9, 12, dtype=torch.float16)[1:, 1::2].T, torch.tensor([2, 0], dtype=torch.int32)
    args = [x, randn(8, dtype=torch.float64).expand(6, 8)], rows, torch.rand(2, 8) > 0.5, torch.tensor(0.5)

    def reference(pair, rows, mask, scale):
        return ((pair[0] * pair[1])[rows] * scale).masked_fill(mask, 0), None, mask.sum(1)

    def kernel(pair, *rest):
        assert (pair[0].stride(), pair[0].data_ptr() % 256, pair[1].stride()) == ((2, 12), 26, (0, 1))
        return reference(pair, *rest)

    assert checked(check(kernel, reference=reference, args=args)) == {"output": 16, "output_2": 2}


def test_an_input_changes_only_where_the_reference_or_the_user_says():
    def in_place(x, residual):
        return residual.add_(x) * 2

    def pure(x, residual):
        return (residual + x) * 2

    args = randn(4, 8, grad=True), randn(4, 8)
    assert "residual" in checked(check(in_place, reference=in_place, args=args))
    assert verdicts(failure(pure, reference=in_place, args=args).report) == {"example": "drift"}
    assert verdicts(failure(in_place, reference=pure, args=args).report) == {"example": "memory"}
    check(in_place, reference=pure, args=args, overwrites="residual")


def test_an_updated_integer_is_judged_even_in_inference_mode():
    def count(counts, x, step=1):
        counts += (x > 0).sum(1) * step
        return -x

    with torch.inference_mode():
        args = torch.tensor([1, 3]), randn(2, 40)
        assert checked(check(count, reference=count, args=args)) == {"output": 80, "updated_counts": 2}
        assert "updated_counts" in str(failure(lambda *args: count(*args, 2), reference=count, args=args))


def test_a_shortcut_must_be_declared():
    def cut(x):
        return (x.view(torch.int32) & -8192).view(torch.float32)

    call = {"reference": lambda a, b: (a @ b).relu(), "args": (randn(16, 40), randn(40, 16))}
    assert failure(lambda a, b: (cut(a) @ cut(b)).relu(), **call).report.results[0]["needs"] == ["tf32"]
    check(lambda a, b: (cut(a) @ cut(b)).relu(), declares="tf32", **call)


def test_a_factor_in_16_bits_needs_half_operands():
    def reference(x, w):
        return (x.float().exp() @ w.float()).to(x.dtype)

    call = {"reference": reference, "args": (randn(16, 40, dtype=torch.bfloat16), randn(40, 16, dtype=torch.bfloat16))}
    assert failure(lambda x, w: x.exp() @ w, **call).report.results[0]["needs"][0] == "half_operands"
    check(lambda x, w: x.exp() @ w, declares="half_operands", **call)


def test_ties_may_go_either_way_but_indices_must_be_distinct():
    def from_the_end(x):
        values, indices = x.flip(-1).sort(stable=True, descending=True)
        return values[:, :3], x.shape[-1] - 1 - indices[:, :3]

    def repeats(x):
        values, indices = x.topk(3)
        return values, torch.where(values == values[:, :1], indices[:, :1], indices)

    x = torch.randint(0, 3, (8, 12)).float()
    assert not torch.equal(from_the_end(x)[1], x.topk(3)[1])
    check(from_the_end, reference=lambda x: x.topk(3), args=x)
    assert '"output_1"' in str(failure(repeats, reference=lambda x: x.topk(3), args=x))


def test_a_cast_to_8_bits_is_meaning_and_may_flip_only_at_a_boundary():
    fp8 = torch.float8_e4m3fn
    x = torch.cat([randn(4000) * 20, torch.tensor([8.5, 9.5])])
    check(lambda x: x.to(fp8), reference=lambda x: x.to(fp8), args=x)
    failure(lambda x: (x * (1 + 2**-20)).to(fp8), reference=lambda x: x.to(fp8), args=x)
    failure(lambda x: x.clone(), reference=lambda x: x.to(fp8).float(), args=x)
    halves = (torch.arange(2000) + 0.5) * 0.7
    assert not torch.equal((halves / 0.7).round(), (halves * (1 / 0.7)).round())
    check(lambda x: (x * (1 / 0.7)).round().int(), reference=lambda x: (x / 0.7).round().int(), args=halves)


def test_whole_numbers_stay_exact_on_their_way_to_a_cast():
    def quantize(x, zero=3):
        return ((x * 7.3).round() + zero).clamp(-128, 127).to(torch.int8)

    report = check(quantize, reference=quantize, args=randn(50))
    assert checked(report) == {"output": 50}
    failure(lambda x: quantize(x, 2), reference=quantize, args=randn(50).abs())


def test_a_recurrent_layer_is_taken_apart():
    layer = nn.LSTM(8, 4)
    assert "default rule" not in check(layer, reference=layer, args=randn(3, 2, 8)).results[0]["message"]


def test_loops_and_item_are_followed():
    def reference(x, lengths):
        rows = [x[row, : lengths[row].item()] for row in range(len(x))]
        return torch.stack([(each / each.exp().sum().item()).sum() for each in rows])

    def kernel(x, lengths, slack=0):
        kept = torch.arange(x.shape[1]) < lengths[:, None] + slack
        return ((x.float() * kept).sum(1) / (x.float().exp() * kept).sum(1)).to(x.dtype)

    args = torch.rand(4, 9).bfloat16() + 1, torch.tensor([3, 8, 1, 5])
    check(kernel, reference=reference, args=args)
    failure(lambda x, lengths: kernel(x, lengths) * 1.1, reference=reference, args=args)


def test_an_op_with_no_rule_is_named():
    report = check(lambda x: (x + 1).lgamma() - x.log(), reference=lambda x: x.lgamma(), args=torch.rand(50) * 9 + 5)
    assert "the default rule for lgamma" in report.results[0]["message"]
    failure(lambda x: x.lgamma() * 1.0001, reference=lambda x: x.lgamma(), args=torch.rand(50) * 9 + 5)


def test_eager_code_passes_where_it_adds_in_16_bits():
    layer = nn.LayerNorm(64, dtype=torch.bfloat16)
    check(layer, reference=layer, args=randn(1024, 64, dtype=torch.bfloat16))


def test_a_compiled_function_reaches_the_worker():
    check(torch.compile(fused_norm, backend="aot_eager"), reference=add_rms_norm, args=norm_args())


@pytest.mark.parametrize(
    ("kernel", "verdict", "text"),
    [
        (lambda x: torch.zeros_like(x), "drift", "wrong"),
        (lambda x: (x * 1e-9).double(), "shape", "f64"),
        (lambda x: os.kill(os.getpid(), signal.SIGSEGV), "crash", "SIGSEGV"),
        (lambda x: os._exit(7), "crash", "7"),
        (lambda x: time.sleep(60), "timeout", ""),
    ],
)
def test_a_bad_kernel_gets_its_verdict(kernel, verdict, text):
    flags = ["--timeout", "1"] if verdict == "timeout" else []
    (result,) = failure(kernel, reference=lambda x: x * 1e-9, args=randn(40), flags=flags).report.results
    assert result["verdict"] == verdict and text in result["message"]
    assert verdict != "timeout" or "<lambda>" in result["log"]


def test_it_never_passes_what_it_could_not_judge():
    assert "random numbers" in str(failure(F.dropout, reference=F.dropout, args=randn(40)))
    failure(torch.exp, reference=torch.exp, args=randn(40), dtypes="bf16")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"n": 5}}, "no tensor has an axis of that size"),
        ({"vary": {"n": 4, "m": 4}}, "are both 4"),
        ({"vary": {"n": 4}, "reference": lambda x: x.view(2, 2)}, "n cannot vary"),
        ({"overwrites": "y"}, "none of x, grad_output"),
        ({"arrays": "numpy"}, "has no option arrays"),
        ({"op": "relu"}, "either a reference"),
        ({"reference": None}, "need a reference"),
        ({"reference": lambda x: 1}, "must return tensors"),
        ({"args": (3,)}, "has no tensor"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check(torch.neg, **{"reference": lambda x: -x, "args": (randn(4),), **options})


def test_workers_are_forked_from_one_parent_that_runs_no_code_of_ours(tmp_path):
    def kernel(x):
        with (tmp_path / "seen").open("a") as file:
            print(os.getppid(), os.getpid(), hasattr(torch, "marked"), file=file)
        torch.marked = True
        return -x

    for _ in range(2):
        check(kernel, reference=torch.neg, args=randn(4))
    parents, workers, marked = zip(*map(str.split, (tmp_path / "seen").read_text().splitlines()), strict=True)
    assert (len(set(parents)), len(set(workers)), set(marked)) == (1, 2, {"False"})


def test_kept_files_serve_the_other_commands(tmp_path):
    def kernel(x):
        return x.sum(1) if x.shape[1] < 20 else x[:, 1:].sum(1)

    kept = tmp_path / "kept"
    check(
        kernel, reference=lambda x: x.sum(1), args=randn(3, 8), vary={"n": 8}, flags=["--filter", "example"], keep=kept
    )
    command = "fuzz --ops checked_reference.py --backend checked_kernel.py --findings 1 --out found"
    done = subprocess.run(
        [PROGRAM, *shlex.split(command)],
        cwd=kept,
        env={**os.environ, **warm.Parent.variables()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stdout + done.stderr
    (found,) = (kept / "found").iterdir()
    assert json.loads(found.read_text())["cases"][0]["inputs"]["x"] == [3, 20]
