"""Which GPUs a build has code for."""

import re
import shutil
import struct
import subprocess

import pytest

PTX = 1
CUDA_12 = "50 52 60 61 70 75 80 86 90"
CUDA_13 = "100 120 75 80 86 90"


def oldest_architecture():
    listed = subprocess.run(["nvcc", "--list-gpu-arch"], capture_output=True, text=True, check=True).stdout
    return min(map(int, re.findall(r"\d+", listed)))


def ptx_architectures(library):
    """A fat binary is a header of 16 bytes, and then entries that each have a header and a payload."""
    data = library.read_bytes()
    found = set()
    for header in re.finditer(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)), data):
        place = header.end() + 8
        end = place + struct.unpack_from("<Q", data, header.end())[0]
        while place < end:
            kind, header_size, payload_size, architecture = struct.unpack_from("<H2xIQ12xI", data, place)
            if kind == PTX:
                found.add(architecture)
            place += header_size + payload_size
    return found


@pytest.mark.parametrize(
    ("toolkit", "asked", "backends", "device"),
    [
        (CUDA_13, "", "75-virtual", "75-virtual"),
        (CUDA_12, "", "60-virtual", "50-virtual;60-virtual"),
        (CUDA_13, "86;90a-real", "86;90a-real", "75-virtual;86;90a-real"),
        (CUDA_13, "61;86", "75-virtual;86", "75-virtual;86"),
        (CUDA_12, "52", "60-virtual", "50-virtual;60-virtual"),
        (CUDA_12, "120", "60-virtual", "50-virtual;60-virtual"),
        (CUDA_13, "native", "native", "75-virtual"),
    ],
)
@pytest.mark.parametrize("by_flag", [False, True])
def test_the_architectures_follow_the_toolkit(opdiff, monkeypatch, toolkit, asked, backends, device, by_flag):
    nvcc = opdiff.folder / "nvcc"
    nvcc.write_text(f"#!/bin/sh\nprintf 'compute_%s\\n' {toolkit}\n")
    nvcc.chmod(0o755)
    script = opdiff.folder / "script.cmake"
    script.write_text(
        f'cmake_minimum_required(VERSION 3.22)\ninclude("{opdiff.root}/cmake/Architectures.cmake")\n'
        'message(STATUS "${CMAKE_CUDA_ARCHITECTURES} ${OPDIFF_DEVICE_ARCHITECTURES} ${OPDIFF_CODE_FROM_PTX}")\n'
    )
    monkeypatch.setenv("CUDAARCHS", "" if by_flag else asked)
    flags = [f"-DCMAKE_CUDA_ARCHITECTURES={asked}"] if by_flag and asked else []
    command = ["cmake", f"-DCMAKE_CUDA_COMPILER={nvcc}", *flags, "-P", script]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    only_ptx = re.fullmatch(r"(\d+)-virtual", backends)
    machine_code = [f"--generate-code=arch=compute_{only_ptx[1]},code=sm_90"] if only_ptx else []
    assert done.stdout.split()[1:] == [backends, device, *machine_code]
    assert ("Warning" in done.stderr) == (asked not in ("", backends))


@pytest.fixture
def device_module(opdiff):
    module = opdiff.build / "lib/opdiff/cuda_device.so"
    if not module.exists() or shutil.which("nvcc") is None:
        pytest.skip("this needs a build with CUDA, and nvcc on the PATH")
    return module


def test_the_device_module_has_ptx_for_the_oldest_gpu(device_module):
    assert oldest_architecture() in ptx_architectures(device_module)


ROUNDING = """
#include "ops/kernels/core/pack.hpp"
using namespace opdiff::kernels;
template <class T> __device__ void round_three(const float* x, T* y) {
  store_pack<2>(y, Pack<T, 2>::of([&](int i) { return x[i]; }));
  y[2] = T(x[2]);
}
__global__ void both(const float* x, Half* f16, BFloat16* bf16) { round_three(x, f16), round_three(x, bf16); }
"""


@pytest.mark.usefixtures("device_module")
def test_a_build_for_a_later_gpu_rounds_with_its_instructions(opdiff):
    """The default build is for the oldest GPU, and so never compiles these."""
    (opdiff.folder / "round.cu").write_text(ROUNDING)
    options = ["-std=c++20", "--expt-relaxed-constexpr", "-arch=sm_90", f"-I{opdiff.root}", f"-I{opdiff.root}/include"]
    subprocess.run(["nvcc", *options, "--cubin", "--keep", "round.cu"], cwd=opdiff.folder, check=True)
    rounded = set(re.findall(r"cvt\.rn\.(\w+)\.f32", (opdiff.folder / "round.ptx").read_text()))
    assert rounded == {"f16", "bf16", "f16x2", "bf16x2"}


@pytest.mark.usefixtures("device_module")
def test_the_cuda_example_has_it_too(opdiff):
    options = [f"-Dopdiff_DIR={opdiff.build}/lib/cmake/opdiff", "-DCMAKE_CUDA_ARCHITECTURES=90-real"]
    subprocess.run(["cmake", "-S", opdiff.root / "examples/cuda", "-B", opdiff.folder, *options], check=True)
    subprocess.run(["cmake", "--build", opdiff.folder], check=True)
    assert ptx_architectures(opdiff.folder / "libmatmul.so") == {oldest_architecture()}
