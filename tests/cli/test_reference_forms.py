"""opdiff.check on tensors that an op cannot hold as they are, and on the corners of a reference."""

import functools
import threading

import numpy as np
import pytest
import torch
from test_reference_check import check, checked, failure, randn, seeded_and_tidy, verdicts  # noqa: F401
from torch import nn
from torch.autograd.function import once_differentiable

FP8 = torch.float8_e4m3fn


def test_a_cache_of_8_bits_that_the_reference_fills_is_a_result():
    def store(x, cache, rows=4):
        cache[:rows] = (x[:rows] * 20).to(cache.dtype)
        return x.amax()

    args = randn(4, 8), torch.zeros(6, 8, dtype=FP8)
    assert checked(check(store, reference=store, args=args)) == {"output": 1, "updated_cache": 48}
    assert "updated_cache" in str(failure(lambda *args: store(*args, 3), reference=store, args=args))


def test_inputs_of_8_bits_keep_their_order_and_range_as_they_vary():
    def product(a, b):
        return a.float() @ b.float()

    def kernel(a, b):
        assert (a.dtype, b.dtype) == (FP8, torch.int8) and b.min() < 0
        assert b.shape != (16, 5) or b.stride() == (1, 16)
        return product(a, b)

    args = (randn(3, 16) * 200).clamp(-448, 448).to(FP8), torch.randint(-128, 128, (5, 16), dtype=torch.int8).T
    found = verdicts(check(kernel, reference=product, args=args, vary={"k": 16}))
    assert found["k=129"] == "pass"
    assert 'of the input "b"' in str(failure(lambda a, b: (product(a, b), b.zero_())[0], reference=product, args=args))


