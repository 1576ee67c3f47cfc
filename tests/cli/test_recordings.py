"""The judge on real GPU arithmetic: tests/recordings/README.md says what each file must give."""

import json


def judge(opdiff, name):
    """Each case of a file with its result. None may be missing."""
    path = opdiff.root / "tests" / "recordings" / name
    cases = json.loads(path.read_text())["cases"]
    results = {result["case"]: result for result in opdiff.run(path, "--backend", "recorded").results}
    assert cases
    assert results.keys() == {case["name"] for case in cases}
    return [(case, results[case["name"]]) for case in cases]


def misjudged(opdiff, name, is_right):
    return {
        case["name"]: (result["verdict"], result["needs"], result["message"])
        for case, result in judge(opdiff, name)
        if not is_right(case.get("tags", []), result)
    }


def shortcuts_in(tags):
    return {tag.removeprefix("needs-") for tag in tags if tag.startswith("needs-")}


def test_right_kernels_pass(opdiff):
    assert misjudged(opdiff, "right.json", lambda _, result: result["verdict"] == "pass") == {}


def test_wrong_kernels_drift_and_their_shortcuts_are_named(opdiff):
    def is_right(tags, result):
        return result["verdict"] == "drift" and shortcuts_in(tags) <= set(result["needs"])

    assert misjudged(opdiff, "wrong.json", is_right) == {}


def test_pytorch_passes_unless_it_rounds_inside_and_then_the_shortcut_is_named(opdiff):
    def is_right(tags, result):
        tightest = shortcuts_in(tags)
        # In f16, an approximate tanh errs by as much as a rounding does.
        needs = [name for name in result["needs"] if (result["op"], name) != ("sigmoid", "fast_math")]
        return result["verdict"] == ("drift" if tightest else "pass") and set(needs[:1]) == tightest

    assert misjudged(opdiff, "pytorch.json", is_right) == {}


def test_pytorch_bugs_drift(opdiff):
    assert misjudged(opdiff, "pytorch-bugs.json", lambda _, result: result["verdict"] == "drift") == {}
