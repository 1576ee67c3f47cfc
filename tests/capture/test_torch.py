"""opdiff.capture. A conversion is right if the reference agrees with what PyTorch really gave, so most tests record."""

import contextlib
import json

import jsonschema
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(16), nn.Linear(16, 48), nn.Linear(16, 16)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        mixed = self.out(functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        mixed += x
        return nn.GELU()(mixed) * 0.3


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embed, self.blocks = nn.Embedding(50, 16), nn.Sequential(Block(), Block(), Block())
        self.head = nn.Linear(16, 50, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.blocks(self.embed(tokens)))


TOKENS = torch.arange(10).view(2, 5) * 3


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_all_pass(opdiff, *backends):
    run = opdiff.run("suite", *(word for backend in backends for word in ("--backend", backend)))
    assert {result["verdict"] for result in run.results} == {"pass"}, run.stdout + run.stderr
    assert not any(result.get("forward_only") for result in run.results)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_training_step_is_expressed_whole_and_left_unchanged(package, opdiff, cases, dtype):
    def step(model):
        loss = functional.cross_entropy(model(TOKENS).flatten(0, 1), TOKENS.flatten())
        loss.backward()
        return [loss, *(each.grad for each in model.parameters())]

    model = Model().to(dtype)
    with package.capture("suite", outputs=True) as coverage:
        captured = step(model)
    assert all(map(torch.equal, captured, step(Model().to(dtype))))
    assert (coverage.expressed, coverage.arithmetic, coverage.moved) == (23, 23, 1)
    written = cases()
    assert list(written)[:4] == [
        "embed/embedding",
        "blocks.0.norm/layer_norm",
        "blocks.0.qkv/linear",
        "blocks.0/scaled_dot_product_attention",
    ]
    assert list(written)[-2:] == ["head/linear", "top/cross_entropy"]
    assert all("file" in case["inputs"]["grad_output"] for case in written.values())
    assert sorted(written["blocks.2.out/linear"]["backward"]) == ["bias", "input", "weight"]
    key = written["blocks.1/scaled_dot_product_attention"]["inputs"]["key"]
    assert (key["strides"], key["offset"]) == ([240, 8, 48, 1], 16)
    assert written["head/linear"]["inputs"]["weight"] == written["embed/embedding"]["inputs"]["weight"]
    schema = json.loads((opdiff.root / "schemas/cases.schema.json").read_text())
    jsonschema.validate({"version": 1, "cases": list(written.values())[:5]}, schema)
    assert_all_pass(opdiff, "recorded", "cpu")


def every_call(x, image, volume):
    index = torch.tensor([[1, 0, 1], [0, 0, 2]])
    w = image[:, :2, :3, :3].detach().repeat(2, 1, 1, 1).requires_grad_(x.requires_grad)
    mean, var = torch.zeros(4), torch.ones(4)
    positive = x.detach().exp().requires_grad_(x.requires_grad)
    yield from (x.sin(), x.cos(), -x, x.erf(), x.tanh(), x.sigmoid(), x.relu(), functional.silu(x), x * x, x.square())
    yield from (positive.log(), positive.sqrt(), positive.rsqrt(), 1 / positive, 2**x, positive**x, 1.5 - x, x / 7)
    yield from (
        torch.add(x, positive, alpha=0.3),
        torch.rsub(x, positive, alpha=2),
        x * index,
        x.div(0.3, rounding_mode="floor"),
    )
    yield from (torch.max(x, -positive), x.masked_fill(index > 0, -9), torch.where(index > 0, x, 0.5), x.double())
    yield from (functional.elu(x, 0.4), functional.softplus(x, 2), functional.relu6(x), x.detach().clamp(min=0.1))
    yield from (functional.gelu(x, approximate="tanh"), x.softmax(0), x.log_softmax(1), x.softmax(1, torch.float64))
    yield from (x.sum(), x.sum(1, True), x.mean((0, 1)), x.amax(0), x.max(), x.max(1)[0], x.argmax(1), x.logsumexp(1))
    yield from (x.var(), x.var(1, unbiased=False), x.cumsum(1), x.sum(0, dtype=torch.float64))
    yield from (
        x.sort(0, True)[0],
        x.sort(stable=True, dim=1)[0],
        x.topk(2)[0],
        torch.cat([x, positive, torch.empty(0)], 1),
    )
    yield from (x.gather(1, index), x.scatter_add(1, index, positive), x.index_add(1, index[0], positive, alpha=2))
    yield from (
        x @ positive.T,
        x.mv(positive[0]),
        torch.addmm(x[0, :2], x, positive.T),
        torch.einsum("ij,kj->ik", x, positive),
    )
    yield from (
        functional.rms_norm(x, (3,), positive[0]),
        functional.group_norm(image, 2),
        functional.instance_norm(image),
    )
    yield functional.batch_norm(image, mean, var, image[0, :, 0, 0], None, training=True, momentum=0.3)
    yield from (functional.batch_norm(image, mean, var), functional.local_response_norm(image, 3))
    yield from (functional.conv2d(image, w, None, 2, 1, 1, 2), functional.conv_transpose2d(image, w, None, 2, 1, 1))
    yield from (
        functional.conv1d(image[..., 0], w[..., 0], groups=2, padding="same"),
        functional.max_pool1d(image[0], 2),
    )
    yield from (functional.max_pool2d(image, 3, 2, 1, ceil_mode=True), functional.avg_pool2d(image, (2, 3), padding=1))
    yield from (functional.max_pool3d(volume, 2), functional.avg_pool3d(volume, 2, divisor_override=3))
    yield from (functional.adaptive_avg_pool2d(image, (2, 4)), functional.adaptive_max_pool2d(image, 2))
    yield from (functional.interpolate(image, scale_factor=1.7), functional.interpolate(image, 9, mode="bicubic"))
    yield torch.ops.aten.upsample_bilinear2d(image, [7, 10], False, 1.5, 1.7)
    yield from (functional.pad(image, (1, 2, 0, 1), "reflect"), functional.pad(x, (1, 1), value=2.0))
    yield functional.fold(functional.unfold(image, 2, padding=1), (5, 6), 2, padding=1)
    grid = functional.affine_grid(torch.stack([x, positive]), [2, 4, 3, 3], align_corners=False)
    yield functional.grid_sample(image, grid, padding_mode="border", align_corners=True)


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
def test_every_conversion_agrees_with_pytorch(package, opdiff, cases, mode):
    torch.manual_seed(1)
    trains = mode is contextlib.nullcontext
    tensors = [torch.randn(shape, requires_grad=trains) for shape in ((2, 3), (2, 4, 5, 6), (1, 2, 4, 4, 5))]
    with package.capture("suite", outputs=True) as coverage, mode():
        results = [each for each in every_call(*tensors) if each.requires_grad]
        if trains:
            torch.autograd.backward(results, [torch.randn_like(each) for each in results])
    assert coverage.missed == {}
    assert len({case["op"] for case in cases().values()}) > 54
    assert (sum("backward" in case for case in cases().values()) > 65) == trains
    assert_all_pass(opdiff, "recorded")


def test_autocast_and_pytorchs_own_transformer_are_followed_inside(package, opdiff, cases):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    with package.capture("suite", outputs=True) as coverage, torch.no_grad(), torch.autocast("cpu"):
        layer(torch.randn(2, 5, 16))
    assert coverage.share == 1
    assert cases()["linear1/linear"]["dtype"] == cases()["self_attn/scaled_dot_product_attention"]["dtype"] == "bf16"
    assert_all_pass(opdiff, "recorded")


class FaultyDevice(TorchDispatchMode):
    """Under the capture, it drops the last term of the products with one weight."""

    def __init__(self, weight):
        super().__init__()
        self.address = weight.data_ptr()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op is torch.ops.aten.addmm.default and args[2].data_ptr() == self.address:
            return op(args[0], args[1][:, :-1], args[2][:-1])
        return op(*args, **(kwargs or {}))


def test_a_fault_in_one_layer_of_the_real_run_is_charged_to_that_layer_alone(package, opdiff):
    model = Model()
    with torch.no_grad(), FaultyDevice(model.blocks[1].out.weight), package.capture("suite", outputs=True):
        model(TOKENS)
    run = opdiff.run("suite", "--backend", "recorded")
    assert [name for name, verdict in run.verdicts.items() if verdict != "pass"] == ["blocks.1.out/linear"]
    assert run.stdout.startswith("First wrong layer on recorded: blocks.1.out (linear)\ndrift    blocks.1.out/linear")


def test_the_upstream_gradient_is_the_real_one(package, opdiff, cases):
    x, upstream = torch.randn(3, 4, requires_grad=True), torch.randn(3, 4)
    with package.capture("suite"):
        x.cos()
        x.exp().backward(upstream)
    assert "backward" not in cases()["top/cos"]
    assert np.array_equal(np.load("suite/" + cases()["top/exp"]["inputs"]["grad_output"]["file"]), upstream)


def test_what_has_no_case_is_counted_and_named(package, opdiff, cases, capsys):
    model = nn.Sequential(nn.Linear(4, 4), nn.Mish(), nn.Mish(), nn.Flatten(0))
    with torch.no_grad(), package.capture("suite") as coverage:
        torch.exp(model(torch.ones(2, 4)).to(torch.complex64))
        torch.arange(3) + 1
        torch.ones([1] * 9).tanh()
    assert (coverage.expressed, coverage.arithmetic) == (1, 5)
    said = capsys.readouterr().err
    assert "1 of 5 calls that do arithmetic became cases (20%)" in said
    assert "2 of mish, first in 1: an op that opdiff does not have" in said
    assert "1 of exp, first in top: a dtype" in said
    assert "1 of tanh, first in top:" in said
    assert "1 add" in (opdiff.folder / "suite/capture.txt").read_text()
    assert_all_pass(opdiff, "cpu")


def test_numbers_and_other_dtypes_beside_bf16(package, opdiff):
    torch.manual_seed(2)
    x = torch.rand(40, 50).bfloat16() + 0.5
    with package.capture("suite", outputs=True) as coverage:
        _ = x + 0.3, 0.7 - x, x * 0.3, x / 0.3, x**0.3, 0.3**x, x * x.float(), x * torch.tensor(0.3), x.sum() * 0.3
        x.clone().add_(x.float())
        x.float().copy_(x)
    assert [call for call, _ in coverage.missed] == ["add", "copy"]
    assert_all_pass(opdiff, "recorded", "cpu")


def test_calls_under_vmap_are_those_of_the_whole_batch(package, opdiff, cases):
    with package.capture("suite", outputs=True):
        torch.vmap(functional.linear, (0, None))(torch.randn(3, 4), torch.randn(5, 4))
    assert cases()["top/matmul"]["inputs"]["input"]["shape"][0] == 3
    assert_all_pass(opdiff, "recorded")


def test_only_shapes_are_kept_and_repeats_merged(package, opdiff, cases):
    with package.capture("suite", shapes_only=True):
        Model()(TOKENS).sum().backward()
    assert sorted(path.name for path in (opdiff.folder / "suite").iterdir()) == ["capture.txt", "cases.json"]
    assert not [name for name in cases() if name.startswith(("blocks.1", "blocks.2"))]
    assert cases()["blocks.0.qkv/linear"]["note"] == "It stands for 3 calls."
    assert cases()["blocks.0/mul"]["inputs"]["other"]["values"] == 0.3
    assert_all_pass(opdiff, "cpu")


def test_weights_that_16_bits_hold_are_stored_in_16_bits(package, opdiff):
    narrow, wide = nn.Linear(256, 256, bias=False).bfloat16().float(), nn.Linear(256, 256, bias=False)
    wide.weight.data[:] = narrow.weight
    wide.weight.data[0, 1] += 2**-20
    with torch.no_grad(), package.capture("suite", outputs=True):
        for _ in range(3):
            wide(narrow(torch.randn(1, 256)))
    sizes = sorted(path.stat().st_size // 65536 for path in (opdiff.folder / "suite/tensors").iterdir())
    assert sizes == [0] * 9 + [2, 4]
    assert_all_pass(opdiff, "recorded")


def test_a_part_that_runs_before_its_model_has_its_name_in_the_model(package, cases):
    model, other = Model(), nn.Sequential(nn.Tanh())
    with torch.no_grad(), package.capture("suite"):
        other(model.blocks[2].norm(torch.randn(16)))
        model(TOKENS)
    assert list(cases())[:2] == ["blocks.2.norm/layer_norm", "Sequential.0/tanh"]
    assert {"blocks.2.norm/layer_norm#2", "blocks.1/gelu"} < set(cases())


def test_a_capture_replaces_an_earlier_one_only_if_it_succeeds(package, opdiff, cases):
    def files():
        return {path: path.read_bytes() for path in (opdiff.folder / "suite").rglob("*.*")}

    with package.capture("suite"):
        torch.ones(3).exp()
    before = files()
    with pytest.raises(ZeroDivisionError), package.capture("suite"):
        torch.ones(4).tanh().sum().item() / 0
    with pytest.raises(package.Invalid, match="no case"), package.capture("suite"):
        pass
    assert files() == before
    with package.capture("suite"):
        torch.ones(5).tanh()
    assert (list(cases()), len(files())) == (["top/tanh"], 3)

    mine = opdiff.write([])
    with pytest.raises(package.Invalid, match="would be lost"), package.capture("."):
        torch.ones(3).exp()
    assert json.loads(mine.read_text())["cases"] == []


SATURATING = """
import numpy as np, opdiff

@opdiff.implements("mul")
def mul(input, other):
    return np.minimum(input * other, 1000)
"""


def test_an_outlier_is_traced_to_its_layer_and_shrunk_to_itself(package, opdiff):
    class Gate(nn.Module):
        def __init__(self, outlier):
            super().__init__()
            self.gain = nn.Parameter(torch.ones(900).index_fill(0, torch.tensor(777), outlier))

        def forward(self, x):
            return x * self.gain

    with torch.no_grad(), package.capture("suite"):
        nn.Sequential(Gate(50), Gate(40), Gate(0))(torch.ones(2, 900))
    (opdiff.folder / "kernel.py").write_text(SATURATING)
    assert opdiff("run", "suite", "--backend", "kernel.py").stdout.startswith("First wrong layer on kernel.py: 1 (mul)")
    assert opdiff("shrink", "suite", "--backend", "kernel.py", "--out", "small.json").status == 0
    (small,) = json.loads((opdiff.folder / "small.json").read_text())["cases"]
    assert [np.ravel(each["values"]).tolist() for each in small["inputs"].values()] == [[50], [40]]
