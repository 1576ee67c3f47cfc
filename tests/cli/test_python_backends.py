"""Python files as backends."""

import textwrap

import pytest

RELU = {"name": "relu", "op": "relu", "inputs": {"input": [3, 5]}}
MATMUL = {"name": "matmul", "op": "matmul", "inputs": {"input": [3, 4], "other": [4, 5]}}


def run(opdiff, source, cases, *arguments, option="", env=None):
    (opdiff.folder / "kernels.py").write_text("import numpy as np\nimport opdiff\n" + textwrap.dedent(source))
    return opdiff.run(cases, "--backend", "kernels.py" + option, *arguments, env=env)


def test_inputs_arrive_where_they_lie_in_every_dtype(opdiff):
    source = """
        @opdiff.implements("relu")
        def relu(x):
            assert not x.flags.owndata and x.ctypes.data == opdiff.current_call().inputs()["input"].address
            assert x.strides == (0, 2 * x.itemsize) and x.ctypes.data % 256 == x.itemsize
            return np.maximum(x, np.zeros_like(x))
    """
    odd = {"shape": [3, 5], "strides": [0, 2], "offset": 1}
    done = run(opdiff, source, {**RELU, "inputs": {"input": odd}, "sweep": {"dtype": ["f64", "f32", "f16", "bf16"]}})
    assert done.report["summary"] == {"pass": 4}


@pytest.mark.parametrize(
    ("body", "verdict", "words"),
    [
        ("np.matmul(a, b, out=opdiff.output((3, 5)))", "pass", ""),
        ("return np.matmul(a, b, out=opdiff.output((3, 5), strides=(1, 4)))", "pass", ""),
        ("return a @ b + 1", "drift", "output"),
        ("return (a @ b).T", "shape", "[5, 3]"),
        ("return (a @ b).astype(float)", "shape", "f64"),
        ("return (a @ b).astype(complex)", "shape", "a dtype that opdiff does not have"),
        ("pass", "shape", 'no "output"'),
        ("return 1.5", "error", "output must be an array, not float"),
        ("opdiff.output((3, 5))[:2] = (a @ b)[:2]", "memory", "never written"),
        ("np.lib.stride_tricks.as_strided(opdiff.output((3, 5)), (16,), (4,))[:] = 0", "memory", "past the end"),
        ("c = a @ b; a[1, 2] = 7; return c", "memory", "changed 1 element"),
        ("raise opdiff.Unsupported('only squares')", "skip", "only squares"),
        ("raise opdiff.Invalid('only squares')", "error", "refused valid arguments: only squares"),
        ("raise SystemExit(0)", "error", "SystemExit"),
    ],
)
def test_verdict(opdiff, body, verdict, words):
    result = run(opdiff, f"@opdiff.implements('matmul')\ndef matmul(a, b):\n    {body}\n", MATMUL).result
    assert result["verdict"] == verdict
    assert words in result["message"]


def test_an_exception_is_an_error_with_its_traceback_or_a_rejection(opdiff):
    source = """
        @opdiff.implements("matmul")
        def matmul(input, other):
            assert input.shape[0] != 7, "unlucky"
            return input @ other
    """
    cases = [
        {**MATMUL, "name": "throws", "inputs": {"input": [7, 4], "other": [4, 5]}},
        {**MATMUL, "name": "bad", "inputs": {"input": [3, 4], "other": [5, 5]}, "expect": "reject"},
        MATMUL,
    ]
    done = run(opdiff, source, cases)
    assert done.verdicts == {"throws": "error", "bad": "pass", "matmul": "pass"}
    assert "AssertionError: unlucky" in done.results[0]["message"]
    assert 'kernels.py", line 6, in matmul' in done.results[0]["log"]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("ctypes.string_at(0)", "crash"),
        ("ctypes.memset(opdiff.output((3, 5)).ctypes.data, 0, 1 << 24)", "memory"),
        ("time.sleep(60)", "timeout"),
    ],
)
def test_a_lost_worker_shows_the_python_stack(opdiff, body, verdict):
    source = f"import ctypes, time\n@opdiff.implements('relu')\ndef doomed(x):\n    {body}\n"
    result = run(opdiff, source, RELU, *["--timeout", "2"] * (verdict == "timeout")).result
    assert result["verdict"] == verdict
    assert 'kernels.py", line 6 in doomed' in result["log"]


def test_what_a_function_would_not_hear_of_is_declined(opdiff):
    source = """
        @opdiff.implements("add", dtypes="f32", contiguous=True)
        def add(input, other):
            return input + other
    """
    plain = {"op": "add", "inputs": {"input": [2, 3], "other": [2, 3]}}
    cases = [
        {**plain, "name": "default", "attrs": {"alpha": 1}},
        {**plain, "name": "alpha", "attrs": {"alpha": 2}},
        {**plain, "name": "f64", "dtype": "f64"},
        {**plain, "name": "strided", "inputs": {"input": {"shape": [2, 3], "layout": "transposed"}, "other": [3]}},
        {**plain, "name": "backward", "backward": True},
        RELU,
    ]
    done = run(opdiff, source, cases)
    assert [result["verdict"] for result in done.results] == ["pass", "skip", "skip", "skip", "pass", "skip"]
    assert done.results[4]["forward_only"]
    assert "no parameter 'alpha'" in done.results[1]["message"]


