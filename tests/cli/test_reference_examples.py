"""The examples that check real Triton kernels against PyTorch, run under Triton's interpreter."""

import os
import subprocess
import sys


def python(opdiff, *arguments):
    variables = {"PYTHONPATH": str(opdiff.package_path), "TMPDIR": str(opdiff.folder)}
    env = {**os.environ, **variables, "TRITON_INTERPRET": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([sys.executable, *arguments], cwd=opdiff.folder, env=env, capture_output=True, text=True)


def test_a_triton_kernel_in_a_script(opdiff):
    source = (opdiff.root / "examples/triton_add_rms_norm.py").read_text()
    wrong = "    opdiff.check(lambda *a: fused_add_rms_norm(*a[:3], 0.1), reference=add_rms_norm, args=args)"
    (opdiff.folder / "script.py").write_text(source + wrong)
    done = python(opdiff, "script.py")
    assert "summary={'pass': 28}" in done.stdout, done.stderr
    assert "CheckFailed: drift" in done.stderr


def test_ligers_kernels(opdiff):
    done = python(opdiff, "-m", "pytest", "-q", "-p", "no:cacheprovider", opdiff.root / "examples/liger.py")
    assert "8 passed" in done.stdout, done.stdout
