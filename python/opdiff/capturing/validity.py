"""Asks the program which cases it would refuse, since one such case makes it refuse a whole suite."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ..program import program

NAMED = re.compile(r'case "(\d+)": (.*)')


def refusals(cases: Iterable[str]) -> dict[str, str]:
    """Each case is JSON with no name and no file. Returns the reason for each that is refused."""
    waiting = dict(enumerate(dict.fromkeys(cases)))
    refused = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.json")
        while waiting:
            named = [{"name": str(number), **json.loads(case)} for number, case in waiting.items()]
            path.write_text(json.dumps({"version": 1, "cases": named}))
            done = subprocess.run([program(), "list", "cases", path], capture_output=True, text=True, check=False)
            if done.returncode == 0:
                break
            if not (found := NAMED.search(done.stderr)):
                raise RuntimeError(done.stderr.strip())
            refused[waiting[int(found[1])]] = found[2]
            waiting = {number: case for number, case in waiting.items() if number > int(found[1])}
    return refused
