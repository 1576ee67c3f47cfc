#!/usr/bin/env python3
"""Runs clang-tidy on each unit of build/ that compiles or includes one of the named files. scripts/lint calls it."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IGNORING_GCC_OPTIONS = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Qunused-arguments"]
TIDY = ["clang-tidy", "-p", str(ROOT / "build"), "--quiet", *IGNORING_GCC_OPTIONS]


@dataclass
class Unit:
    """A source that the compiler is given, which may be a generated one that includes a folder's files."""

    source: Path
    commands: list[str]
    reads: set[Path]

    def fingerprint(self) -> str:
        """Of all that decides clang-tidy's verdict. It is the same in another clone."""
        files = sorted({*self.reads, ROOT / ".clang-tidy"})
        parts = [tidy_version(), *TIDY, *self.commands, *(f"{path} {digest(path)}" for path in files)]
        return hashlib.sha256("\n".join(sorted(map(portable, parts))).encode()).hexdigest()


def portable(text: str) -> str:
    return text.replace(str(ROOT), "")


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


@cache
def tidy_version() -> str:
    return subprocess.run([TIDY[0], "--version"], capture_output=True, text=True, check=True).stdout


def files_read(entry: dict[str, str]) -> set[Path]:
    """By the compiler, for an entry of compile_commands.json."""
    words = shlex.split(entry["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    rule = subprocess.run([*words, "-M"], cwd=entry["directory"], stdout=subprocess.PIPE, text=True, check=True).stdout
    names = re.findall(r"(?:\\ |[^\s\\])+", rule.partition(": ")[2])
    return {resolved(entry["directory"], name.replace("\\ ", " ")) for name in names}


@cache
def resolved(folder: str, name: str) -> Path:
    return Path(folder, name).resolve()


def units_of_build(pool: ThreadPoolExecutor) -> list[Unit]:
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    entries = [entry for entry in entries if "nvcc" not in Path(shlex.split(entry["command"])[0]).name]
    entries = [entry for entry in entries if Path(entry["file"]).suffix != ".cu"]
    units: dict[Path, Unit] = {}
    for entry, reads in zip(entries, pool.map(files_read, entries), strict=True):
        unit = units.setdefault(Path(entry["file"]), Unit(Path(entry["file"]), [], set()))
        unit.commands.append(entry["command"])
        unit.reads |= reads
    return [unit for unit in units.values() if unit.source.resolve().is_relative_to(ROOT)]


def passes(unit: Unit, passed: Path) -> bool:
    """Shows the output only if it fails, and then in one piece."""
    stamp = passed / unit.fingerprint()
    done = subprocess.run([*TIDY, unit.source], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        sys.stdout.buffer.write(done.stdout)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passed", type=Path, required=True, help="the folder that remembers which units passed")
    parser.add_argument("--changed", action="store_true", help="leave out the units that passed just as they are now")
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    arguments.passed.mkdir(parents=True, exist_ok=True)
    wanted = {file.resolve() for file in arguments.files}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        units = [unit for unit in units_of_build(pool) if unit.reads & wanted]
        for file in sorted(wanted.difference(*(unit.reads for unit in units))):
            if file.suffix in (".c", ".cpp"):
                print(f"clang-tidy leaves out {file.relative_to(ROOT)}, which this build does not compile")
        due = [unit for unit in units if not (arguments.changed and (arguments.passed / unit.fingerprint()).exists())]
        print(f"clang-tidy checks {len(due)} of {len(units)} units", flush=True)
        # The largest first, so that none is left to run alone at the end.
        due.sort(key=lambda unit: len(unit.reads), reverse=True)
        return list(pool.map(lambda unit: passes(unit, arguments.passed), due)).count(False) > 0


if __name__ == "__main__":
    sys.exit(main())
