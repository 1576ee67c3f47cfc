"""Attention's windows and caps, and the ops on unequal sequences: their inputs and outside checks."""

import json
from collections import Counter

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

DECODE = {
    "name": "decode",
    "op": "paged_attention",
    "inputs": {
        "query": [9, 2, 8],
        "key_cache": [40, 16, 1, 8],
        "value_cache": [40, 16, 1, 8],
        "page_table": [9, 4],
        "seqlens_k": [9],
    },
}
VARLEN = {
    "name": "varlen",
    "op": "varlen_attention",
    "inputs": {"query": [30, 1, 4], "key": [50, 1, 4], "value": [50, 1, 4], "cu_seqlens_q": [6], "cu_seqlens_k": [6]},
}


def with_inputs(case, **inputs):
    return case | {"inputs": case["inputs"] | inputs}


def dumped(opdiff, case):
    assert opdiff("dump", opdiff.write([case]), "--out", "saved").status == 0
    return {path.stem: np.load(path) for path in (opdiff.folder / "saved" / case["name"]).glob("*.npy")}


@pytest.mark.parametrize("table", [[9, 4], {"shape": [9, 4], "fill": {"kind": "permutation", "high": 39}}])
def test_just_what_a_kernel_must_not_read_is_poisoned(opdiff, table):
    saved = dumped(opdiff, with_inputs(DECODE, page_table=table))
    lengths, pages = saved["seqlens_k"].astype(int), saved["page_table"].astype(int)
    assert {0, 1, 15, 16, 17, 64} <= set(lengths)
    used = np.arange(4) * 16 < lengths[:, None]
    assert (pages[~used] == -1).all()
    assert len(set(pages[used])) == used.sum()
    assert list(pages[used]) != sorted(pages[used])
    read = np.zeros((40, 16), bool)
    for row, length in zip(pages, lengths, strict=True):
        read[row[np.arange(length) // 16], np.arange(length) % 16] = True
    for cache in ("key_cache", "value_cache"):
        assert (np.isnan(saved[cache]) == ~read[..., None, None]).all()
    assert np.isfinite(saved["output"]).all()


def test_a_cache_with_given_values_keeps_them(opdiff):
    cache = {"shape": [2, 2, 1, 1], "values": [1, 2, 3, 4]}
    inputs = {"query": {"values": [[[0]]]}, "page_table": {"values": [[1, 7]]}, "seqlens_k": {"values": [1]}}
    saved = dumped(opdiff, with_inputs(DECODE, key_cache=cache, value_cache=cache, **inputs))
    assert (saved["value_cache"].ravel().tolist(), saved["page_table"].tolist()) == ([1, 2, 3, 4], [[1, 7]])
    assert saved["output"].item() == 3


def test_default_sequences_include_an_empty_one_and_have_keys_for_their_queries(opdiff):
    saved = dumped(opdiff, VARLEN)
    queries, keys = np.diff(saved["cu_seqlens_q"]), np.diff(saved["cu_seqlens_k"])
    assert {0, 1} <= set(queries)
    assert (queries.sum(), keys.sum(), (keys >= queries).all()) == (30, 50, True)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (with_inputs(VARLEN, cu_seqlens_q={"values": [0, 9, 8, 20, 25, 30]}), "must hold running sums"),
        (
            with_inputs(VARLEN, cu_seqlens_k={"values": [0, 9, 9, 20, 25, 30]}),
            "runs from 0 to 30, but must from 0 to 50",
        ),
        (with_inputs(DECODE, seqlens_k={"values": [65] * 9}), "hold from 0 to 64 keys"),
        (with_inputs(DECODE, page_table={"values": [[40] * 4] * 9}), "names the page 40"),
    ],
)
def test_bad_lengths_and_pages_are_named_and_cpu_refuses_them(opdiff, case, words):
    listed = opdiff("list", "cases", opdiff.write([case]))
    assert (listed.status, words in listed.stderr) == (2, True)
    assert opdiff.run(case | {"expect": "reject"}, "--backend", "cpu").result["verdict"] == "pass"


def test_a_table_past_the_limit_is_refused(opdiff):
    listed = opdiff("list", "cases", opdiff.write([with_inputs(DECODE, page_table=[9, "2^40"])]))
    assert (listed.status, "limit of 2^22 entries" in listed.stderr) == (2, True)


@pytest.mark.parametrize(
    ("backend", "algorithms"), [("onnxruntime", {"Attention", "GroupQueryAttention"}), ("jax:cpu", set())]
)
def test_other_libraries_agree_on_the_smoke_cases(opdiff, backend, algorithms):
    cases = json.loads((opdiff.root / "cases/smoke/attention.json").read_text())["cases"]
    cases = [case | {"backward": False} for case in cases]
    run = opdiff.run(cases, "--backend", backend, "--filter", "*f32*")
    assert {result["verdict"] for result in run.results} <= {"pass", "skip"}
    passed = [result for result in run.results if result["verdict"] == "pass"]
    assert Counter(result["op"] for result in passed)["scaled_dot_product_attention"] >= 2
    assert algorithms <= {name for result in passed for name in result.get("algorithm", "").split(", ")}


def test_each_of_pytorchs_kernels_is_a_variant(opdiff):
    """As `torch:cuda` offers them. A CPU has only two of the kernels."""
    (opdiff.folder / "kernels.py").write_text(
        "import dataclasses, opdiff.kernel\n"
        "from opdiff.frameworks import torch_attention, torch_backend\n"
        "for each in torch_backend.load('cpu', False).kernels:\n"
        "    opdiff.kernel.registered.append(dataclasses.replace(each, variants=torch_attention.variants))\n"
    )
    relu = {"name": "relu", "op": "relu", "inputs": {"input": [3]}}
    run = opdiff.run([relu, VARLEN | {"backward": True}], "--backend", "kernels.py")
    assert {result.get("variant", ""): result["verdict"] for result in run.results} == {
        **dict.fromkeys(("", "default", "flash", "math"), "pass"),
        **dict.fromkeys(("efficient", "cudnn"), "skip"),
    }
