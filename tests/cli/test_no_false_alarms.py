"""Right kernels pass on random cases of every op, in random dtypes, layouts and fills."""

import json


def test_random_cases_pass_on_cpu(opdiff):
    assert opdiff("generate", "--cases", 600, "--seed", 7, "--out", "random.json").status == 0
    run = opdiff.run("random.json", "--backend", "cpu")
    assert len(run.results) == 600

    # Special values can leave a small output with no element on which right kernels agree.
    # A large offset can leave it with errors as large as itself.
    reasons = ("right kernels differ on all", "too wide to tell the right answer from zeros")
    judged = [result for result in run.results if not any(reason in result["message"] for reason in reasons)]
    assert {result["case"]: result["message"] for result in judged if result["verdict"] != "pass"} == {}
    assert len(judged) >= 570
    assert {result["op"] for result in judged} == {
        op["name"] for op in json.loads(opdiff("list", "ops", "--json").stdout)
    }
