"""The quantized and grouped products: their allowances from both sides, and the libraries that have them."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

SCALES = ("input_scale", "weight_scale")
OPS = ("scaled_mm", "scaled_grouped_mm", "weight_only_linear", "grouped_mm", "int_matmul", "int_conv")
TENSOR_CORES = Path(__file__).parents[1] / "support/tensor_cores.py"
ROUNDED_ACTIVATIONS = TENSOR_CORES.with_name("rounded_activations.py")
CPU = Path("/proc/cpuinfo").read_text()
HAS_VNNI = "vnni" in CPU


def fp8_case(name, depth, **codes):
    inputs = {"input": {"shape": [6, depth], **codes}, "weight": {"shape": [6, depth], **codes}}
    return {"name": f"{name}-{depth}", "op": "scaled_mm", "inputs": inputs | dict.fromkeys(SCALES, (6, 1))}


def with_inputs(case, **inputs):
    return case | {"inputs": case["inputs"] | inputs}


BLOCKS = {"attrs": {"input_block_size": [1, 128], "weight_block_size": [128, 128]}}
ZERO_MEAN = [
    *(fp8_case("normal", depth) for depth in (32, 160, 4096, 16384)),
    fp8_case("whole-range", 16384, fill={"kind": "uniform", "low": -448, "high": 448}),
    with_inputs(fp8_case("e5m2", 1024), input={"shape": [6, 1024], "dtype": "e5m2"}),
    with_inputs(fp8_case("blocks", 1024), input_scale=[6, 8], weight_scale=[1, 8]) | BLOCKS,
]
LEANING = [
    *(fp8_case("positive", depth, fill={"kind": "uniform", "high": 400}) for depth in (32, 4096)),
    fp8_case("equal", 4096, fill={"kind": "constant", "value": 1.875}),
    fp8_case("shifted", 2048, fill={"kind": "normal", "mean": 0.3}),
    with_inputs(fp8_case("subnormal", 32), input={"shape": [6, 32], "fill": {"kind": "normal", "std": 0.003}}),
]


def judged(opdiff, cases, backend, factors, *arguments, **settings):
    """By factor, the results of the backend's outputs times it. They are recorded, so a finding restarts no worker."""
    assert opdiff("dump", opdiff.write(cases), "--backend", backend, "--out", "saved", env=settings).status == 0
    recorded = []
    for factor, case in itertools.product(factors, cases):
        name = f"{case['name']}-times-{factor}"
        np.save(
            opdiff.folder / f"{name}.npy",
            np.load(opdiff.folder / "saved" / case["name"] / "recorded_output.npy") * factor,
        )
        recorded.append(case | {"name": name, "recorded": {"output": f"{name}.npy"}})
    results = opdiff.run(recorded, "--backend=recorded", *arguments).results
    assert len(results) == len(recorded)
    return {factor: [each for each in results if each["case"].endswith(f"-times-{factor}")] for factor in factors}


def verdicts(results):
    return {result["verdict"] for result in results}


@pytest.mark.parametrize(
    ("allow", "settings"),
    [
        (["fp8_accumulate"], {"TENSOR_CORES": "Ada"}),
        (["fp8_accumulate"], {"TENSOR_CORES": "H100"}),
        (["fp8_accumulate"], {"TENSOR_CORES": "H100", "SPLIT": "4"}),
        (["fp8_accumulate_promoted"], {"TENSOR_CORES": "Ada", "PROMOTE": "128"}),
        (["fp8_accumulate_promoted"], {"TENSOR_CORES": "H100", "PROMOTE": "128"}),
        ([], {"TENSOR_CORES": "B200"}),
    ],
)
def test_fp8_tensor_cores_pass_under_the_allowance_that_fits_and_5_percent_is_caught(opdiff, allow, settings):
    cases = [case | {"allow": allow} for case in ZERO_MEAN + LEANING]
    results = judged(opdiff, cases, TENSOR_CORES, (1, 1.05), **settings)
    assert verdicts(results[1]) == {"pass"}
    zero_mean = tuple(case["name"] for case in ZERO_MEAN)
    assert verdicts(each for each in results[1.05] if each["case"].startswith(zero_mean)) == {"drift"}


