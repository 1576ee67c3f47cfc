"""The screen changes no result. tests/unit/screen_test.cpp checks its estimates, element by element."""

import pytest

pytestmark = pytest.mark.usefixtures("warm")

SCREENED_OPS = """add batch_norm col2im conv conv_transpose cross_entropy div elu embedding gelu group_norm im2col
    layer_norm linear local_response_norm log_softmax matmul rms_norm sigmoid softmax sqrt"""


def screened(result):
    return sum(output.get("screened", 0) for output in result["outputs"])


def assert_same_results(opdiff, cases, *arguments):
    """Returns those with the screen."""
    with_it, without = (opdiff.run(cases, *arguments, "--screen", mode).results for mode in ("always", "never"))
    assert sum(map(screened, without)) == 0
    for got, right in zip(with_it, without, strict=True):
        assert (got["verdict"], got["message"], got["needs"]) == (right["verdict"], right["message"], right["needs"])
        for ours, theirs in zip(got["outputs"], right["outputs"], strict=True):
            share = pytest.approx(theirs["bound_used"], abs=1e-3)
            assert {**ours, "screened": 0} == {**theirs, "screened": 0, "bound_used": share}, got["case"]
    return with_it


@pytest.mark.parametrize("allowance", [[], ["--allow", "tf32,half_intermediates"]])
def test_random_cases_have_the_same_results(opdiff, allowance):
    chosen = [f"--op={op}" for op in SCREENED_OPS.split()] + ["--dtype=f32", "--dtype=f16", "--dtype=bf16"]
    assert opdiff("generate", "--cases", 1050, "--seed", 11, "--out", "random.json", *chosen).status == 0
    results = assert_same_results(opdiff, "random.json", "--backend", "cpu", *allowance)
    assert {result["op"] for result in results if screened(result)} == set(SCREENED_OPS.split())


@pytest.mark.parametrize(
    ("bug", "op"),
    [
        ("last-term", "matmul"),
        ("silent-tf32", "matmul"),
        ("skips-zeros", "matmul"),
        ("truncated-store", "matmul"),
        ("late-bias", "conv"),
        ("upstream-strides", "im2col"),
        ("lrn-even-window", "local_response_norm"),
        ("norm-misplaced-eps", "layer_norm"),
        ("tanh-gelu", "gelu"),
    ],
)
def test_a_wrong_kernel_has_the_same_results(opdiff, bug, op):
    assert opdiff("generate", "--cases", 80, "--seed", 3, "--out", "random.json", "--op", op).status == 0
    results = assert_same_results(opdiff, "random.json", "--backend", f"faulty:{bug}")
    assert any(result["verdict"] == "drift" for result in results)


def test_selftest_catches_the_same_bugs_in_the_same_cases(opdiff):
    # Those that change values, in an op that has a screen. A whole `opdiff selftest` takes --screen too.
    globs = "*-term *-tail one-element *-strides *tf32 half-accumulator norm-* lrn-alpha softmax-* tanh-gelu"
    bugs = [f"--filter={glob}" for glob in globs.split()]
    with_it, without = (opdiff("selftest", "--verbose", "--screen", mode, *bugs) for mode in ("always", "never"))
    assert (with_it.status, with_it.stdout) == (0, without.stdout)
    assert with_it.stdout.count("| drift ") >= 10


def test_it_checks_all_of_an_output_that_would_be_sampled(opdiff):
    case = {"name": "large", "op": "matmul", "inputs": {"input": [700, 800], "other": [800, 900]}}
    (sampled,) = opdiff.run(case, "--backend", "cpu", "--screen", "never").result["outputs"]
    (whole,) = opdiff.run(case, "--backend", "cpu").result["outputs"]
    assert sampled["checked"] < whole["checked"] == whole["elements"]
    assert whole["screened"] > 0.99 * whole["elements"]


def test_one_wrong_element_is_found_where_a_sample_would_miss_it(opdiff):
    case = {"name": "large", "op": "relu", "inputs": {"input": [8200, 8200]}}
    backend = opdiff.unruly("one-element")
    assert opdiff.run(case, "--backend", backend, "--screen", "never").result["verdict"] == "pass"
    result = opdiff.run(case, "--backend", backend).result
    assert (result["verdict"], result["outputs"][0]["first_wrong"]) == ("drift", [7, 11])


def test_an_unknown_mode_is_refused(opdiff):
    run = opdiff("run", "--screen", "nevr")
    assert (run.status, '"never"' in run.stderr) == (2, True)