def test_a_shortcut_passes_only_where_it_is_declared(opdiff):
    source = """
        def cut(x):
            return x.astype(np.float16).astype(np.float32)

        @opdiff.implements("matmul", declares="tf32")
        def honest(a, b):
            return cut(a) @ cut(b)

        @opdiff.implements("matmul")
        def silent(a, b):
            return cut(a) @ cut(b)
    """
    honest, silent = (run(opdiff, source, MATMUL, option=name).result for name in (":honest", ":silent"))
    assert (honest["verdict"], honest["allowed"]) == ("pass", ["tf32"])
    assert (silent["verdict"], silent["needs"]) == ("drift", ["tf32"])
    both = run(opdiff, source, MATMUL)
    assert both.status == 2
    assert "several of its functions implement matmul" in both.stderr


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("return grad_output @ other.T, input.T @ grad_output", "pass"),
        ("return {'other': input.T @ grad_output, 'input': grad_output @ other.T}", "pass"),
        (
            "opdiff.output((3, 4), name='grad_input')[:] = grad_output @ other.T; "
            "opdiff.output((4, 5), name='grad_other')[:] = input.T @ grad_output",
            "pass",
        ),
        ("return grad_output @ other.T, 2 * input.T @ grad_output", "drift"),
        ("return grad_output @ other.T", "shape"),
    ],
)
def test_backward(opdiff, body, verdict):
    source = f"def back(grad_output, input, other):\n    {body}\nopdiff.implements('matmul', backward=back)(np.matmul)"
    done = run(opdiff, source, {**MATMUL, "sweep": {"backward": [True, ["other"]]}})
    assert done.report["summary"] == {verdict: 2}


def test_lists_of_inputs_and_pairs_of_outputs(opdiff):
    source = """
        @opdiff.implements("cat")
        def cat(tensors, dim):
            return np.concatenate(tensors, dim)

        @opdiff.implements("sort")
        def sort(input, dim):
            return np.sort(input, dim), np.argsort(input, dim)
    """
    cases = [{"name": "cat", "op": "cat", "inputs": {f"tensors_{i}": [2] for i in range(12)}}, {**RELU, "op": "sort"}]
    assert run(opdiff, source, cases).report["summary"] == {"pass": 2}


def test_a_call_that_is_kept_gives_no_memory_and_a_kept_array_is_named(opdiff):
    source = """
        kept = []

        @opdiff.implements("relu")
        def relu(x):
            kept.append((opdiff.current_call(), x))
            np.maximum(x, 0, out=kept[0][0].output(x.shape))
    """
    first, second = run(opdiff, source, {**RELU, "sweep": {"seed": [1, 2]}}).results
    assert (first["verdict"], second["verdict"]) == ("pass", "flaky")
    assert "this case is over" in second["message"]
    assert "an earlier case's input is still held" in second["log"]


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("", 2, "no function with @opdiff.implements"),
        ("def f(:", 3, "SyntaxError"),
        ("import no_such_module", 3, "has no module no_such_module"),
        ("@opdiff.implements\ndef relu(x): pass", 3, "name the op"),
        ("opdiff.implements('relu', declares='tf16')(abs)", 3, "no allowance 'tf16'"),
        ("opdiff.implements('rleu')(abs)", 3, "does not offer the op"),
    ],
)
def test_a_file_that_cannot_serve_is_never_a_success(opdiff, source, status, words):
    done = run(opdiff, source, RELU)
    assert done.status == status
    assert words in done.stdout + done.stderr


def test_a_missing_interpreter_is_named(opdiff):
    done = run(opdiff, "", RELU, env={"OPDIFF_PYTHON": "/no/such/python"})
    assert done.status == 3
    assert "cannot start /no/such/python" in done.stdout


def test_the_numpy_example(opdiff):
    done = opdiff.run(
        opdiff.root / "cases/smoke", "--op=softmax", "--backend", opdiff.root / "examples/numpy_softmax.py"
    )
    assert done.status == 0
    assert any(result["verdict"] == "pass" and len(result["outputs"]) == 2 for result in done.results)


def test_the_triton_example_in_its_interpreter(opdiff):
    inputs = {"input": [33, 70], "other": {"shape": [70, 37], "layout": "transposed"}}
    case = {**MATMUL, "inputs": inputs, "sweep": {"dtype": ["f32", "f16"]}}
    done = opdiff.run(case, "--backend", opdiff.root / "examples/triton_matmul.py", env={"TRITON_INTERPRET": "1"})
    assert done.report["summary"] == {"pass": 2}
    assert done.results[0]["allowed"] == ["tf32"]
