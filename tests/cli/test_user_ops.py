"""`--ops FILE`: loading, the schema, and references that are broken."""

import json
import shlex
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("warm")

MISBEHAVES = """
import os, signal, sys, time
import opdiff

def act(how):
    if how == "raise": raise KeyError("oops")
    if how == "crash": os.kill(os.getpid(), signal.SIGSEGV)
    if how == "exit": os._exit(0)
    if how == "hang": time.sleep(600)

def shapes(x, how):
    act(how.removeprefix("early-") if how.startswith("early-") else "")
    return (-1,) if how == "early-negative" else x.shape

@opdiff.defines("twice(Tensor x, str how='')", shapes=shapes)
def reference(x, how):
    act(how)
    return None if how == "nothing" else 2 * x[1:] if how == "short" else 2 * x

opdiff.implements("twice")(lambda x, how: x + x)
"""
BROKEN = {
    "raise": "it raised KeyError: 'oops'",
    "crash": "its worker died of SIGSEGV",
    "exit": "its worker exited",
    "hang": "it gave no answer in 1 s",
    "nothing": 'it gave no "output"',
    "short": 'its "output" has the shape [3], but should have [4]',
    "early-raise": "in `shapes`, it raised KeyError",
    "early-crash": "in `shapes`, its worker died of SIGSEGV",
    "early-hang": "in `shapes`, it gave no answer in 1 s",
    "early-negative": "would have the shape [-1]",
}
RICH = """
import numpy as np, opdiff

def shapes(x, rows):
    return {"picked": (*rows.shape, x.shape[1]), "best": opdiff.Shaped(rows.shape, "i64")}

def pick(x, rows, bias, scale, size, flip, mode, limit):
    '''Picks rows.'''
    assert (scale, tuple(size), flip, mode, limit) == (2.0, (1, 2), True, "a, b", None)
    picked = x[rows] * scale + (0 if bias is None else bias)
    return {"picked": picked, "best": picked.argmax(-1)}

opdiff.defines('''pick(Tensor x, Index rows, Tensor? bias, float scale=2, int[] size=[1, 2],
                  bool flip=True, str mode="a, b", int limit=None)''', shapes=shapes)(pick)
"""


def twice(how, **more):
    return {"name": how or "right", "op": "twice", "inputs": {"x": [4]}, "attrs": {"how": how}, **more}


def written(opdiff, source):
    (opdiff.folder / "my ops.py").write_text(source)
    return "my ops.py"


def test_zoom_flow(opdiff):
    example = opdiff.root / "examples/zoom_flow"
    run = opdiff.run(example / "cases.json", "--ops", example / "op.py", "--backend", example / "kernel.py")
    accident, unequal, *equal = run.results
    assert run.status == 1
    assert (accident["case"], accident["verdict"]) == ("nan-factors", "error")
    assert "Traceback" in accident["log"] and "assert wx == wy" in accident["log"]
    assert unequal["verdict"] == "pass" and unequal["message"].startswith("rejected: AssertionError")
    assert [each["verdict"] for each in equal] == ["pass"] * 8
    assert all(
        each["message"] == "the bound is measured, from the reference's own runs in f32 and f64" for each in equal
    )
    again = subprocess.run(shlex.split(accident["reproduce"]), capture_output=True, text=True, check=False)
    assert again.returncode == 1 and "the zoom factors must be equal" in again.stdout


def test_a_broken_reference_costs_only_its_case(opdiff):
    file = written(opdiff, MISBEHAVES)
    cases = [twice(how, timeout_s=1 if "hang" in how else 60) for how in BROKEN]
    cases += [twice("early-raise", name="rejected", expect="reject"), twice("early-raise", name="grad", backward=True)]
    run = opdiff.run([*cases, twice("")], "--ops", file, "--backend", file, "--jobs", 2)
    *broken, right = run.results
    assert (run.status, right["verdict"]) == (1, "pass")
    for result in broken:
        assert (result["verdict"], result["cause"]) == ("error", "a broken reference")
        assert BROKEN.get(result["case"], "KeyError") in result["message"]
    assert "Traceback" in broken[0]["log"] and "in act" in broken[3]["log"]


def test_dump_goes_on_past_a_broken_reference(opdiff):
    cases = opdiff.write([twice("crash"), twice("early-raise"), twice("")])
    run = opdiff("dump", cases, "--ops", written(opdiff, MISBEHAVES), "--out", "out")
    assert run.status == 1 and run.stderr.count("the reference failed") == 2
    assert (np.load(opdiff.folder / "out/right/output.npy") == 2 * np.load(opdiff.folder / "out/right/x.npy")).all()


def test_a_case_past_2_to_the_24_elements_is_checked(opdiff):
    source = "import opdiff\nopdiff.defines('first(Tensor x)')(lambda x: x[::4096])\n"
    file = written(opdiff, source + "opdiff.implements('first')(lambda x: x[::4096])")
    run = opdiff.run({"name": "a", "op": "first", "inputs": {"x": ["2^24+1"]}}, "--ops", file, "--backend", file)
    assert (run.result["verdict"], run.result["outputs"][0]["checked"]) == ("pass", 4097)


