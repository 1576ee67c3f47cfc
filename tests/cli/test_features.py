"""A backend gets a case that uses something new only if it has opted in."""

import json

import pytest

PLAIN = {"name": "plain", "op": "add", "inputs": {"input": [3], "other": [3]}}
MIXED = PLAIN | {"name": "mixed_dtypes", "inputs": {"input": [3], "other": {"shape": [3], "dtype": "f16"}}}
CASES = [
    PLAIN,
    MIXED,
    PLAIN | {"name": "aliasing", "alias": {"output": "input"}},
    PLAIN | {"name": "out_dtype", "op": "matmul", "attrs": {"out_dtype": "f32"}},
]
# It says which cases reach it.
REFUSES = """
#include <opdiff/opdiff.h>
static opdiff_status run(opdiff_call* call) {
  call->message(call, "reached");
  return OPDIFF_INVALID;
}
const opdiff_backend* opdiff_entry(void) {
  static const opdiff_backend table = {OPDIFF_BACKEND_HEAD, kDLCPU, run, %s};
  return &table;
}
"""


def reached(run):
    for result in run.results:
        skipped = f"the backend has not opted in to the feature {result['case']}"
        assert "reached" in result["message"] or (result["verdict"], result["message"]) == ("skip", skipped)
    return [result["case"] for result in run.results if result["verdict"] != "skip"]


@pytest.mark.parametrize(
    ("headers", "table", "expected"),
    [
        ("tests/abi/1.0", "", ["plain"]),
        ("include", "", ["plain"]),
        ("include", '.features = "out_dtype aliasing"', ["plain", "aliasing", "out_dtype"]),
        ("include", '.features = "mixed_dtypes"', ["plain", "mixed_dtypes"]),
    ],
)
def test_a_plugin_gets_what_it_lists(opdiff, headers, table, expected):
    assert reached(opdiff.run(CASES, "--backend", opdiff.compile(REFUSES % table, headers))) == expected


def test_each_python_kernel_opts_in_by_itself(opdiff):
    (opdiff.folder / "kernels.py").write_text(
        "import opdiff\n"
        "def refuse(**arguments): raise opdiff.Invalid('reached')\n"
        "opdiff.implements('add', features='mixed_dtypes')(refuse)\n"
        "opdiff.implements('matmul', features=['aliasing'])(refuse)\n"
        "opdiff.implements('linear', features='out_dtype')(refuse)\n"
    )
    assert reached(opdiff.run(CASES, "--backend", "kernels.py")) == ["plain", "mixed_dtypes"]


def test_a_case_that_expects_mixed_dtypes_to_be_rejected_keeps_its_meaning(opdiff):
    case = MIXED | {"op": "div", "expect": "reject"}
    old = opdiff.run(case, "--backend", opdiff.compile(REFUSES % "", "tests/abi/1.0")).result
    assert (old["verdict"], old["case_hash"]) == ("pass", "6101bad377c0dd28")
    new = opdiff.run(case, "--backend", opdiff.compile(REFUSES % '.features = "mixed_dtypes"')).result
    assert (new["verdict"], new["message"]) == (
        "skip",
        "the arguments are valid for a backend with the feature mixed_dtypes",
    )


def test_a_case_that_expects_a_later_dtype_to_be_rejected_keeps_its_meaning(opdiff):
    case = {"name": "c", "op": "cast", "inputs": {"input": [3]}, "attrs": {"dtype": "int8"}, "expect": "reject"}
    old = opdiff.run(case, "--backend", opdiff.compile(REFUSES % "", "tests/abi/1.0")).result
    assert (old["verdict"], old["case_hash"]) == ("pass", "7a29681e0608e762")
    assert opdiff.run(case, "--backend=cpu").result["verdict"] == "skip"


def test_every_argument_that_an_op_has_gained_is_a_feature(opdiff):
    first = dict(line.split(": ") for line in (opdiff.root / "tests/abi/1.0/arguments.txt").read_text().splitlines())
    ops = {op["name"]: op["inputs"] + op["attrs"] for op in json.loads(opdiff("list", "ops", "--json").stdout)}
    assert {op: " ".join(each["name"] for each in ops[op] if not each["feature"]) for op in first} == first