@pytest.mark.parametrize(
    ("settings", "needs"),
    [({}, ["fp8_accumulate"]), ({"PROMOTE": "128"}, ["fp8_accumulate_promoted", "fp8_accumulate"])],
)
def test_needs_tells_one_chain_from_promotion(opdiff, settings, needs):
    (result,) = judged(opdiff, [fp8_case("long", 4096)], TENSOR_CORES, [1], TENSOR_CORES="H100", **settings)[1]
    assert (result["verdict"], [name for name in result["needs"] if name != "tf32"]) == ("drift", needs)


@pytest.mark.parametrize("gpu", ["A100", "H100"])  # Ada's are A100's, and B200's are H100's.
def test_16_bit_and_tf32_tensor_cores_pass_and_5_percent_is_caught(opdiff, gpu):
    kinds = [{"dtype": dtype, "attrs": {"out_dtype": "f32"}} for dtype in ("f16", "bf16")]
    cases = [
        {"name": f"{kind['dtype']}-{depth}", "op": "matmul", "inputs": {"input": [4, depth], "other": [depth, 4]}}
        | kind
        for kind in [*kinds, {"dtype": "f32", "allow": ["tf32"]}]
        for depth in (40, 16384)
    ]
    results = judged(opdiff, cases, TENSOR_CORES, (1, 1.05), TENSOR_CORES=gpu)
    assert (verdicts(results[1]), verdicts(results[1.05])) == ({"pass"}, {"drift"})


def test_the_allowances_bear_only_where_they_could_act(opdiff):
    cases = [
        fp8_case("fp8", 8),
        fp8_case("i8", 8, dtype="i8"),
        {"name": "u4", "op": "weight_only_linear", "inputs": {"input": [2, 8], "weight": [3, 8], "scale": []}},
        {"name": "plain", "op": "linear", "inputs": {"input": [2, 8], "weight": [3, 8]}},
    ]
    run = opdiff.run(cases, "--backend=cpu", "--allow=fp8_accumulate", "--allow=int8_activations")
    assert [result["allowed"] for result in run.results] == [["fp8_accumulate"], [], ["int8_activations"], []]


@pytest.mark.parametrize(("levels", "verdict"), [("127", "pass"), ("7", "drift")])
def test_activations_in_8_bits_pass_on_every_seed_and_in_4_bits_on_none(opdiff, levels, verdict):
    shipped = json.loads((opdiff.root / "cases/regressions/products.json").read_text())["cases"]
    (case,) = [case for case in shipped if case["name"].endswith("q5_1")]
    cases = [case | {"name": f"seed-{seed}", "seed": seed} for seed in range(30)]
    results = judged(opdiff, cases, ROUNDED_ACTIVATIONS, (1, 1.1), LEVELS=levels)
    assert (verdicts(results[1]), verdicts(results[1.1])) == ({verdict}, {"drift"})


def test_onnx_runtime_rounds_its_activations_only_if_allowed(opdiff):
    inputs = {"input": [5, 1024], "weight": [48, 1024], "scale": [48, "1024/B"]}
    inputs["zero_point"] = {"shape": inputs["scale"], "dtype": "u4"}
    case = {"name": "u4", "op": "weight_only_linear", "sizes": {"B": 32}, "inputs": inputs}
    case |= {"attrs": {"block_size": "B"}, "sweep": {"sizes.B": [32, 256], "allow": [[], ["int8_activations"]]}}
    run = opdiff.run(case, "--backend=onnxruntime")
    assert verdicts(run.results) == {"pass"}
    assert all(("accuracy_level 4" in result["algorithm"]) == bool(result["allowed"]) for result in run.results)
    assert all(result["outputs"][0]["bound_used"] > 0.05 for result in run.results if result["allowed"])


