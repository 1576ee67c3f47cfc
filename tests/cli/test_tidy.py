"""Which units scripts/tidy.py hands to clang-tidy, here a stand-in that fails a source with the word "bad" in it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STAND_IN = """#!/usr/bin/env bash
[[ $1 == --version ]] && exit
basename "${@: -1}" >>"$LOG"
! grep bad "${@: -1}"
"""


@pytest.fixture
def tidy(tmp_path):
    """Runs the script in a small project, which it first makes, and gives its status and the units that it checked."""
    (tmp_path / "clang-tidy").write_text(STAND_IN)
    (tmp_path / "clang-tidy").chmod(0o755)
    log = tmp_path / "log"

    def run(*arguments, folder="a clone", flags="", **changes):
        root = tmp_path / folder
        for part in ("scripts", "build"):
            (root / part).mkdir(parents=True, exist_ok=True)
        script = shutil.copy(Path(__file__).parents[2] / "scripts/tidy.py", root / "scripts")
        files = {"one_c": '#include "shared.h"\n', "two_c": "", "shared_h": "", "_clang-tidy": ""} | changes
        for name, text in files.items():
            (root / name.replace("_", ".")).write_text(text)
        entries = [
            {"directory": str(root / "build"), "file": str(file), "command": f'cc {flags} -o x.o -c "{file}"'}
            for file in (root / "one.c", root / "two.c")
        ]
        (root / "build/compile_commands.json").write_text(json.dumps(entries))
        log.write_text("")
        variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LOG": str(log)}
        command = [sys.executable, script, "--passed", tmp_path / "passed", *arguments]
        status = subprocess.run(command, cwd=root, env=variables, check=False).returncode
        return status, sorted(log.read_text().split())

    return run


BOTH = ["one.c", "two.c"]


def test_a_header_is_checked_in_the_units_that_include_it(tidy):
    assert tidy("shared.h") == (0, ["one.c"])


def test_only_what_has_not_passed_as_it_is_now_is_checked_again(tidy):
    assert tidy("--changed", *BOTH) == (0, BOTH)
    assert tidy("--changed", *BOTH, folder="another") == (0, [])
    assert tidy("--changed", *BOTH, shared_h="// edited") == (0, ["one.c"])
    assert tidy("--changed", *BOTH, flags="-DX") == (0, BOTH)
    assert tidy("--changed", *BOTH, **{"_clang-tidy": "Checks: '*'"}) == (0, BOTH)
    assert tidy(*BOTH) == (0, BOTH)


def test_a_failure_is_not_remembered_as_a_pass(tidy):
    assert tidy("--changed", *BOTH, two_c="// bad") == (1, BOTH)
    assert tidy("--changed", *BOTH, two_c="// bad") == (1, ["two.c"])