def test_every_type_of_a_schema(opdiff):
    file = written(
        opdiff, RICH + "opdiff.implements('pick')(lambda x, rows, bias=None, **a: pick(x, rows, bias, limit=None, **a))"
    )
    inputs = {"x": [5, 3], "rows": {"shape": [4], "fill": {"kind": "integers", "low": 0, "high": 4}}}
    case = {"name": "pick", "op": "pick", "inputs": inputs, "sweep": {"inputs.bias": [None, [3]]}}
    run = opdiff.run(case, "--ops", file, "--ops", f"./{file}", "--backend", file)
    assert run.status == 0
    assert [[each["checked"] for each in result["outputs"]] for result in run.results] == [[12, 4]] * 2
    (listed,) = [op for op in json.loads(opdiff("list", "ops", "--json", "--ops", file).stdout) if op["name"] == "pick"]
    assert listed["summary"] == "Picks rows."
    assert [attr["default"] for attr in listed["attrs"]] == [2, [1, 2], True, "a, b", None]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(:", "line 1"),
        ("x = 1\n1 / 0", "line 2: ZeroDivisionError"),
        ("x = 1", "it has no function with @opdiff.defines"),
        ("import os; os.abort()", "its worker died of SIGABRT"),
        *[
            (f"import opdiff; opdiff.defines({schema!r}, shapes=abs)(abs)", message)
            for schema, message in [
                ("f(tensor x)", 'did you mean "Tensor"?'),
                ("f(x)", "needs a type and a name"),
                ("f(Tensor x, int x)", '"x" is named twice'),
                ("f(int n=0.5)", "expected"),
                ("f(Tensor x) -> Tensor", "name only special outputs"),
                ("f(Tensor x) -> Index(y, 0) at", '"y" is no input'),
                ("f(Tensor x) -> Index(x, dim) at", "neither a number nor an int attr"),
                ("f(Index[n] at < m)", '"m" is the name of no axis'),
            ]
        ],
    ],
)
def test_a_file_that_cannot_be_loaded_says_why(opdiff, source, message):
    run = opdiff("list", "ops", "--ops", written(opdiff, source))
    assert run.status == 2
    assert "--ops my ops.py: " in run.stderr and message in run.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("", "", None),
        ("int64_t i = 0", "int64_t i = 1", 'it did not write element 0 of "output"'),
        ("int64_t count = 1", "int64_t count = *(volatile int*)0", "its worker died of SIGSEGV"),
    ],
)
def test_an_op_in_c(opdiff, old, new, message):
    source = (opdiff.root / "examples/c/axpy_op.c").read_text().replace(old, new)
    kernel = written(
        opdiff,
        "import opdiff; opdiff.implements('axpy')(lambda x, y, alpha: (y + x.astype('f8') * alpha).astype(x.dtype))",
    )
    valid = {"name": "valid", "op": "axpy", "inputs": {"x": [3, 5], "y": [3, 5]}, "attrs": {"alpha": 0.3}}
    invalid = {"name": "invalid", "op": "axpy", "inputs": {"x": [3], "y": [4]}, "expect": "reject"}
    run = opdiff.run(
        [invalid, {**valid, "sweep": {"dtype": ["f64", "f32", "f16"]}}],
        "--ops",
        opdiff.compile(source),
        "--backend",
        kernel,
    )
    assert [each["verdict"] for each in run.results] == ["pass", *["error" if message else "pass"] * 3]
    assert (message or "the bound is measured") in run.results[-1]["message"]


DOUBLING = """
#include <opdiff/ops.h>
static opdiff_status twice(opdiff_call* call, const char* from, const char* to) {
  const DLTensor* x = call->input(call, from);
  void* y = call->output(call, to, call->dtype, 1, x->shape, NULL)->data;
  for (int i = 0; y && i < x->shape[0]; ++i) {
    if (call->dtype.bits == 64) ((double*)y)[i] = 2 * ((double*)x->data)[i];
    else ((float*)y)[i] = 2 * ((float*)x->data)[i];
  }
  return OPDIFF_OK;
}
static opdiff_status forward(opdiff_call* call) { return twice(call, "x", "output"); }
static opdiff_status backward(opdiff_call* call) { return twice(call, "grad_output", "grad_x"); }
static const opdiff_op op = {OPDIFF_OP_HEAD, "twice(Tensor x, str how)", forward, forward, backward};
const opdiff_op* opdiff_ops(int32_t number) { return number ? NULL : &op; }
"""


def test_gradients_in_c(opdiff):
    kernel = written(
        opdiff,
        "import opdiff\n"
        "opdiff.implements('twice', backward=lambda grad_output, how: grad_output * int(how))(lambda x, how: x + x)",
    )
    cases = [twice(factor, backward=True) for factor in "23"]
    run = opdiff.run(cases, "--ops", opdiff.compile(DOUBLING), "--backend", kernel)
    assert run.verdicts == {"2": "pass", "3": "drift"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("* opdiff_ops", "* other", "does not export opdiff_ops"),
        ("OPDIFF_OP_HEAD", "sizeof(opdiff_op), 2, 0", "built for version 2.0"),
        ("number ? NULL : &op", "&op", "must return NULL past its last op"),
    ],
)
def test_a_library_that_cannot_be_loaded_says_why(opdiff, old, new, message):
    run = opdiff("list", "ops", "--ops", opdiff.compile(DOUBLING.replace(old, new)))
    assert run.status == 2 and message in run.stderr


def test_a_pytorch_references_shapes_may_depend_on_values(opdiff):
    source = "import opdiff\nopdiff.defines('kept(Tensor x)')(lambda x: x[x > 0])\n"
    file = written(opdiff, source + "opdiff.implements('kept')(lambda x: x[x > 0])")
    case = {"name": "a", "op": "kept", "sweep": {"inputs": [{"x": {"values": [1, sign, 3]}} for sign in (1, -1)]}}
    results = opdiff.run(case, "--ops", file, "--backend", file).results
    assert [(each["verdict"], each["outputs"][0]["checked"]) for each in results] == [("pass", 3), ("pass", 2)]