def test_onnx_runtime_is_spared_only_the_saturation_that_it_documents(opdiff):
    forms = {"int_matmul": ([33, 64], "other", [64, 40]), "int_conv": ([1, 64, 33], "weight", [40, 64, 1])}
    cases = [
        {"name": f"{op}-{x}-{w}", "op": op}
        | {"inputs": {"input": {"shape": left, "dtype": x}, second: {"shape": right, "dtype": w}}}
        for (op, (left, second, right)), x, w in itertools.product(forms.items(), ("i8", "u8"), ("i8", "u8"))
    ]
    run = opdiff.run(cases, "--backend=onnxruntime")
    saturating = {"int_matmul-u8-i8": "skip", "int_conv-i8-u8": "drift"} if "avx2" in CPU and not HAS_VNNI else {}
    assert run.verdicts == {case["name"]: "pass" for case in cases} | saturating


def kernels_that_passed(opdiff, backend, *arguments):
    run = opdiff.run(opdiff.root / "cases/smoke/products.json", "--backend", backend, *arguments)
    assert run.status == 0, run.stdout
    return [result for result in run.results if result["verdict"] == "pass"]


def test_pytorchs_own_kernels_pass(opdiff):
    kernels = {"_scaled_mm", "_grouped_mm", "_int_mm", "_weight_int8pack_mm", "_weight_int4pack_mm_for_cpu"}
    passed = kernels_that_passed(opdiff, "torch:cpu")
    assert kernels <= {result["algorithm"] for result in passed}
    assert {result["op"] for result in passed} == set(OPS)


def test_onednn_is_exact_where_the_cpu_lets_it_be(opdiff):
    if not HAS_VNNI:
        pytest.skip("oneDNN's int8 products need VNNI to be exact")
    assert {result["op"] for result in kernels_that_passed(opdiff, "onednn")} == {"int_matmul", "int_conv"}


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize(
    ("capability", "arguments", "algorithm", "allowed"),
    [
        (80, [], "", []),
        (90, [], "cuBLASLt", ["fp8_accumulate_promoted"]),
        (90, ["--allow=fp8_accumulate"], "cuBLASLt, fast accumulation", ["fp8_accumulate"]),
        (90, ["--strict"], "", []),
        (100, ["--strict"], "cuBLASLt", []),
    ],
)
def test_cuda_gives_fp8_to_cublaslt_where_the_gpu_has_it(opdiff, capability, arguments, algorithm, allowed):
    inputs = {"input": [5, 32], "weight": [16, 32], "input_scale": [], "weight_scale": [], "bias": [16]}
    case = {"name": "fp8", "op": "scaled_mm", "dtype": "bf16", "inputs": inputs}
    result = opdiff.run(case, "--backend=cuda", *arguments, env={"EMULATED_CAPABILITY": str(capability)}).result
    assert (result["verdict"], result.get("algorithm", ""), result.get("allowed", [])) == ("pass", algorithm, allowed)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        (
            "scaled_mm",  # 0.5 * (1*2*1 + 2*2*1 + 3*4*8) + 1
            {"input": [[1, 2, 3]], "weight": [[1, 1, 1]], "input_scale": [[2, 4]], "weight_scale": [[1, 8]]}
            | {"tensor_scale": 0.5, "bias": [1]},
            {"input_block_size": 2, "weight_block_size": 2},
            [[52]],
        ),
        (
            "weight_only_linear",  # (15 - 8) * 2 + (0 - 8) * 2 * 10 + (3 - 1) * 0.5 * 100
            {"input": [1, 10, 100], "weight": [[15, 0, 3]], "scale": [[2, 0.5]], "zero_point": [[8, 1]]},
            {"block_size": 2},
            [-46],
        ),
        (
            "grouped_mm",
            {"input": [[1], [2], [3], [4]], "weight": [[[10]], [[20]], [[30]]], "group_sizes": [1, 0, 2]},
            {},
            [[10], [60], [90], [0]],
        ),
    ],
)
def test_a_worked_example(opdiff, op, inputs, attrs, expected):
    inputs = {name: {"values": values} for name, values in inputs.items()}
    opdiff("dump", opdiff.write([{"name": "x", "op": op, "inputs": inputs, "attrs": attrs}]), "--out", "saved")
    assert np.load(opdiff.folder / "saved/x/output.npy").tolist() == expected
