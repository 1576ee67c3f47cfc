"""Cases from a profiler's trace and from oneDNN's log, both made by PyTorch as the test runs."""

import gzip
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn import functional


def work(model, image):
    scores = model(image)
    q = (scores * 0.5).bfloat16().view(1, 2, 4, 4)
    q = functional.pad(q.transpose(1, 2), (1, 1, 0, 0), "reflect")
    functional.scaled_dot_product_attention(q, q, q, is_causal=True).softmax(-1).sum(dtype=torch.float32).backward()
    with torch.no_grad():
        functional.mish(scores).div(scores, rounding_mode="floor")


def test_a_trace_gives_the_shapes_that_a_capture_gives(package, opdiff, command, cases):
    layers = (
        nn.Conv2d(3, 8, 3, 2, 1),
        nn.BatchNorm2d(8),
        nn.ReLU(True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32, 16),
    )
    model, image = nn.Sequential(*layers), torch.randn(2, 3, 8, 8)
    with torch.profiler.profile(record_shapes=True, with_stack=True) as profile:
        work(model, image)
    profile.export_chrome_trace("trace.json")
    Path("trace.json.gz").write_bytes(gzip.compress(Path("trace.json").read_bytes()))
    status, said = command("trace.json.gz", "--out", "suite")
    assert status == 0, said
    assert "10 of 12 calls" in said
    assert "1 of div, first in top: its rounding_mode is not in the trace" in said
    assert "1 of mish" in said
    with package.capture("live", shapes_only=True):
        work(model, image)

    def forms(suite):
        return [
            (
                case["op"],
                case["dtype"],
                "backward" in case,
                {
                    name: (it["shape"], it.get("strides"))
                    for name, it in case["inputs"].items()
                    if name != "grad_output"
                },
            )
            for case in cases(suite).values()
        ]

    assert forms("suite") == forms("live")[:-1]
    assert cases()["Conv2d_0/conv"]["attrs"] == cases("live")["0/conv"]["attrs"]
    assert opdiff.run("suite", "--backend", "cpu").report["summary"] == {"pass": 11}

    Path("cut.json").write_text(Path("trace.json").read_text()[:-2000])
    assert "truncated" in command("cut.json", "--out", "suite")[1]
    Path("bare.json").write_text(Path("trace.json").read_text().replace("Input Dims", "Dims"))
    assert "record_shapes=True" in command("bare.json", "--out", "suite")[1]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_the_log_of_a_run_gives_its_calls_back(opdiff, package, cases, capfd):
    image = torch.randn(2, 8, 9, 9)
    opaque = image.to_mkldnn()
    with torch.backends.mkldnn.verbose(1):
        functional.conv2d(image, torch.randn(6, 4, 3, 2), torch.randn(6), (2, 1), 1, (1, 2), 2)
        functional.conv_transpose2d(image.to(memory_format=torch.channels_last), torch.randn(8, 4, 3, 3), None, 2, 1, 1)
        functional.max_pool2d(opaque, 2, ceil_mode=True).softmax(1)
        torch.batch_norm(opaque * opaque, *[torch.ones(8)] * 4, False, 0.1, 1e-5, False).relu()
    Path("log.txt").write_text(capfd.readouterr().out)
    done = opdiff("capture", "log.txt", "--out", "suite")
    assert "7 of 7 calls" in done.stdout, done.stderr
    conv, transposed, pool, *others = cases().values()
    assert [each["shape"] for each in conv["inputs"].values()] == [[2, 8, 9, 9], [6, 4, 3, 2], [6]]
    assert conv["attrs"] == {"groups": 2, "stride": [2, 1], "padding": [1, 1], "dilation": [1, 2]}
    assert transposed["inputs"]["input"]["strides"] == [648, 1, 72, 8]
    assert (transposed["inputs"]["weight"]["shape"], transposed["attrs"]["output_padding"]) == ([8, 4, 3, 3], [1, 1])
    assert (pool["attrs"]["ceil_mode"], pool["attrs"]["kernel_size"]) == (True, [2, 2])
    assert [each["op"] for each in others] == ["softmax", "mul", "batch_norm", "relu"]
    assert opdiff.run("suite", "--backend", "cpu").report["summary"] == {"pass": 7}


PLAIN = "src_f32::blocked:{0}:f0 dst_f32::blocked:{0}:f0"
OLD_LOG = f"""the program's own words
onednn_verbose,info,oneDNN v2.6.3 (commit N/A)
onednn_verbose,create:cache_miss,cpu,eltwise,jit,forward_inference,data_f32::blocked:a:f0,,alg:eltwise_log,9,0.1
onednn_verbose,1700000000000.5,exec,cpu,matmul,gemm,undef,src_bf16::blocked:ab:f0 wei_bf16::blocked:ba:f0 \
bia_bf16::blocked:ab:f0_mask2 dst_bf16::blocked:ab:f0,attr-post-ops:eltwise_relu ,,4x16:16x8:4x8,1.6
dnnl_verbose,exec,cpu,convolution,jit,backward_weights,src_f32::blocked:acb:f0 wei_f32:p:blocked:ABc16b16a:f0 \
bia_undef::undef::f0 dst_f32::blocked:acb:f0,,alg:convolution_direct,mb3_ic4oc8_iw32ow16kw1sw2dw0pw0,0.2
onednn_verbose,exec,cpu,reduction,jit,undef,{PLAIN.format("ab")},,alg:reduction_max p:0 eps:0,2x5:2x1,0.1
onednn_verbose,exec,cpu,reduction,jit,undef,{PLAIN.format("ab")},,alg:reduction_max p:0 eps:0,2x5:2x1,0.2
onednn_verbose,exec,cpu,lrn,jit,forward_training,{PLAIN.format("abcd")},,alg:lrn_across_channels,mb1ic9ih2iw1ls5beta0.75,0
onednn_verbose,exec,cpu,layer_normalization,simple,forward_training,{PLAIN.format("abc")},,flags:CH,2x3x8,0.1
onednn_verbose,exec,cpu,resampling,jit,forward_training,{PLAIN.format("abc")},,alg:resampling_linear,mb1ic2_iw3ow7,0.1
onednn_verbose,exec,cpu,inner_product,gemm,forward_training,src_u8::blocked:ab:f0 wei_s8::blocked:ab:f0,,,mb4ic16oc8,0.1
onednn_verbose,exec,cpu,reorder,jit,undef,{PLAIN.format("ab")},,,2x5,0.1
onednn_verbose,exec,cpu,convolution,jit,forw"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_older_log_as_people_save_it(opdiff, command, cases, encoding):
    Path("log.txt").write_text(OLD_LOG, encoding, newline="\r\n")
    status, said = command("log.txt", "--out", "suite")
    assert (status, "7 of 10 calls" in said) == (0, True), said
    assert all(each in said for each in ("attr-post-ops", "inner_product", "first in line 13: text that is cut short"))
    linear, conv, *others = cases().values()
    assert linear["inputs"]["weight"] == {"shape": [8, 16], "dtype": "bf16"}
    assert (conv["backward"], conv["inputs"]["input"]["strides"]) == (["weight"], [128, 1, 4])
    assert [each["op"] for each in others] == ["amax", "local_response_norm", "layer_norm", "interpolate"]
    assert opdiff.run("suite", "--backend", "cpu").report["summary"] == {"pass": 6}
