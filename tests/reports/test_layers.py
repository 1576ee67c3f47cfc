"""Results that come from a model are told in its order."""


def write_model(job, count=5):
    """The file has them last first."""
    job.write(*(job.case(size, layer=f"block.{size}", step=10 * size) for size in range(count, 0, -1)))


def test_the_first_wrong_layer_leads_and_the_others_follow_in_order(job):
    write_model(job)
    run = job("out", "--jobs", 2, ON_1="decline", ON_2="wrong", ON_4="fail", ON_5="wrong")
    lead = f"First wrong layer on {job.backend}: block.2 (exp), after 1 skipped case"
    lines = run.stdout.splitlines()
    assert lines[0] == lead
    assert [line.split()[1] for line in lines if line.startswith(("drift", "error"))] == ["n2", "n4", "n5"]
    assert run.stdout.count("reproduce:") == 1
    assert "` block.2 ` (` exp `), after 1 skipped case." in run.markdown
    assert job("out", "--verbose", ON_2="wrong", ON_4="fail").stdout.count("reproduce:") == 2


def test_merged_shards_keep_the_order(job):
    write_model(job)
    for shard in (1, 2):
        job(f"part{shard}", "--shard", f"{shard}/2", ON_3="wrong", ON_4="wrong")
    assert ": block.3 (exp)\n" in job.command("merge", "part2", "part1").stdout


def test_against_a_baseline_the_first_new_failure_leads(job):
    write_model(job)
    job("old", ON_1="wrong")
    run = job("new", "--baseline", "old", ON_1="wrong", ON_3="wrong")
    assert run.stdout.startswith(f"First newly wrong layer on {job.backend}: block.3 (exp)\n")


def test_a_layer_needs_its_step(job):
    job.write(job.case(1, layer="block"))
    run = job("out")
    assert (run.status, '"step"' in run.stderr) == (2, True)
