"""Every case of the shipped suites passes on cpu. `large` is left to test_large.py, for its time and memory."""

import json

import pytest

# Zeros would pass these. Each has a tighter twin in cases/odd/tight.json, and still shows a crash or a stray write.
TOO_WIDE = {
    "grid_sample-far[attrs.mode=nearest,attrs.padding_mode=zeros,dtype=f32]",
    "grid_sample-far[attrs.mode=nearest,attrs.padding_mode=zeros,dtype=f64]",
    "tuned-layer-norm[dtype=bf16,inputs.input.fill={kind:normal,mean:1000}]",
}


@pytest.mark.parametrize("suite", ["smoke", "regressions", "odd", "models"])
def test_the_whole_suite_passes_on_cpu(opdiff, suite):
    folder = opdiff.root / "cases" / suite
    names = [case["name"] for case in json.loads(opdiff("list", "cases", folder, "--json").stdout)]
    run = opdiff.run(folder, "--backend", "cpu")
    assert names
    assert sorted(run.verdicts) == sorted(names)
    others = {result["case"]: result.get("cause") for result in run.results if result["verdict"] != "pass"}
    assert others == dict.fromkeys(TOO_WIDE.intersection(names), "bound too wide")
