"""Case files as people save and mistype them."""

import json

import jsonschema
import numpy as np
import pytest

CLEAN = """{
  "version": 1,
  "cases": [
    {"name": "c", "op": "conv", "dtype": "f16",
     "inputs": {"input": [2, 3, 32], "weight": [4, 3, 3]},
     "attrs": {"stride": 2}}
  ]
}
"""
MATMUL = {"name": "m", "op": "matmul", "inputs": {"input": [2, 3], "other": [3, 4]}}


def listing(opdiff, content):
    (opdiff.folder / "c.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return opdiff("list", "cases", "c.json", "--json")


def with_input(**description):
    return json.dumps({"cases": [{"name": "r", "op": "relu", "inputs": {"input": description}}]})


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        "// about {this}\n" + CLEAN.replace('"op"', '/* "} */ "op"'),
        CLEAN.replace("32", "32.0").replace('"version": 1', '"version": 1.0'),
        CLEAN.replace("32", '"2^5"'),
        CLEAN.replace("32", '"(K - 1) * 8"').replace('"op"', '"sizes": {"K": 5}, "op"'),
        CLEAN.replace("f16", "Float16").replace("conv", "Conv"),
        CLEAN.replace("[4, 3, 3]", '{"shape": [4, 3, 3], "layout": "contiguous", "fill": {"kind": "normal"}}'),
        CLEAN.replace('"stride": 2', '"stride": 2, "groups": 1, "padding": null'),
    ],
)
def test_another_spelling_is_the_same_case(opdiff, content):
    expected = listing(opdiff, CLEAN)
    assert expected.status == 0
    assert listing(opdiff, content).stdout == expected.stdout


