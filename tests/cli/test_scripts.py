"""The set-up that the scripts share, with stand-ins for the system's tools."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
RECORDS = 'echo "${0##*/} $*" >>"$LOG"'


@pytest.fixture
def machine(tmp_path):
    """Runs a command in a copy of scripts/, and gives the calls that reached the stand-ins."""
    root = tmp_path / "a folder"
    shutil.copytree(SCRIPTS, root / "scripts")
    (root / "scripts/requirements/apt-some.txt").write_text("# a comment\nhere\n\nnew|old\nshell bash")
    tools = tmp_path / "tools"
    tools.mkdir()
    (root / "bin").symlink_to(tools)
    log = tmp_path / "log"

    def run(command, installed="", **bodies):
        defaults = {
            "apt-get": RECORDS,
            "cmake": RECORDS,
            "opdiff": RECORDS,
            "sudo": 'exec "$@"',
            "nvidia-smi": "exit 9",
            "apt-cache": '[[ $2 == new ]] && echo "Candidate: (none)" || echo "Candidate: 1.0"',
            "dpkg-query": f'for name; do [[ " {installed} " != *" $name "* ]] || echo "<installed>"; done',
        }
        for name, body in (defaults | bodies).items():
            (tools / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
            (tools / name).chmod(0o755)
        log.write_text("")
        script = f"set -euo pipefail; source scripts/setup.sh; {command}"
        environment = {"PATH": f"{tools}:{os.environ['PATH']}", "HOME": str(tmp_path), "LOG": str(log)}
        subprocess.run(["bash", "-c", script], cwd=root, env=environment, check=True)
        return log.read_text().splitlines()

    return run


@pytest.mark.parametrize("installed", ["here new", "here old"])
def test_apt_is_left_alone_when_nothing_is_missing(machine, installed):
    assert machine("install_packages some", installed) == []


def test_only_what_is_missing_is_installed(machine):
    update, install = machine("install_packages some", installed="here")
    assert update.startswith("apt-get update")
    assert install == "apt-get install -qq --no-install-recommends old"


def test_the_build_is_for_the_local_gpus(machine):
    (call,) = machine("configure", **{"nvidia-smi": "printf '9.0\\n8.6\\n9.0\\n'"})
    assert "-DCMAKE_CUDA_ARCHITECTURES=86;90" in call.split()


def test_a_failing_nvidia_smi_means_no_gpu(machine):
    (call,) = machine("configure", **{"nvidia-smi": "echo 'NVIDIA-SMI has failed'; exit 9"})
    assert "ARCHITECTURES" not in call


def test_conformance_in_a_bundle_only_runs(machine):
    assert machine("scripts/conformance large --full") == [
        "opdiff run share/opdiff/cases/large --backend cuda --backend cudnn --full --report opdiff-report"
    ]


def test_conformance_takes_another_report_folder(machine):
    (call,) = machine("scripts/conformance --report elsewhere")
    assert call.endswith("cases/models --backend cuda --backend cudnn --report elsewhere")


def test_the_workflow_runs_the_tests_and_waits_for_no_runner_that_was_not_named():
    workflow = (SCRIPTS.parent / ".github/workflows/conformance.yml").read_text()
    jobs = re.split(r"^  \w+:$", workflow.partition("\njobs:")[2], flags=re.MULTILINE)[1:]
    assert any("run: scripts/test" in job for job in jobs)
    (elsewhere,) = (job for job in jobs if "runs-on: ubuntu-" not in job)
    assert re.search(r"if: >-\s+vars.OPDIFF_GPU_RUNNER != '' &&", elsewhere)
