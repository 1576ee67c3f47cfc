"""Lines long enough for the vector code of `cpu`, and for more than one of its stretches."""

import itertools

import pytest

FILLS = [{"kind": "normal"}, {"kind": "special", "rate": 0.3}, {"kind": "integers", "low": -2, "high": 2}]
WINDOWS = [
    {"kernel_size": 3, "stride": 2, "padding": 1},
    {"kernel_size": [2, 5], "stride": [1, 1], "padding": [0, 2], "ceil_mode": True},
    {"kernel_size": [1, 2], "stride": [1, 3], "ceil_mode": True},
]
ARGUMENTS = {
    "max_pool": ([1, 2, 3, 401], [*WINDOWS, {"kernel_size": 2, "stride": 1, "padding": 1, "dilation": [4, 3]}]),
    "avg_pool": ([1, 2, 3, 401], [window | {"count_include_pad": pad} for window in WINDOWS for pad in (True, False)]),
    "local_response_norm": (
        [2, 7, 3, 99],
        [{"size": 5}, {"size": 4, "alpha": 0.5, "beta": 0.6}, {"size": 2, "alpha": -1.0}, {"size": 1, "k": 0.0}],
    ),
    # The last stretch of a line is shorter than k.
    "topk": ([1, 2, 2, 643], [{"k": k, "dim": 3, "largest": top} for k in (1, 8, 40, 41) for top in (True, False)]),
}


@pytest.mark.parametrize("backend", ["cpu", "cpu:small-tiles"])
@pytest.mark.parametrize("op", ARGUMENTS)
def test_long_lines_pass(opdiff, op, backend):
    shape, arguments = ARGUMENTS[op]
    crossed = itertools.product(arguments, FILLS, ["f32", "bf16", "f16"], ["contiguous", "channels_last"])
    cases = [
        {
            "name": str(number),
            "op": op,
            "dtype": dtype,
            "inputs": {"input": {"shape": shape, "fill": fill, "layout": layout}},
            "attrs": attrs,
            "backward": True,
        }
        for number, (attrs, fill, dtype, layout) in enumerate(crossed)
    ]
    run = opdiff.run(cases, "--backend", backend)
    assert set(run.verdicts.values()) == {"pass"}, run.stdout + run.stderr
