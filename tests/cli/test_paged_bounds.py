"""The bounds of decoding from an FP8 cache, from both sides: with real kernels' roundings, and with some slips."""

import ml_dtypes
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

FILLS = {
    "normal": "normal",
    "positive": "uniform",
    "constant": {"kind": "constant", "value": 0.3},
    "offset": {"kind": "normal", "mean": 3},
}


def case(dtype, keys, fill="normal", **attrs):
    cache = {"shape": [keys // 16 + 3, 16, 1, 64], "dtype": "e4m3", "fill": FILLS[fill]}
    inputs = {"key_cache": cache, "value_cache": cache, "page_table": [2, keys // 16], "seqlens_k": [2]}
    query = {"shape": [2, 4, 64], "fill": {"kind": "normal", "std": 8 if attrs else 1}}
    return {
        "name": "-".join([dtype, str(keys), fill, *attrs]),
        "op": "paged_attention",
        "dtype": dtype,
        "inputs": inputs | {"query": query, "key_scale": [], "value_scale": []},
        "attrs": attrs | {"return_lse": True},
    }


def decode(saved, dtype, softcap, scales_first, wrong):
    """It scales the cache first, or the scores and the output afterwards. What `wrong` names is 5% too large."""

    def spoilt(name, x):
        return np.float32(x) * np.float32(1.05 if name == wrong else 1)

    def rounded(x):
        return x.astype(dtype).astype(np.float32)

    query = saved["query"].astype(np.float32)
    scales = {name: spoilt(f"{name}_scale", saved[f"{name}_scale"]) for name in ("key", "value")}
    output, lse = np.zeros_like(query), np.zeros(query.shape[:2], np.float32)
    for i, length in enumerate(saved["seqlens_k"]):
        rows = {name: saved[f"{name}_cache"][saved["page_table"][i]].reshape(-1, 64)[:length] for name in scales}
        keys, values = (rounded(rows[name] * scales[name]) if scales_first else rows[name] for name in scales)
        scores = query[i] @ keys.T * np.float32(1 / 8) * (1 if scales_first else scales["key"])
        if softcap:
            scores = spoilt("softcap", softcap) * np.tanh(scores / spoilt("softcap", softcap))
        weights = np.exp(scores - scores.max(1, keepdims=True))
        output[i] = rounded(weights) @ values / weights.sum(1, keepdims=True)
        lse[i] = scores.max(1) + np.log(spoilt("total", weights.sum(1)))
    output = rounded(output if scales_first else rounded(output) * scales["value"])
    return {"output": output.astype(np.float16) if dtype == np.float16 else output, "lse": lse}


def wrong_outputs(opdiff, cases, scales_first=True, wrong=""):
    assert opdiff("dump", opdiff.write(cases), "--out", "saved").status == 0
    for each in cases:
        folder = opdiff.folder / "saved" / each["name"]
        saved = {path.stem: np.load(path) for path in folder.glob("*.npy")}
        dtype = np.float16 if each["dtype"] == "f16" else ml_dtypes.bfloat16
        for name, result in decode(saved, dtype, each["attrs"].get("softcap"), scales_first, wrong).items():
            np.save(folder / f"got_{name}.npy", result)
            each.setdefault("recorded", {})[name] = str(folder / f"got_{name}.npy")
    results = opdiff.run(cases, "--backend=recorded", "--allow=half_operands").results
    assert {result["verdict"] for result in results} <= {"pass", "drift"}
    return [{output["name"] for output in result["outputs"] if output["wrong"]} for result in results]


@pytest.mark.parametrize("scales_first", [True, False])
@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_right_kernel_passes_wherever_it_applies_the_scales(opdiff, dtype, scales_first):
    cases = [case(dtype, keys, fill) for keys in (32, 1024) for fill in FILLS] + [case(dtype, 64, softcap=4)]
    assert wrong_outputs(opdiff, cases, scales_first) == [set()] * len(cases)


@pytest.mark.parametrize(
    ("wrong", "output"), [("key_scale", "output"), ("value_scale", "output"), ("total", "lse"), ("softcap", "lse")]
)
def test_an_error_of_5_percent_drifts(opdiff, wrong, output):
    cases = [case("bf16", keys, **{"softcap": 4} if wrong == "softcap" else {}) for keys in (32, 512)]
    assert [output in names for names in wrong_outputs(opdiff, cases, wrong=wrong)] == [True, True]
