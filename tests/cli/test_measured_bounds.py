"""The bound of a reference in plain NumPy: right kernels pass, and faulty ones do not."""

import pytest

pytestmark = pytest.mark.usefixtures("warm")

DTYPES = ["f64", "f32", "f16", "bf16"]
NORMAL, POSITIVE = {"kind": "normal"}, {"kind": "uniform", "low": 0, "high": 1}
SHIFTED, CONSTANT = {"kind": "normal", "mean": 1000}, {"kind": "constant", "value": 0.1}


def case(op, shape, fills, fault="", dtypes=DTYPES):
    return {
        "name": f"{op}-{shape}-{fault}",
        "op": op,
        "inputs": {"x": {"shape": shape}},
        "attrs": {"fault": fault},
        "backward": op == "shares",
        "sweep": {"dtype": dtypes, "inputs.x.fill": fills},
    }


def results(opdiff, cases, *flags):
    file = opdiff.root / "tests/support/measured_ops.py"
    return opdiff.run(cases, "--ops", file, "--backend", file, *flags).results


def test_right_kernels_pass_in_every_dtype(opdiff):
    cases = [
        case("row_sum", [1, 50000], [NORMAL, POSITIVE, CONSTANT]),
        case("row_sum", [2000, 3], [NORMAL]),
        case("gram", [40, 700], [NORMAL, POSITIVE]),
        case("standardize", [20, 1000], [NORMAL, SHIFTED, CONSTANT]),
        case("shares", [200, 4], [NORMAL, {"kind": "normal", "std": 10}]),
        case("shares", [4, 3000], [NORMAL]),
        case("steps", [20000], [NORMAL, {"kind": "special"}]),
    ]
    assert {each["case"]: each["message"] for each in results(opdiff, cases) if each["verdict"] != "pass"} == {}


def test_faults_drift(opdiff):
    """In few dtypes, since each finding is confirmed in a fresh worker."""
    cases = [
        case("row_sum", [1, 50000], [NORMAL], "dropped_term", ["f32"]),
        case("row_sum", [8, 2000], [NORMAL], "dropped_term", ["f32", "bf16"]),
        case("row_sum", [8, 2000], [POSITIVE], "half_sum", ["f16"]),
        case("gram", [40, 100], [NORMAL], "narrow_factors", ["f64", "f32"]),
        case("standardize", [20, 100], [NORMAL], "n_minus_1", ["f16"]),
        case("standardize", [20, 100], [SHIFTED], "raw_moments", ["f32"]),
        case("shares", [200, 4], [NORMAL], "no_projection", ["bf16"]),
        case("steps", [2000], [NORMAL], "truncates", ["f32"]),
    ]
    found = results(opdiff, cases)
    assert [each["case"] for each in found if each["verdict"] != "drift"] == []
    assert all("the bound is measured" in each["message"] for each in found)


def test_an_allowance_widens_a_measured_bound(opdiff):
    cases = [case("gram", [40, 100], [NORMAL], "narrow_factors", ["f32"])]
    assert "tf32" in results(opdiff, cases)[0]["needs"]
    assert results(opdiff, cases, "--allow", "tf32")[0]["verdict"] == "pass"


def test_a_reference_that_ignores_its_dtype_is_named(opdiff):
    (opdiff.folder / "op.py").write_text(
        "import opdiff\n"
        "opdiff.defines('third(Tensor x)', shapes=lambda x: x.shape)(lambda x: x.astype('f8') / 3)\n"
        "opdiff.implements('third')(lambda x: x / 3)\n"
    )
    run = opdiff.run({"name": "a", "op": "third", "inputs": {"x": [9]}}, "--ops", "op.py", "--backend", "op.py")
    assert run.result["verdict"] == "pass" and "given f32, it computed in f64" in run.result["message"]
