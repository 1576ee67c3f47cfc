"""Named choices, pairwise sweeps, and the limits on what sweeps come to."""

import itertools
import json

import pytest

RELU = {"name": "r", "op": "relu", "inputs": {"input": ["A", "B", "C", "D"]}, "sizes": dict.fromkeys("ABCD", 1)}


def listed(opdiff, case):
    run = opdiff("list", "cases", opdiff.write([case]), "--json")
    assert run.status == 0, run.stderr
    return {each["name"]: each["case_hash"] for each in json.loads(run.stdout)}


def test_a_named_choice_sets_several_keys(opdiff):
    named = listed(opdiff, RELU | {"sweep": {"form": {"tall": {"sizes.A": 9, "dtype": "f16"}, "plain": {}}}})
    assert list(named) == ["r[form=plain]", "r[form=tall]"]
    assert named["r[form=plain]"] == listed(opdiff, RELU)["r"]
    assert named["r[form=tall]"] == listed(opdiff, RELU | {"dtype": "f16", "inputs": {"input": [9, 1, 1, 1]}})["r"]


@pytest.mark.parametrize("counts", [(3,), (2, 5), (3, 3, 3, 3), (2, 7, 1, 6), (9, 4, 4, 8)])
def test_every_two_choices_meet_in_few_cases(opdiff, counts):
    pairwise = {f"sizes.{size}": list(range(count)) for size, count in zip("ABCD", counts, strict=False)}
    rows = [name[2:-1].split(",") for name in listed(opdiff, RELU | {"pairwise": pairwise})]
    choices = [[f"{key}={value}" for value in values] for key, values in pairwise.items()]
    wanted = {pair for two in itertools.combinations(choices, 2) for pair in itertools.product(*two)}
    assert {pair for row in rows for pair in itertools.combinations(row, 2)} == wanted
    least = sorted((1, *counts))
    assert least[-1] * least[-2] <= len(rows) <= 1.5 * least[-1] * least[-2]


def test_pairwise_cases_keep_their_names_and_multiply_a_sweep(opdiff):
    case = RELU | {"pairwise": {f"sizes.{size}": [1, 2] for size in "ABC"}, "sweep": {"dtype": ["f16", "f32"]}}
    rows = ["111", "122", "212", "221"]
    assert list(listed(opdiff, case)) == [
        f"r[dtype={dtype},sizes.A={a},sizes.B={b},sizes.C={c}]" for a, b, c in rows for dtype in ("f16", "f32")
    ]


MANY = {"sizes.A": list(range(100)), "seed": list(range(1000))}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sweep": {"seed": [1]}, "pairwise": {"seed": [2]}}, '"seed" is in both'),
        ({"sweep": {"seed": [1], "form": {"a": {"seed": 2}}}}, 'two keys set "seed"'),
        ({"sweep": {"inputs.input": {"shape": [3]}}}, "a list of values, or named choices"),
        ({"pairwise": {"form": {"a": {"sizes.E": 2}}}}, 'nothing uses the size "E"'),
        ({"pairwise": {"form": {"a": {"name": "b"}}}}, "cannot be swept"),
        ({"pairwise": {"seed": list(range(33))}}, "32 choices"),
        ({"name": "n" * 100_000, "sweep": MANY}, "names are past the limit of 256 MiB"),
        ({"inputs": {"input": {"values": ["A"] * 100_000}}, "sweep": MANY}, "limit of 1 GiB"),
    ],
)
def test_a_fault_is_named(opdiff, change, message):
    run = opdiff("list", "cases", opdiff.write([RELU | change]))
    assert (run.status, message in run.stderr) == (2, True), run.stderr[:500]
    assert len(run.stderr) < 500


def test_a_long_list_of_sweeps_keeps_its_order(opdiff):
    names = listed(opdiff, RELU | {"sweep": [{"sizes.A": [size, size + 1]} for size in range(0, 6000, 2)]})
    assert list(names) == [f"r[sizes.A={size}]" for size in range(6000)]


def test_the_rows_never_change_since_baselines_hold_their_names(opdiff):
    pairwise = {f"sizes.{size}": list(range(1, count + 1)) for size, count in zip("ABCD", (3, 4, 2, 3), strict=True)}
    rows = ["".join(filter(str.isdigit, name)) for name in listed(opdiff, RELU | {"pairwise": pairwise})]
    assert " ".join(rows) == "1111 2122 3113 1223 2211 3222 1312 2321 3313 1421 2413 3422 3111"
