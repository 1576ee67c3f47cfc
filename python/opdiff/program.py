"""The opdiff program that came with this package."""

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@functools.cache
def program() -> Path:
    # Links are not followed: in a build they lead back to the source.
    for folder in Path(__file__).absolute().parents:
        if (folder / "lib/opdiff/opdiff-worker").is_file():
            return folder / "bin/opdiff"
    raise FileNotFoundError("this copy of the opdiff package has no program with it; install opdiff, or build it")


@dataclass(frozen=True)
class Signature:
    inputs: tuple[str, ...]
    defaults: dict[str, Any]
    """By attr; None where it has no default."""
    numbered: bool = False
    """Its reference is PyTorch's, so its outputs have the names of `naming.numbered`."""
    file: str = ""
    """The ops file that defines it."""

    @property
    def is_built_in(self) -> bool:
        return not self.file


@functools.cache
def signatures() -> dict[str, Signature]:
    """Those of the built-in ops, and of the run's `--ops`, which harness/user_ops/load.cpp passes on."""
    given = json.loads(os.environ.get("OPDIFF_USER_OPS", "{}"))
    own = {
        op: Signature(tuple(each["inputs"]), each["defaults"], each["numbered"], each["file"])
        for op, each in given.items()
    }
    return built_in_signatures() | {"graph": Signature((), {"nodes": None}, numbered=True)} | own


@functools.cache
def built_in_signatures() -> dict[str, Signature]:
    listing = subprocess.run([program(), "list", "ops", "--json"], capture_output=True, check=True).stdout
    return {
        op["name"]: Signature(
            tuple(each["name"] for each in op["inputs"]), {each["name"]: each["default"] for each in op["attrs"]}
        )
        for op in json.loads(listing)
    }