def test_packed_fp4_travels_as_its_bytes():
    def swapped(pairs, shift=4):
        bits = pairs.view(torch.uint8)
        return (bits >> shift | bits << 4).view(torch.float4_e2m1fn_x2)

    args = torch.arange(256, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    assert checked(check(swapped, reference=swapped, args=args)) == {"output": 256}
    failure(lambda pairs: swapped(pairs, 5), reference=swapped, args=args)


def test_a_complex_input_has_its_gradient_checked():
    def turned(z):
        return z * z

    args = torch.randn(8, dtype=torch.complex64, requires_grad=True)
    assert checked(check(turned, reference=turned, args=args)) == {"output": 16, "grad_z": 16}
    assert "grad_z" in str(failure(lambda z: z * z.detach(), reference=turned, args=args))


def test_a_module_may_hold_fp8_weights():
    class Quantized(nn.Module):
        def __init__(self, weight):
            super().__init__()
            self.register_buffer("weight", weight)

        def forward(self, x):
            return x @ self.weight.float()

    weight, x = randn(8, 4, dtype=FP8), randn(2, 8)
    check(Quantized(weight.clone()), reference=Quantized(weight), args=x)
    check(Quantized(weight), reference=Quantized(weight.float()), args=x)


def test_the_low_bits_of_a_hash_count():
    def hashed(i):
        return i * 6364136223846793005 + 1442695040888963407

    check(hashed, reference=hashed, args=torch.arange(8))
    assert "output_low_bits" in str(failure(lambda i: hashed(i) + 1, reference=hashed, args=torch.arange(8)))
    with pytest.raises(ValueError, match=r"i has integers past 2\^53"):
        check(hashed, reference=hashed, args=hashed(torch.arange(8)))


def test_no_gradient_may_flow_from_an_output_that_the_reference_detaches():
    def reference(x):
        return x.sin(), x.cos().detach()

    check(reference, reference=reference, args=randn(8, grad=True))
    assert "grad_x" in str(failure(lambda x: (x.sin(), x.cos()), reference=reference, args=randn(8, grad=True)))


def test_constants_among_computed_values_are_not_rounded():
    def reference(x):
        return x.sigmoid().cumprod(-1), torch.where(torch.arange(256) < 2, x.sigmoid(), 1).prod(-1)

    x = randn(4, 256, dtype=torch.bfloat16)
    check(lambda x: [y.to(x.dtype) for y in reference(x.float())], reference=reference, args=x)
    scaled = failure(lambda x: [y * 1.05 for y in reference(x)], reference=reference, args=x)
    assert [each["wrong"] > 0 for each in scaled.report.results[0]["outputs"]] == [True, True]


def test_a_later_upstream_gradient_may_be_overwritten():
    class Pair(torch.autograd.Function):
        forward = staticmethod(lambda _, x: (x * 2, x * 3))
        backward = staticmethod(once_differentiable(lambda _, first, second: second.mul_(3).add_(first, alpha=2)))

    call = {"reference": lambda x: (x * 2, x * 3), "args": randn(4, grad=True)}
    check(lambda x: Pair.apply(x), **call, overwrites="grad_output_1")
    with pytest.raises(ValueError, match="none of x, grad_output, grad_output_1"):
        check(lambda x: Pair.apply(x), **call, overwrites="grad_output_2")


def test_messages_name_their_causes():
    x, lock, steps = randn(4, 6), threading.Lock(), torch.zeros(1)
    in_numpy = failure(lambda x: x / 3 * 1.001, reference=lambda x: torch.from_numpy(np.divide(x.numpy(), 3)), args=x)
    assert "computes output outside PyTorch's ops" in str(in_numpy)
    assert "contiguous=True" in str(failure(lambda x: x.view(-1), reference=lambda x: x.flatten(), args=x, vary={}))
    assert "torch.no_grad()" in str(failure(lambda x: -x.detach(), reference=torch.neg, args=randn(4, grad=True)))
    with pytest.raises(TypeError, match="the kernel and its arguments cannot be sent to a worker"):
        check(lambda x: lock and -x, reference=torch.neg, args=x)
    with pytest.warns(UserWarning, match="the reference changes a tensor, of which the kernel has no twin"):
        check(torch.neg, reference=lambda x: (steps.add_(1), -x)[1], args=x)


@torch.library.custom_op("opdiff_tests::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    return x * 2


def test_either_function_may_be_one_of_pytorchs_ops():
    x, aten, one = randn(4), torch.ops.aten, functools.cache(lambda: 1)

    def kernel(x, _):
        with torch.backends.cudnn.flags(enabled=False):
            return aten.mul(doubled(x), one())

    check(kernel, reference=torch.ops.aten.add.Tensor, args=(x, x))
    unregistered = failure(lambda x: torch.ops.opdiff_tests.doubled(x), reference=lambda x: x * 2, args=x)
    assert "Import the module that registers this op" in str(unregistered)


@torch.no_grad()
def test_a_transformer_layer_in_inference_is_taken_apart():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, dtype=torch.bfloat16).eval()
    (result,) = check(layer, reference=layer, args=randn(2, 5, 16, dtype=torch.bfloat16)).results
    assert result["message"] == "the bound comes from the reference's own steps and dtypes"


def test_ops_on_lists_are_followed():
    def step(weights, grads):
        sizes = torch._foreach_maximum(torch._foreach_norm(grads), 0.5)
        torch._foreach_addcdiv_(weights, grads, sizes, [-0.1, -0.2])
        torch._foreach_add_(weights, grads, alpha=0.01)

    args = [randn(3), randn(4)], [randn(3), randn(4)]
    (result,) = check(step, reference=step, args=args).results
    assert result["message"] == "the bound comes from the reference's own steps and dtypes"
    assert verdicts(failure(lambda *_: None, reference=step, args=args).report) == {"example": "drift"}


def test_a_write_that_is_not_recorded_is_an_error():
    def reference(x):
        y = torch.zeros_like(x)
        y.numpy()[:] = x.numpy()
        return y * 2

    assert "writes to a tensor outside" in str(failure(torch.zeros_like, reference=reference, args=randn(500)))
