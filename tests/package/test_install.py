"""`cmake --install`, and the examples and the manual's steps on what it gives."""

import json
import re
import shutil

import pytest

BUILD_EXAMPLE = (
    'cmake -S "$(opdiff path examples)/{}" -B build -Dopdiff_DIR="$(opdiff path cmake)"; cmake --build build'
)
LAYOUTS = {
    "name": "layouts",
    "op": "matmul",
    "inputs": {"input": {"shape": [5, 7], "offset": 1}, "other": {"shape": [7, 3]}},
    "sweep": {"inputs.input.strides": [[7, 1], [1, 5], [0, 2]], "inputs.other.strides": [[3, 1], [2, 20]]},
}
MISMATCHED = {"name": "mismatched", "op": "matmul", "inputs": {"input": [2, 3], "other": [4, 2]}, "expect": "reject"}
RUN_EXAMPLE = "opdiff run cases.json --backend build/libmatmul.so --report report"


def summary(folder):
    counts = json.loads((folder / "report/report.json").read_text())["summary"]
    return {verdict: count for verdict, count in counts.items() if count}


def test_a_bare_run_runs_the_shipped_smoke_suite(prefix, shell, tmp_path):
    shell("opdiff run --op relu --report report", prefix)
    results = json.loads((tmp_path / "report/report.json").read_text())["results"]
    assert {each["case"] for each in results} == set(shell("opdiff list cases --op relu", prefix).splitlines())
    assert all(f"{prefix}/share/opdiff/cases/smoke/" in each["reproduce"] for each in results)


def test_the_c_example_honours_strides(prefix, shell, opdiff, tmp_path):
    opdiff.write([LAYOUTS, MISMATCHED])
    shell(f"{BUILD_EXAMPLE.format('c')}; ctest --test-dir build --no-tests=error; {RUN_EXAMPLE}", prefix)
    assert summary(tmp_path) == {"pass": 7}


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="there is no nvcc on the PATH")
def test_the_cuda_example_passes_or_says_that_it_cannot_run(prefix, shell, opdiff, tmp_path):
    opdiff.write([LAYOUTS, MISMATCHED])
    shell(BUILD_EXAMPLE.format("cuda"), prefix)
    if json.loads(shell("opdiff list backends --backend cuda --json", prefix))[0]["available"]:
        shell(RUN_EXAMPLE, prefix)
        assert summary(tmp_path) == {"pass": 7}
    else:
        reason = "no usable GPU" if (prefix / "lib/opdiff/cuda_device.so").exists() else "built without CUDA"
        assert re.search(f"libmatmul.so cannot run here: .*{reason}", shell(RUN_EXAMPLE, prefix, status=3))


@pytest.mark.parametrize("example", ["c/matmul.c", "cuda/matmul.cu"])
def test_an_example_plugin_is_short(prefix, example):
    assert len((prefix / "share/opdiff/examples" / example).read_text().splitlines()) < 60


def test_the_headers_need_none_of_the_systems_dlpack(prefix, shell):
    headers = shell('echo "#include <opdiff/ops.h>" | cc -std=c99 -I"$(opdiff path include)" -M -x c -', prefix)
    assert "lib/opdiff/include/dlpack/dlpack.h" in headers


@pytest.mark.parametrize("section", ["C", "Python", "An op of your own"])
def test_the_manuals_steps_work_as_written(prefix, shell, opdiff, tmp_path, section):
    manual = (opdiff.root / "docs/your-kernel.md").read_text()
    text = manual.split(f"\n## {section}\n")[1].split("\n##")[0]
    for name, content in re.findall(r"`([\w.]+)`:\n\n```(?:c|python|json)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(content)
    commands = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    assert " pass" in shell("".join(commands), prefix)
