"""One wheel, built from the checkout and installed in an environment of its own."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SHARED = re.compile(
    r"^(OPDIFF_WERROR|OPDIFF_WITH_ONEDNN|CMAKE_CXX_(?:COMPILER|FLAGS)|CMAKE_\w+_LINKER_FLAGS):\w+=(.+)$", re.M
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("wheel")


@pytest.fixture(scope="module")
def environment(folder):
    """pip configures, links and packs for real. Only the objects come from the main build, which has the same ones."""
    launcher = f"{sys.executable};{Path(__file__).with_name('reuse_objects.py')};{BUILD}"
    settings = dict(SHARED.findall((BUILD / "CMakeCache.txt").read_text()))
    settings |= {"OPDIFF_WITH_CUDA": "OFF"}
    options = [f"--config-settings=cmake.define.{name}={value}" for name, value in settings.items()]
    options += [f"--config-settings=build-dir={folder}/build", "--no-build-isolation", "--wheel-dir", folder]
    pip = [sys.executable, "-m", "pip"]
    variables = os.environ | {"CMAKE_CXX_COMPILER_LAUNCHER": launcher}
    subprocess.run([*pip, "wheel", "--no-deps", "--no-index", *options, ROOT], env=variables, check=True)

    home = folder / "venv"
    venv.create(home)
    (packages,) = home.glob("lib/python*/site-packages")
    (packages / "numpy.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run([*pip, "--python", home / "bin/python", "install", "--no-index", *folder.glob("*.whl")], check=True)
    return home


def test_the_project_is_not_compiled_a_second_time(environment, folder):
    log = folder / "build/compiled.txt"
    compiled = log.read_text().splitlines() if log.exists() else []
    assert len(compiled) < len(list(folder.glob("build/**/*.o"))) / 10, compiled


def test_the_command_runs_the_shipped_smoke_suite(environment, shell):
    assert re.search(r"[1-9]\d* pass", shell("opdiff run --backend cpu --op matmul", environment))


def test_workers_use_the_environments_python(environment, shell, tmp_path):
    (tmp_path / "kernel.py").write_text(
        f"import sys, opdiff\nassert sys.prefix == {str(environment)!r}\n"
        "opdiff.implements('relu')(lambda input: input * 2)\n"
    )
    output = shell("opdiff run --backend kernel.py --op relu", environment, status=1)
    assert "drift" in output
    assert f"{environment}/bin/opdiff run" in output


def test_a_users_op_and_a_check_find_the_program(environment, shell):
    shell(
        'cp "$(opdiff path examples)"/zoom_flow/*.* .\n'
        "opdiff run cases.json --ops op.py --backend kernel.py --filter 'equal*'\n"
        "python -c \"import numpy, opdiff; opdiff.check(lambda input: numpy.maximum(input, 0), 'relu', dtypes='f32')\"",
        environment,
    )


def test_cmake_finds_the_package(environment, shell):
    configure = 'cmake -S "$(opdiff path examples)/c" -B build -Dopdiff_DIR="$(opdiff path cmake)"'
    assert "100% tests passed" in shell(f"{configure}; cmake --build build; ctest --test-dir build", environment)
