"""Every case of the shipped suites passes on cpu. `large` is left to test_large.py, for its time and memory."""

import json

import pytest


@pytest.mark.parametrize("suite", ["smoke", "regressions", "odd", "models"])
def test_the_whole_suite_passes_on_cpu(opdiff, suite):
    folder = opdiff.root / "cases" / suite
    names = [case["name"] for case in json.loads(opdiff("list", "cases", folder, "--json").stdout)]
    run = opdiff.run(folder, "--backend", "cpu")
    assert names
    assert sorted(run.verdicts) == sorted(names)
    assert {result["case"]: result["message"] for result in run.results if result["verdict"] != "pass"} == {}
