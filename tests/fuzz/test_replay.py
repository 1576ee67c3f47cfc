"""The readers' fuzzing seeds, and each input that found a fault, through the real program."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).parent


def arguments_for(opdiff, path):
    if path.parent.name == "report":
        return "diff", path, path
    if path.parent.name == "npy":
        path = opdiff.write([{"name": "a", "op": "relu", "inputs": {"input": {"file": str(path)}}}])
    return "list", "cases", path


@pytest.mark.parametrize("path", sorted([*FOLDER.glob("seeds/*/*"), *FOLDER.glob("found/*/*")]), ids=lambda p: p.name)
def test_it_is_read_or_refused_with_its_name(opdiff, path):
    run = opdiff(*arguments_for(opdiff, path))
    assert run.status in (0, 1, 2, 3)
    assert run.status != 2 or path.name in run.stderr or "cases.json" in run.stderr
