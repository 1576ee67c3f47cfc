"""`opdiff selftest` spoils right outputs, and says which of them a suite would pass."""

import json


def tables(run):
    """By the first heading of each, its rows as lists of cells."""
    blocks = [
        [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
        for text in run.stdout.split("\n\n")
    ]
    return {block[0][0]: block[2:] for block in blocks}


def test_smoke_catches_every_mutant(opdiff):
    run = opdiff("selftest", opdiff.root / "cases/smoke")
    print(run.stdout)
    counts = tables(run)["output spoiled"]
    ops = json.loads(opdiff("list", "ops", "--json").stdout)
    assert run.status == 0
    assert len(counts) == 4
    assert all(int(caught) == int(mutants) > 20 * len(ops) for _, mutants, caught in counts)


def test_a_case_with_a_wide_bound_lets_a_mutant_through(opdiff):
    # In f32 the variance of these values is known to a few percent, and their normalized form no better.
    wide = {"name": "wide", "op": "layer_norm", "attrs": {"normalized_shape": 64}}
    wide["inputs"] = {"input": {"shape": [4, 64], "fill": {"kind": "normal", "mean": 30000}}}
    run = opdiff("selftest", opdiff.write([wide]))
    assert run.status == 1
    assert ["scaled", "layer_norm", "output", "f32", "none"] in tables(run)["MISSED"]
    assert {row[0] for row in tables(run)["MISSED"]} == {"scaled"}
    assert {row[-1] for row in tables(run)["op"]} == {"wide"}

    twin = wide | {"name": "twin", "inputs": {"input": [4, 64]}}
    assert opdiff("selftest", opdiff.write([wide, twin])).status == 0


def test_what_leaves_the_output_as_it_was_is_no_mutant(opdiff):
    case = {"name": "ones", "op": "relu", "dtype": "f64", "inputs": {"input": {"values": [1, 1, 1]}}}
    counts = tables(opdiff("selftest", opdiff.write([case])))["output spoiled"]
    assert [int(mutants) > 0 for _, mutants, _ in counts] == [True, True, False, False]


def test_nothing_spoiled_is_not_a_success(opdiff):
    case = {"name": "empty", "op": "relu", "inputs": {"input": [0]}}
    assert opdiff("selftest", opdiff.write([case])).status == 3
    assert opdiff("selftest", "cases.json", "--op", "conv").status == 3
