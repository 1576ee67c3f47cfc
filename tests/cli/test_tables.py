"""The tables of dtypes and allowances, and their copies in other languages."""

import json
import subprocess
import sys

import pytest


def test_the_copies_are_up_to_date(opdiff):
    subprocess.run([sys.executable, opdiff.root / "scripts/copy_tables.py", "--check"], check=True)


def test_every_dtype_runs_under_both_its_names(opdiff):
    dtypes = json.loads(opdiff("list", "dtypes", "--json").stdout)
    names = {name: row["name"] for row in dtypes for name in (row["name"], row["long_name"])}
    case = {"op": "cast", "inputs": {"input": [2, 3]}, "attrs": {"dtype": "f32"}}
    run = opdiff.run([case | {"name": name, "dtype": name} for name in names], "--backend", "cpu")
    assert names["bfloat16"] == "bf16"
    assert {result["case"]: result["dtype"] for result in run.results if result["verdict"] == "pass"} == names


@pytest.mark.parametrize(("what", "pages"), [("dtypes", "cases.md quantization.md"), ("allowances", "numerics.md")])
def test_the_manual_names_every_row(opdiff, what, pages):
    names = [row["name"] for row in json.loads(opdiff("list", what, "--json").stdout)]
    manual = "".join((opdiff.root / "docs" / page).read_text() for page in pages.split())
    assert names
    assert [name for name in names if f"`{name}`" not in manual] == []
