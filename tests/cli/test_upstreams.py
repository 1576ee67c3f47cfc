"""An upstream gradient for each of several outputs, in users' ops."""

import pytest

pytestmark = pytest.mark.usefixtures("warm")

ROTARY = """
import os, opdiff

UPSTREAMS = os.environ.get("UPSTREAMS", "k_out").split()

def shapes(q, k, angle):
    more = {"count": opdiff.Shaped((), "i32")} if "COUNT" in os.environ else {}
    return {"q_out": q.shape, "k_out": k.shape, **more}

def gradients(q, k, angle, grad_output, grad_output_k_out=0):
    grad_angle = (grad_output * q).sum(0) + (grad_output_k_out * k).sum(0)
    return grad_output * angle, grad_output_k_out * angle + 0 * k, grad_angle

@opdiff.defines("turn(Tensor q, Tensor k, Tensor angle)", shapes=shapes, backward=gradients, upstreams=UPSTREAMS)
def turn(q, k, angle):
    return {"q_out": q * angle, "k_out": k * angle}

def forgetful(q, k, angle, grad_output):
    return gradients(q, k, angle, grad_output)

def kernel(name, **options):
    def function(q, k, angle):
        return {"k_out": k * angle, "q_out": q * angle}  # The op, not the kernel, says which comes first.
    function.__name__ = name
    opdiff.implements("turn", **options)(function)

kernel("by_hand", backward=gradients)
kernel("forgetful", backward=forgetful)
kernel("torch", arrays="torch", backward="auto")
kernel("jax", arrays="jax", backward="auto")
"""
TURN = {"name": "turn", "op": "turn", "inputs": {"q": [4, 9], "k": [2, 9], "angle": [9]}, "backward": True}


def run_turn(opdiff, kernel, case=TURN, **env):
    (opdiff.folder / "turn.py").write_text(ROTARY)
    return opdiff.run(case, "--ops=turn.py", f"--backend=turn.py:{kernel}", env=env)


def wrong_outputs(result):
    return [output["name"] for output in result["outputs"] if output["wrong"]]


@pytest.mark.parametrize("kernel", ["by_hand", "torch", "jax"])
def test_a_kernel_that_uses_both_passes(opdiff, kernel):
    result = run_turn(opdiff, kernel).result
    assert (result["verdict"], [output["checked"] for output in result["outputs"]]) == ("pass", [36, 18, 36, 18, 9])


def test_a_kernel_that_forgets_the_second_drifts(opdiff):
    assert wrong_outputs(run_turn(opdiff, "forgetful").result) == ["grad_k", "grad_angle"]


def test_a_case_can_set_the_second(opdiff):
    zeros = {"grad_output_k_out": {"fill": {"kind": "constant", "value": 0}, "layout": "transposed"}}
    assert run_turn(opdiff, "forgetful", TURN | {"inputs": TURN["inputs"] | zeros}).result["verdict"] == "pass"


def test_only_the_first_output_has_one_unless_the_op_says_so(opdiff):
    assert run_turn(opdiff, "forgetful", UPSTREAMS="").result["verdict"] == "pass"


@pytest.mark.parametrize(("name", "message"), [("k_uot", "but is no output"), ("count", "but is no float")])
def test_an_upstream_gradient_needs_a_float_output(opdiff, name, message):
    result = run_turn(opdiff, "by_hand", UPSTREAMS=name, COUNT="1").result
    assert result["cause"] == "a broken reference"
    assert f'"{name}" should have an upstream gradient, {message}' in result["message"]


IN_C = """
#include <opdiff/ops.h>
static opdiff_status sum(opdiff_call* call, const char* first, const char* second, const char* to) {
  const DLTensor *a = call->input(call, first), *b = call->input(call, second);
  void* y = call->output(call, to, call->dtype, 1, a->shape, NULL)->data;
  for (int i = 0; y && i < a->shape[0]; ++i) {
    if (call->dtype.bits == 64) ((double*)y)[i] = ((double*)a->data)[i] + ((double*)b->data)[i];
    else ((float*)y)[i] = ((float*)a->data)[i] + ((float*)b->data)[i];
  }
  return OPDIFF_OK;
}
static opdiff_status forward(opdiff_call* call) { return sum(call, "x", "y", "output"), sum(call, "x", "y", "y"); }
static opdiff_status backward(opdiff_call* call) {
  return sum(call, "grad_output", "grad_output_y", "grad_x"), sum(call, "grad_output", "grad_output_y", "grad_y");
}
static const opdiff_op op = {OPDIFF_OP_HEAD, "both(Tensor x, Tensor! y)", forward, forward, backward, .upstreams = "y"};
const opdiff_op* opdiff_ops(int32_t number) { return number ? NULL : &op; }
"""


@pytest.mark.parametrize(("sign", "wrong"), [("+", []), ("-", ["grad_x", "grad_y"])])
def test_an_op_in_c_whose_second_output_is_an_input(opdiff, sign, wrong):
    (opdiff.folder / "both.py").write_text(
        f"import opdiff\nbackward = lambda grad_output, grad_output_y: [grad_output {sign} grad_output_y] * 2\n"
        "opdiff.implements('both', backward=backward)(lambda x, y: {'output': x + y, 'y': x + y})"
    )
    case = {"name": "both", "op": "both", "inputs": {"x": [7], "y": [7]}, "backward": True}
    result = opdiff.run(case, "--ops", opdiff.compile(IN_C), "--backend=both.py").result
    assert (result["verdict"], wrong_outputs(result)) == ("drift" if wrong else "pass", wrong)
