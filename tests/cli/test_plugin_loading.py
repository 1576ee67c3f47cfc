"""Plug-ins that must always load, and those that cannot."""

import pytest

CASE = {"name": "case", "op": "matmul", "inputs": {"input": [3, 4], "other": [4, 5]}}
TABLE = """
#include <opdiff/opdiff.h>
static opdiff_status run(opdiff_call* call) { return OPDIFF_FAILED; }
const opdiff_backend* opdiff_entry(void) { static const opdiff_backend table = {%s}; return &table; }
"""


def test_a_plugin_built_with_the_first_header_runs(opdiff):
    source = (opdiff.root / "tests/abi/1.0/plugin.c").read_text()
    case = {"name": "case", "op": "hardtanh", "inputs": {"input": [9]}, "attrs": {"min_val": -0.5, "max_val": 0.5}}
    run = opdiff.run({**case, "backward": True}, "--backend", f"{opdiff.compile(source, 'tests/abi/1.0')}:word")
    result = run.result
    assert (result["verdict"], result["variant"], result["algorithm"]) == ("pass", "only", "word")
    assert result["allowed"] == ["fast_math"]
    assert [output["checked"] for output in result["outputs"]] == [9, 9]
    assert [each["libraries"] for each in run.report["environment"]["backends"].values()] == [{"frozen": "1.0"}]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (TABLE % "sizeof(opdiff_backend), 2, 0, kDLCPU, run", "built for version 2.0 of the plug-in interface"),
        (TABLE % "sizeof(opdiff_backend), 1, 999, kDLCPU, run", "built for version 1.999 of the plug-in interface"),
        (TABLE % "OPDIFF_BACKEND_HEAD, kDLCPU", "its table has no `run`"),
        ("int entry(void) { return 0; }", "does not export opdiff_entry"),
        ("void* opdiff_entry(void) { return 0; }", "opdiff_entry returned NULL"),
        ("void* absent(void); void* opdiff_entry(void) { return absent(); }", "undefined symbol: absent"),
    ],
    ids=["major", "minor", "no-run", "no-entry", "null", "unlinked"],
)
def test_a_plugin_that_cannot_load_says_why(opdiff, source, message):
    run = opdiff.run(CASE, "--backend", opdiff.compile(source))
    assert run.status == 3
    assert message in run.stdout + run.stderr