@pytest.mark.parametrize(
    ("content", "complaints"),
    [
        (CLEAN.replace("2}}", "2},}"), ["line 6", "trailing commas"]),
        (CLEAN.replace('"stride": 2', '"stride": 2, "stride": 3'), ["line 6", '"stride" is repeated']),
        (CLEAN.replace("attrs", "atrs"), ["line 4", 'case "c"', '"atrs"', 'did you mean "attrs"']),
        (CLEAN.replace('"conv"', '"cnov"'), ['"cnov"', 'did you mean "conv"']),
        (CLEAN.replace("stride", "strides"), ['"strides"', 'did you mean "stride"']),
        (CLEAN.replace("weight", "weights"), ['"weights"', 'did you mean "weight"']),
        (CLEAN.replace("f16", "fl6"), ['"fl6"', 'did you mean "f16"']),
        (CLEAN.replace('"name"', '"nmae"'), ['"nmae"', 'did you mean "name"']),
        (CLEAN.replace("cases", "case"), ['did you mean "cases"']),
        (CLEAN.replace("[4, 3, 3]", "[4, 5, 3]"), ['case "c"', "[4, 5, 3]"]),
        (CLEAN.replace("32", "32.5"), ["inputs.input", "32.5"]),
        (CLEAN.replace("32", "-32"), ["inputs.input", "-32"]),
        (CLEAN.replace("32", '"2^62"'), ["63 bits"]),
        (CLEAN.replace("32", "1e30"), ["63 bits"]),
        (CLEAN.replace('"version": 1', '"version": 2'), ["version"]),
        (CLEAN.encode("utf-16"), ["UTF-8"]),
        (CLEAN.replace('"c"', '"caf\xe9"').encode("latin-1"), ["line 4", "UTF-8"]),
        ("", ["line 1"]),
        ("[" * 100_000, ["limit of 64"]),
        (with_input(shape=[1] * 9), ["limit of 8"]),
        (with_input(shape=[3, 3], strides=[2, 1]), ["overlap"]),
        (with_input(values=[[1, 2], [3]]), ["a list of 2"]),
        (with_input(shape=[3], values=[1, 2]), ["[3]", "[2]"]),
        (with_input(file="absent.npy"), ["absent.npy"]),
        (with_input(shape=[3], fill={"kind": "uniform", "low": 2, "high": 1}), ["above high"]),
        (json.dumps({"cases": [MATMUL, MATMUL]}), ['case "m"', "repeated"]),
        (json.dumps({"cases": [MATMUL | {"expect": "reject"}]}), ["are valid"]),
        (json.dumps({"cases": [MATMUL | {"backward": ["otter"]}]}), ['did you mean "other"']),
        (json.dumps({"cases": [MATMUL | {"sweep": {"sizes.K": [1, 2]}}]}), ['nothing uses the size "K"']),
        *[(json.dumps({"cases": [{"seed": float(word)}]}), ['write "nan"']) for word in ("nan", "inf", "-inf")],
        (json.dumps({"cases": [MATMUL | {"sweep": {"seed": []}}]}), ["a list of values"]),
        (json.dumps({"cases": [MATMUL | {"sweep": {"seed": [0] * 1001, "note": [""] * 1000}}]}), ["1,000,000"]),
    ],
    ids=lambda value: str(value[0]) if isinstance(value, list) else "",
)
def test_a_fault_is_named_before_anything_runs(opdiff, content, complaints):
    (opdiff.folder / "c.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    run = opdiff("run", opdiff.write([MATMUL | {"name": "fine"}]), "c.json", "--backend", "cpu")
    assert (run.status, run.stdout) == (2, "")
    for complaint in ["c.json", *complaints]:
        assert complaint in run.stderr


def test_a_file_past_the_size_limit_is_refused(opdiff):
    run = listing(opdiff, CLEAN + " " * (64 << 20))
    assert run.status == 2
    assert "64 MiB" in run.stderr


def test_a_sweep_names_its_cases_by_sorted_keys(opdiff):
    sweep = {"inputs.input.layout": ["contiguous", "transposed"], "dtype": ["f16", "f64"]}
    names = opdiff("list", "cases", opdiff.write([MATMUL | {"sweep": sweep}]), "--filter", "m[dtype=f1?,*").stdout
    assert names.split() == [f"m[dtype=f16,inputs.input.layout={name}]" for name in ("contiguous", "transposed")]


def test_dump_gives_inputs_that_do_not_depend_on_layout_and_the_reference(opdiff):
    case = MATMUL | {"dtype": "bf16", "backward": True}
    transposed = case | {
        "name": "../t",
        "inputs": {"input": {"shape": [2, 3], "layout": "transposed"}, "other": [3, 4]},
    }
    assert opdiff("dump", opdiff.write([case, transposed]), "--out", "out").status == 0
    arrays = {path.stem: np.load(path) for path in (opdiff.folder / "out/m").iterdir()}
    assert (arrays["input"].dtype, arrays["output"].dtype) == (np.float32, np.float64)
    a, b, upstream = (arrays[name].astype(np.float64) for name in ("input", "other", "grad_output"))
    np.testing.assert_allclose(arrays["output"], a @ b, rtol=1e-14)
    np.testing.assert_allclose(arrays["grad_other"], a.T @ upstream, rtol=1e-14)
    np.testing.assert_array_equal(np.load(opdiff.folder / "out/%2E.%2Ft/input.npy"), arrays["input"])


def test_the_schema_takes_the_shipped_suites_and_refuses_a_typo(opdiff):
    validator = jsonschema.Draft202012Validator(json.loads((opdiff.root / "schemas/cases.schema.json").read_text()))
    files = sorted((opdiff.root / "cases").rglob("*.json"))
    assert files
    for path in files:
        validator.validate(json.loads(path.read_text()))
    assert not validator.is_valid(json.loads(CLEAN.replace("attrs", "atrs")))


def test_every_shipped_suite_loads_and_covers_every_op(opdiff):
    assert opdiff("list", "cases", opdiff.root / "cases").status == 0
    ops = {op["name"] for op in json.loads(opdiff("list", "ops", "--json").stdout)}
    for suite in ("smoke", "odd", "large"):
        cases = json.loads(opdiff("list", "cases", opdiff.root / "cases" / suite, "--json").stdout)
        assert {case["op"] for case in cases} == ops, suite


def test_indices_are_invalid_only_if_one_is_out_of_range(opdiff):
    index = {"shape": [], "fill": {"kind": "integers", "low": 0, "high": 32}}
    case = {"name": "e", "op": "embedding", "inputs": {"input": index, "weight": [32, 9]}, "seed": 832433}
    assert opdiff.run(case, "--backend", "cpu").status == 0
    assert "are valid" in opdiff.run(case | {"expect": "reject"}, "--backend", "cpu").stderr


def test_cpu_rejects_a_target_out_of_range_unless_it_is_ignored(opdiff):
    case = {"name": "c", "op": "cross_entropy", "inputs": {"input": [2, 3], "target": {"values": [1, 3]}}}
    sweep = [{"expect": ["reject"]}, {"attrs.ignore_index": [3]}]
    assert list(opdiff.run(case | {"sweep": sweep}, "--backend", "cpu").verdicts.values()) == ["pass", "pass"]
