"""Pooling, resampling, movement and order: answers worked out from the formulas, and how ties are judged."""

import numpy as np
import pytest

NAN = float("nan")


def judge(opdiff, op, inputs, attrs, **outputs):
    """The result of presenting `outputs` as a kernel's."""
    for name, values in outputs.items():
        np.save(opdiff.folder / f"{name}.npy", np.asarray(values, np.int64 if name == "indices" else np.float32))
    case = {
        "name": "case",
        "op": op,
        "inputs": {name: given if isinstance(given, dict) else {"values": given} for name, given in inputs.items()},
        "attrs": attrs,
        "backward": [name.removeprefix("grad_") for name in outputs if name.startswith("grad_")] or False,
        "recorded": {name: f"{name}.npy" for name in outputs},
    }
    return opdiff.run(case, "--backend", "recorded").result


CEILING = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}


@pytest.mark.parametrize(
    ("op", "row", "attrs", "expected"),
    [
        ("max_pool", [1, 2, 3, 4, 5], CEILING | {"kernel_size": 2}, [1, 3, 5]),
        ("max_pool", [1, "nan", 3, 2], {"kernel_size": 2}, [NAN, 3]),
        ("max_pool", [1, 9, 3, 2], {"kernel_size": 2, "stride": 1, "dilation": 2}, [3, 9]),
        ("avg_pool", [3, 6, 9, 12], CEILING, [3, 9, 6]),
        ("avg_pool", [3, 6, 9, 12], CEILING | {"count_include_pad": False}, [4.5, 9, 12]),
        ("adaptive_avg_pool", [1, 2, 3, 4, 5], {"output_size": 3}, [1.5, 3, 4.5]),
        ("adaptive_max_pool", [2, 1], {"output_size": 3}, [2, 2, 1]),
        ("interpolate", [1, 2, 3], {"size": 2}, [1, 2]),
        ("interpolate", [1, 2, 3], {"size": 2, "mode": "nearest-exact"}, [1, 3]),
        ("interpolate", [0, 4], {"size": 4, "mode": "linear"}, [0, 1, 3, 4]),
        ("interpolate", [0, 3], {"size": 4, "mode": "linear", "align_corners": True}, [0, 1, 2, 3]),
        ("interpolate", [0, 16], {"scale_factor": 1.6, "mode": "linear"}, [0, 7, 16]),
        ("pad", [1, 2, 3], {"pad": [-1, 2], "value": 7}, [2, 3, 7, 7]),
        ("pad", [1, 2, 3], {"pad": [2, 1], "mode": "reflect"}, [3, 2, 1, 2, 3, 2]),
        ("pad", [1, 2, 3], {"pad": [2, 1], "mode": "replicate"}, [1, 1, 1, 2, 3, 3]),
        ("pad", [1, 2, 3], {"pad": [-1, 2], "mode": "circular"}, [2, 3, 2, 3]),
    ],
)
def test_a_row_gives_what_the_formula_says(opdiff, op, row, attrs, expected):
    result = judge(opdiff, op, {"input": [[row]]}, attrs, output=[[expected]])
    assert (result["verdict"], result["outputs"][0]["checked"]) == ("pass", len(expected))


@pytest.mark.parametrize(
    ("size", "output", "verdict"),
    [(2, [0, 3], "pass"), (2, [0, 2], "pass"), (2, [0, 4], "drift"), (3, [0, 2, 4], "pass"), (3, [0, 1, 4], "drift")],
)
def test_a_nearest_pixel_on_an_edge_is_open_unless_the_scale_is_a_power_of_two(opdiff, size, output, verdict):
    result = judge(opdiff, "interpolate", {"input": [[[0, 1, 2, 3, 4, 5]]]}, {"size": size}, output=[[output]])
    assert result["verdict"] == verdict


def test_the_padding_row_gets_no_gradient_and_repeated_rows_add_up(opdiff):
    inputs = {"input": [2, 1, 2], "weight": [[5], [6], [7]], "grad_output": [[1], [10], [100]]}
    outputs = {"output": [[7], [6], [7]], "grad_weight": [[0], [0], [101]]}
    assert judge(opdiff, "embedding", inputs, {"padding_idx": -2}, **outputs)["verdict"] == "pass"


def test_what_the_index_does_not_cover_of_src_is_not_added(opdiff):
    inputs = {"input": [1, 2], "index": [1, 1], "src": [10, 20, 40], "grad_output": [3, 4]}
    assert judge(opdiff, "scatter_add", inputs, {"dim": 0}, output=[1, 32], grad_src=[4, 4, 0])["verdict"] == "pass"


@pytest.mark.parametrize(
    ("gradient", "verdict"),
    [
        ([1, 8, 0, 0], "pass"),
        ([0, 9, 0, 0], "pass"),
        ([1, 0, 8, 0], "pass"),
        ([0.5, 4.5, 4, 0], "pass"),
        ([0, 0, 0, 0], "drift"),
        ([1, 9, 8, 0], "drift"),
        ([8, 0, 1, 0], "drift"),
        ([5, 0, 0, 0], "drift"),
        ([0, 0, 9, 0], "drift"),
        ([1, 0, 0, 8], "drift"),
    ],
)
def test_tied_maxima_may_share_a_gradient_but_not_lose_double_or_move_it(opdiff, gradient, verdict):
    inputs = {"input": [[[5, 5, 5, 2]]], "grad_output": [[[1, 8, 0]]]}
    attrs = {"kernel_size": 2, "stride": 1}
    assert judge(opdiff, "max_pool", inputs, attrs, output=[[[5, 5, 5]]], grad_input=[[gradient]])["verdict"] == verdict


@pytest.mark.parametrize(
    ("attrs", "indices", "gradient", "verdict"),
    [
        ({}, [0, 2, 1], [1, 3, 2, 0], "pass"),
        ({}, [2, 0, 3], [2, 0, 1, 3], "pass"),
        ({}, [2, 0, 3], [1, 3, 2, 0], "drift"),
        ({}, [0, 0, 1], [3, 3, 0, 0], "drift"),
        ({}, [0, 2, 5], [1, 3, 2, 0], "drift"),
        ({}, [1, 0, 2], [2, 1, 3, 0], "drift"),
        ({"sorted": False}, [1, 0, 2], [2, 1, 3, 0], "pass"),
        ({"sorted": False}, [1, 0, 3], [2, 1, 0, 3], "drift"),
    ],
)
def test_topk_takes_any_valid_indices_and_a_gradient_that_follows_them(opdiff, attrs, indices, gradient, verdict):
    row = [3, 2, 3, 2]
    outputs = {"values": np.take(row, indices, mode="wrap"), "indices": indices, "grad_input": gradient}
    result = judge(opdiff, "topk", {"input": row, "grad_output": [1, 2, 3]}, {"k": 3} | attrs, **outputs)
    assert result["verdict"] == verdict


@pytest.mark.parametrize(
    ("stable", "indices", "verdict"),
    [(True, [1, 3, 0, 2], "pass"), (True, [3, 1, 0, 2], "drift"), (False, [3, 1, 2, 0], "pass")],
)
def test_zeros_tie_and_nans_tie_last(opdiff, stable, indices, verdict):
    inputs = {"input": ["-nan", 0.0, "nan", -0.0]}
    result = judge(opdiff, "sort", inputs, {"stable": stable}, values=[0, 0, NAN, NAN], indices=indices)
    assert result["verdict"] == verdict
