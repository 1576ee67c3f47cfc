"""Shows PyTorch's bugs in docs/findings.md with PyTorch alone. Most checks compare it with itself."""

import torch
from confirming import confirm
from torch.nn import functional


def gradient(function, x, upstream=None):
    x = x.detach().requires_grad_()
    y = function(x)
    y.backward(torch.arange(y.numel()).view(y.shape).sin().to(y.dtype) if upstream is None else upstream)
    return x.grad.double()


def grid_sample_nan_grid():
    grid = torch.full([1, 2, 8, 2], torch.nan)
    gradient(lambda x: functional.grid_sample(x, grid, "bilinear", "border", False), torch.ones(1, 1, 4, 4))
    return 0, 0


def grid_sample_far_bf16():
    image, grid = torch.ones(1, 1, 4, 4), torch.tensor([[[[1e20, 1e20], [-1e20, 0]]]])
    return functional.grid_sample(image.bfloat16(), grid.bfloat16(), align_corners=False).float(), [0, 0]


def batch_norm_strided_weight():
    x, weight = torch.randn(8, 2), torch.tensor([1.0, 100, 2, 100])[::2]
    return [
        gradient(lambda x, w=w: functional.batch_norm(x, None, None, w, training=True), x)
        for w in (weight, weight.contiguous())
    ]


def batch_norm_size_1_axis():
    x = torch.randn(60).as_strided([5, 6, 1, 2], [12, 1, 1, 6])
    return [gradient(lambda x: functional.batch_norm(x, None, None, training=True), x) for x in (x, x.contiguous())]


def group_norm_channels_last():
    x = torch.randn(2, 6, 4, 4) + 1000
    return [functional.group_norm(x, 2).std() for x in (x.contiguous(memory_format=torch.channels_last), x)]


def var_empty_dim():
    x = torch.tensor([1.0, 2, 4])
    return [gradient(lambda x, dim=dim: torch.var(x, dim), x, torch.tensor(1.0)) for dim in ([], [0])]


def interpolate_gradient():
    def resample(x):
        return functional.interpolate(x, scale_factor=1.2)

    # Nearest resampling is linear, so the images of the unit vectors give its gradient.
    return gradient(resample, torch.ones(1, 1, 4), torch.ones(1, 1, 4)), resample(torch.eye(4)[None]).sum(2)


def log_softmax_long_row():
    x = torch.zeros(70000)
    return functional.log_softmax(x.half(), 0)[0].float(), functional.log_softmax(x, 0)[0]


def cross_entropy_large_batch():
    x, target = torch.zeros(20000, 100), torch.zeros(20000, dtype=torch.int64)
    return functional.cross_entropy(x.half(), target).float(), functional.cross_entropy(x, target)


def cross_entropy_smoothed_vocabulary():
    x, target = torch.zeros(1, 10000), torch.tensor([0])
    return [functional.cross_entropy(each, target, label_smoothing=0.1).float() for each in (x.half(), x)]


def matmul_infinite_row():
    left, right = torch.ones(64, 3), torch.ones(3, 64)
    left[8], right[2] = torch.tensor([torch.inf, 0, -torch.inf]), -1
    return (left.bfloat16() @ right.bfloat16())[8].float(), (left @ right)[8]


def embedding_16_bit_sum():
    indices, ones = torch.zeros(1000, dtype=torch.int64), torch.ones(1000, 1).bfloat16()
    return gradient(lambda weight: functional.embedding(indices, weight), ones[:1], ones), 1000


def index_add_16_bit_sum():
    indices, ones = torch.zeros(1000, dtype=torch.int64), torch.ones(1000).bfloat16()
    return torch.zeros(2).bfloat16().index_add(0, indices, ones).float(), [1000, 0]


def local_response_norm_strided():
    x = torch.randn(2, 3, 4, 5, 6).transpose(3, 4)
    return functional.local_response_norm(x, 3), functional.local_response_norm(x.contiguous(), 3)


def layer_norm_16_bit_sum():
    input = torch.randn(4096, 2).bfloat16()
    return gradient(
        lambda b: functional.layer_norm(input, [2], torch.ones(2), b), torch.zeros(2), torch.ones_like(input)
    )[0], 4096


def pow_narrow_exponent():
    base, power = torch.tensor([1024.0]).double(), 3 / 2048
    grad = gradient(lambda x: x ** torch.tensor([power]).bfloat16(), base, torch.ones_like(base))
    return grad[0] / (power * 1024 ** (power - 1)), 1


def batch_norm_no_channels():
    return functional.batch_norm(torch.ones(2, 0, 3), *[torch.ones(0)] * 4).numel(), 0


def adaptive_avg_pool_no_channels():
    return gradient(lambda x: functional.adaptive_avg_pool2d(x, [2, 3]), torch.ones(3, 0, 5, 5)).numel(), 0


def gelu_of_infinity():
    return functional.gelu(torch.tensor([0, torch.inf]))[1], torch.inf


def attention_no_queries():
    key, value = torch.ones(1, 1), torch.ones(1, 1, 1)
    empty, one = (functional.scaled_dot_product_attention(torch.ones(n, 1), key, value) for n in (0, 1))
    return empty.dim(), one.dim()


def int8_weights_odd_depth():
    x, scales = torch.ones(2, 24, dtype=torch.bfloat16), torch.ones(4, dtype=torch.bfloat16)
    return torch._weight_int8pack_mm(x, torch.ones(4, 24, dtype=torch.int8), scales).float(), 24


# For these two, what is right is an exception, and NaN stands for it.
def attention_more_values_than_keys():
    return functional.scaled_dot_product_attention(*(torch.ones(1, 4, n, 8) for n in (3, 5, 6))).sum(), torch.nan


def cross_entropy_negative_smoothing():
    return functional.cross_entropy(torch.ones(1, 3), torch.tensor([0]), label_smoothing=-0.1), torch.nan


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("PyTorch", torch.__version__, flush=True)
    confirm(
        *(
            each
            for each in [*globals().values()]
            if getattr(each, "__module__", "") == __name__ and each is not gradient
        )
    )
