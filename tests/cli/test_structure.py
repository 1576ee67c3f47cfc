"""Inputs with structure: regions and permutations, against the same edits made with NumPy."""

import json

import numpy as np
import pytest

SHAPE = [3, 6, 40]


def values_of(opdiff, spec, dtype="f64"):
    case = {"name": "c", "op": "cast", "dtype": dtype, "inputs": {"input": spec}, "attrs": {"dtype": "f64"}}
    run = opdiff("dump", opdiff.write([case]), "--out", "out")
    assert run.status == 0, run.stderr
    return np.load(opdiff.folder / "out/c/input.npy")


@pytest.mark.parametrize(
    ("region", "where"),
    [
        ({"axis": -1, "stop": 17}, np.s_[..., :17]),
        ({"axis": 1, "start": -2}, np.s_[:, -2:]),
        ({"axis": 2, "start": -100, "stop": -3, "step": 7}, np.s_[..., -100:-3:7]),
        ({"axis": 0, "at": -1}, np.s_[-1]),
        ({"axis": -2, "at": 4}, np.s_[:, 4]),
        ({"at": "6*40+41"}, np.s_[1, 1, 1]),
        ({"axis": -1, "start": 40}, np.s_[:0]),
        ({"axis": -1, "diagonal": True, "start": 1}, np.s_[:, ~np.tri(6, 40, dtype=bool)]),
        ({"axis": -1, "diagonal": True, "stop": -2}, np.s_[:, np.tri(6, 40, -3, dtype=bool)]),
    ],
)
def test_a_region_is_a_slice_of_the_fill(opdiff, region, where):
    expected = values_of(opdiff, SHAPE)
    expected[where] = -np.inf
    assert np.array_equal(values_of(opdiff, {"shape": SHAPE, "regions": [region | {"value": "-inf"}]}), expected)


def test_regions_apply_in_turn_and_round_once(opdiff):
    expected = values_of(opdiff, SHAPE, "f16").astype(float)
    expected[..., 3::8] *= 100.1
    expected += 5 + 0.25 * np.arange(6)[:, None]
    regions = [{"axis": -1, "start": 3, "step": 8, "scale": 100.1}, {"axis": 1, "shift": 5, "slope": 0.25}]
    assert np.array_equal(values_of(opdiff, {"shape": SHAPE, "regions": regions}, "f16"), expected.astype(np.float16))


def test_ragged_padding_has_a_length_for_each_row(opdiff):
    region = {"axis": -1, "start": 10, "ragged": 5, "value": 0}
    kept = values_of(opdiff, {"shape": [200, 20], "regions": region}) != 0
    assert set(kept.sum(1)) == set(range(10, 16))
    assert np.array_equal(kept, np.arange(20) < kept.sum(1, keepdims=True))
    assert list(kept.sum(1)[:8]) == [15, 14, 10, 15, 12, 13, 11, 13]  # Stored cases keep their bits.


@pytest.mark.parametrize("length", [1, 2, 5, 64, 257])
def test_each_row_is_a_permutation_of_its_own(opdiff, length):
    rows = values_of(opdiff, {"shape": [20, length], "fill": "permutation"}, "i32")
    assert np.array_equal(np.sort(rows), np.tile(np.arange(length), (20, 1)))
    assert len(np.unique(rows, axis=0)) >= min(length, 20)


def test_a_permutation_of_a_wide_range_gives_distinct_values(opdiff):
    pages = values_of(opdiff, {"shape": [4, 50], "fill": {"kind": "permutation", "low": 7, "high": 70000}}, "i64")
    assert (len(np.unique(pages)), pages.min() >= 7, 65535 < pages.max() <= 70000) == (200, True, True)
    assert list(pages[0, :4]) == [40040, 21293, 48888, 24424]  # Stored cases keep their bits.


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_a_backend_gets_the_values_that_the_reference_reads(opdiff, request, backend):
    if backend == "cuda":
        request.getfixturevalue("emulated")
    regions = [{"axis": -1, "start": 2, "ragged": 9, "diagonal": True, "value": "-inf"}, {"axis": 0, "slope": 3}]
    case = {"name": "c", "op": "permute", "inputs": {"input": {"shape": SHAPE}}, "attrs": {"dims": [0, 1, 2]}}
    view = {"plain": {}, "turned": {"inputs.input.layout": "transposed"}, "wide": {"inputs.input.strides": [0, 50, 1]}}
    sweep = {"inputs.input.fill": ["normal", "permutation"], "inputs.input.regions": [[], regions], "view": view}
    run = opdiff.run(case | {"dtype": "bf16", "sweep": sweep}, "--backend", backend)
    assert list(run.verdicts.values()) == ["pass"] * 12


def test_the_hash_follows_the_regions_however_they_are_spelled(opdiff):
    same = [None, [], {"axis": -1, "at": 3, "value": 0}, [{"axis": 2, "start": 3, "stop": 4, "value": 0}]]
    others = [{"axis": 1, "at": 3, "value": 0}, {"axis": 2, "at": 3, "scale": 0}, {"at": 3, "value": 0}]
    case = {"name": "c", "op": "relu", "inputs": {"input": SHAPE}, "sweep": {"inputs.input.regions": same + others}}
    hashes = [each["case_hash"] for each in json.loads(opdiff("list", "cases", opdiff.write([case]), "--json").stdout)]
    assert [hashes.index(each) for each in hashes] == [0, 0, 2, 2, 4, 5, 6]


@pytest.mark.parametrize(
    ("name", "spec", "message"),
    [
        ("weight", {"regions": {"axis": 2, "value": 0}}, "an axis of an input that has 2"),
        ("weight", {"regions": {"axis": 0, "diagonal": True, "value": 0}}, "another before it"),
        ("weight", {"regions": {"step": 0, "value": 0}}, "an integer from 1"),
        ("weight", {"regions": {"stop": 3}}, 'give either a "value"'),
        ("weight", {"regions": {"at": 1, "stop": 3, "value": 0}}, "not both"),
        ("weight", {"regions": {"stpo": 3, "value": 0}}, 'did you mean "stop"'),
        ("weight", {"regions": [{"value": 0}] * 65}, "limit of 64"),
        ("weight", {"values": [0] * 18, "regions": {"value": 0}}, 'cannot go with "values"'),
        ("input", {"regions": {"scale": 2}}, 'can only have a "value"'),
        ("input", {"regions": {"value": "-inf"}}, "cannot hold"),
        ("input", {"regions": {"at": -1, "value": 9}}, "can hold 9, outside the range"),
        ("input", {"fill": "permutation"}, "outside the range"),
    ],
)
def test_a_fault_is_named(opdiff, name, spec, message):
    inputs = {"input": {"shape": [5000]}, "weight": {"shape": [9, 2]}}
    inputs[name] |= spec
    run = opdiff("list", "cases", opdiff.write([{"name": "c", "op": "embedding", "inputs": inputs}]))
    assert (run.status, message in run.stderr) == (2, True), run.stderr
