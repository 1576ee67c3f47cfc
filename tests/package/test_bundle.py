"""scripts/bundle, unpacked somewhere else."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    subprocess.run([ROOT / "scripts/bundle", "bundle.tar.gz"], cwd=folder, check=True)
    subprocess.run(["tar", "-xzf", "bundle.tar.gz"], cwd=folder, check=True)
    return (folder / "opdiff").rename(folder / "my bundle")


def test_it_runs_built_in_and_python_backends(bundle, shell):
    example = '"$(opdiff path examples)/numpy_softmax.py"'
    shell(f"opdiff run --op softmax --backend cpu --backend {example}", bundle)


@pytest.mark.parametrize("minor", range(10, 15))
def test_its_one_python_module_serves_every_version(bundle, shell, tmp_path, minor):
    """That Python may have no NumPy, so ctypes stands in for it."""
    python = f"python3.{minor}"
    if subprocess.run(["sh", "-c", f"{python} -V"], capture_output=True, check=False).returncode != 0:
        pytest.skip(f"there is no {python} on the PATH")
    (tmp_path / "numpy.py").write_text(
        "import ctypes\n__version__ = '99, a stand-in'\n"
        "def from_dlpack(view):\n"
        "    assert 'dltensor_versioned' in repr(view.__dlpack__(max_version=(1, 0)))\n"
        "    return (ctypes.c_float * view.loan.shape[0]).from_address(view.loan.address)\n"
    )
    (tmp_path / "kernel.py").write_text(
        "import opdiff\n@opdiff.implements('relu')\ndef relu(input):\n"
        "    opdiff.output([len(input)])[:] = [max(each, 0) for each in input]\n"
    )
    case = {"name": "relu", "op": "relu", "inputs": {"input": [9]}}
    (tmp_path / "cases.json").write_text(json.dumps({"version": 1, "cases": [case]}))
    shell(f"OPDIFF_PYTHON={python} opdiff run cases.json --backend kernel.py --report report", bundle)
    backend = json.loads((tmp_path / "report/report.json").read_text())["environment"]["backends"]["kernel.py"]
    assert backend["libraries"]["python"].startswith(f"3.{minor}.")


def test_a_python_that_has_its_own_cpp_runtime_gets_that(bundle, tmp_path):
    """As conda's does, by an RPATH."""
    assert [file.name for file in bundle.rglob("lib*") if file.name.startswith(("libstdc++", "libgcc_s"))] == []
    system = subprocess.check_output(["c++", "-print-file-name=libstdc++.so.6"], text=True).strip()
    own = shutil.copy(system, tmp_path)
    python = shutil.copy(sys.executable, tmp_path / "python")
    paths = subprocess.check_output(["patchelf", "--print-rpath", python], text=True).strip()
    paths = paths.replace("$ORIGIN", str(Path(sys.executable).resolve().parent))
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", f"{tmp_path}:{paths}".rstrip(":"), python], check=True)
    environment = {**os.environ, "PYTHONHOME": sys.base_prefix, "PYTHONPATH": str(bundle / "lib/opdiff/python")}
    script = "import opdiff._harness; print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([python, "-c", script], env=environment, text=True)
    assert {line.split(maxsplit=5)[5] for line in maps.splitlines() if "libstdc++" in line} == {own}


def test_gpu_check_finds_all_its_parts_and_passes_nothing_without_a_gpu(bundle, shell):
    if not (bundle / "lib/opdiff/cuda.so").exists():
        pytest.skip("this build has no CUDA")
    command = f"CUDA_VISIBLE_DEVICES= OPDIFF_PYTHON='{sys.executable}' '{bundle}/scripts/gpu-check' --minutes 600"
    printed = shell(f"{command} detectors 72gib examples bench", bundle, status=3)
    results = [line.split(" | ")[2] for line in printed.splitlines() if line.startswith("| ")][1:]
    assert len(results) == 5
    assert all(re.match("NOT RUN: .*(GPU|driver)", result) for result in results), results
